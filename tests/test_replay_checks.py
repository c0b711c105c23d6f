"""Replay really runs the program, so it notices a changed record whose checksums are valid."""
import shutil

import support

ECHO = """#include <unistd.h>
int main(void) { char text[77]; return write(1, text, read(0, text, sizeof text)) < 0; }
"""
STREAM_SOURCES = ["common/trace/stream.c", *(f"common/base/{name}.c" for name in (
    "alloc", "diag", "file_io", "hash", "hash_avx2", "progress", "text"))]
COMPLAINTS = {"byte": "output is not what it was", "result": "other arguments or registers",
              "argument": "other arguments or registers", "registers": "arguments or registers",
              "more-ticks": "the recording has system call read",
              "fewer-ticks": "the recording has system call read"}


class Tampering(support.TestCase):
    def tamper(self, what: str) -> None:
        shutil.copytree(self.folder / "trace.dir", self.folder / what)
        stream, = (self.folder / what).glob("streams/*")
        stream.unlink()
        self.command(self.folder / "tamper", "trace.dir", what, what)

    def test_a_changed_record_is_caught(self):
        self.compile("tamper.c", f"-I{support.ROOT}", "-O1",
                     *(support.ROOT / name for name in STREAM_SOURCES), "-lzstd", "-lxxhash")
        recorded = self.record(self.compile(self.write("echo.c", ECHO)), input=b"original")
        self.assertEqual(recorded.stdout, b"original")
        self.tamper("nothing")
        self.assert_replays(recorded, trace="nothing")
        for what, complaint in COMPLAINTS.items():
            self.tamper(what)
            for command in ("replay", "tree"):
                with self.subTest(what=what, command=command):
                    failed = self.calltrace(command, what, status=2)
                    self.assertRegex(failed.stderr.decode(), f"diverged in thread 1.*{complaint}")
                    self.assertEqual(failed.stdout, b"")
