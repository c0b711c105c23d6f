"""A stack shows the text of a line only if the file is the one that ran."""
from __future__ import annotations

import os
import sys
import time
from pathlib import Path

import python_support
from python_support import Python

CRASHES = "int main(void)\n{\n\t*(volatile int *)0 =\t1;  \n}\n"
FAULT = "*(volatile int *)0 = 1;"
SHELF = "import os\ndef weigh():\n    os.abort()  # first\n"
CACHES = {"PYTHONDONTWRITEBYTECODE": ""}


@python_support.on_each_python
class SourceText(python_support.TestCase):
    def texts(self) -> list[str]:
        lines = self.calltrace("stack").stdout.decode().split("\n")
        return [line.partition("  | ")[2] for line in lines if "  | " in line]

    def build(self, text: str | bytes = CRASHES, *flags: str, compiler: str = "gcc") -> Path:
        """Compiles in a folder of its own, so that only DWARF says where the source is."""
        self.need(compiler)
        source = Path(self.folder, "src/crash.c")
        source.parent.mkdir(exist_ok=True)
        source.write_bytes(text.encode() if isinstance(text, str) else text)
        self.command("env", "-C", "src", compiler, "-g", *flags, "crash.c", "-o", "../crash")
        return source

    @staticmethod
    def rewrite(path: Path, text: str) -> None:
        """Changes a file, and waits until its time shows that."""
        before = time.time_ns()
        path.write_text(text)
        while path.stat().st_mtime_ns <= before:
            path.write_text(text)

    def test_a_line_is_shown_until_its_file_changes(self):
        source = self.build()
        self.record("./crash", status=None)
        self.assertEqual(self.texts(), [FAULT])
        status = source.stat()
        self.rewrite(source, CRASHES.replace("1", "2"))
        self.assertEqual(self.texts(), [])
        os.utime(source, ns=(status.st_atime_ns, status.st_mtime_ns))
        self.assertEqual(self.texts(), [])

    def test_a_file_that_changed_after_the_build_is_not_shown(self):
        self.rewrite(self.build(), "\n" + CRASHES)
        self.record("./crash", status=None)
        self.assertEqual(self.texts(), [])

    def test_a_file_that_the_run_wrote_and_built_is_shown(self):
        self.write("text", CRASHES)
        self.record("sh", "-c", "cp text new.c && gcc -g new.c && exec ./a.out", status=None)
        self.assertEqual(self.texts(), [FAULT])

    def test_a_checksum_outranks_times_and_places(self):
        source = self.build(CRASHES, "-gdwarf-5", compiler="clang")
        self.rewrite(source, CRASHES.replace("1", "2"))
        os.utime(Path(self.folder, "crash"))
        self.record("./crash", status=None)
        self.assertEqual(self.texts(), [])
        self.rewrite(source, CRASHES)
        self.assertEqual(self.texts(), [FAULT])
        source.rename(Path(self.folder, "crash.c"))
        self.assertEqual(self.texts(), [FAULT])

    def test_only_regular_files_are_read(self):
        source = self.build()
        self.record("./crash", status=None)
        source.unlink()
        os.mkfifo(source)
        self.assertEqual(self.texts(), [])

    def test_odd_text_is_made_readable(self):
        line = b"int main(void) { *(volatile int *)0 = 1; }"
        for text, wanted in ((b"\xef\xbb\xbf" + line + b"\r\n", line.decode()),
                             (b"\r\n" + line + b"//\xe9\x1b", line.decode() + "//é\\x1b"),
                             (line + ("//" + "é" * 9999).encode(),
                              (line.decode() + "//").ljust(200, "é") + "…")):
            self.build(text)
            self.record("./crash", status=None)
            self.assertEqual(self.texts(), [wanted])

    def each_a_script_comes_from_the_trace(self, python: Python):
        script = Path(self.write("app.py", SHELF + "#" * 9999 + "\nweigh()\n"))
        self.record(python.path, "-S", "app.py", status=None)
        script.unlink()
        self.assertEqual(self.texts(), ["os.abort()  # first", "weigh()"])

    def test_bytecode_vouches_for_its_source(self):
        shelf = Path(self.write("shelf.py", SHELF))
        os.utime(shelf, (1e9, 1e9))
        self.command(sys.executable, "-S", "-c", "import shelf", env=CACHES)
        run = (sys.executable, "-S", "-c", "import shelf; shelf.weigh()")
        self.record(*run, status=None, env=CACHES)
        shelf.chmod(0o600)
        self.assertEqual(self.texts(), ["os.abort()  # first"])
        shelf.write_text(SHELF.replace("first", "second"))
        os.utime(shelf, (1e9, 1e9))
        self.assertEqual(self.texts(), [])
        self.record(*run, status=None, env=CACHES)
        shelf.unlink()
        self.assertEqual(self.texts(), ["os.abort()  # second"])

    def test_a_file_that_ran_in_two_versions_is_not_shown(self):
        self.write("shelf.py", SHELF)
        self.record(sys.executable, "-BSc", "import shelf, importlib; old = shelf.weigh\n"
                    "open('shelf.py', 'w').write('a = 1\\n' * 9); importlib.reload(shelf); old()",
                    status=None)
        self.assertEqual(self.texts(), [])

    def test_the_standard_library_has_no_text(self):
        self.write("app.py", "import json, os\njson.dumps(..., default=lambda _: os.abort())\n")
        self.record(sys.executable, "-S", "app.py", status=None)
        self.assertIn(b"encoder.py", self.calltrace("stack").stdout)
        self.assertEqual(self.texts(), ["json.dumps(..., default=lambda _: os.abort())"] * 2)
