"""Replay really runs the program, so it notices a changed record whose checksums are valid."""
import ctypes
import json
import shutil

import support
from python_support import SYSTEM

ECHO = """#include <unistd.h>
int main(void) { char text[77]; return write(1, text, read(0, text, sizeof text)) < 0; }
"""
PICKY = """#include <unistd.h>
int main(void) {
    char text[77];
    if (write(1, "early", 5) < 0 || read(0, text, sizeof text) < 0 || *text != 'o')
        __builtin_trap();
}
"""
EXTENSION = """#include <Python.h>
static PyObject *take(PyObject *self, PyObject *unused) {
    char text[77];
    long result = 0; /* the number of read */
    __asm__ volatile("syscall" : "+a"(result) : "D"(0L), "S"(text), "d"(sizeof text)
                     : "rcx", "r11", "memory");
    return PyLong_FromLong(result);
}
static PyMethodDef methods[] = { { "take", take, METH_NOARGS }, { 0 } };
static PyModuleDef module = { PyModuleDef_HEAD_INIT, "reader", NULL, 0, methods };
PyMODINIT_FUNC PyInit_reader(void) { return PyModuleDef_Init(&module); }
"""
STREAM_SOURCES = ["common/trace/stream.c", *(f"common/base/{name}.c" for name in (
    "alloc", "diag", "file_io", "hash", "hash_avx2", "progress", "text"))]
COMPLAINTS = {"byte": "output is not what it was", "result": "other arguments or registers",
              "argument": "other arguments or registers", "registers": "arguments or registers",
              "more-ticks": "the recording has system call read",
              "fewer-ticks": "the recording has system call read"}


class Tampering(support.TestCase):
    def setUp(self):
        super().setUp()
        self.compile("tamper.c", f"-I{support.ROOT}", "-O1",
                     *(support.ROOT / name for name in STREAM_SOURCES), "-lzstd", "-lxxhash",
                     "-ljson-c")

    def tamper(self, what: str) -> None:
        shutil.copytree(self.folder / "trace.dir", self.folder / what)
        stream, = (self.folder / what).glob("streams/*")
        stream.unlink()
        self.command(self.folder / "tamper", "trace.dir", what, what)

    def test_a_divergence_in_a_python_extension_names_its_file(self):
        self.need(SYSTEM, f"{SYSTEM}-config")
        includes = self.command(f"{SYSTEM}-config", "--includes").stdout.decode().split()
        self.compile(self.write("reader.c", EXTENSION), "-shared", "-fPIC", *includes,
                     output="reader.so")
        self.record(SYSTEM, "-Sc", "import reader; reader.take()", input=b"original",
                    flags=("--checkpoint-every", "100s"))
        self.tamper("more-ticks")
        failed = self.calltrace("tree", "more-ticks", status=2)
        self.assertRegex(failed.stderr.decode(), r"system call read at \S*/reader.so\+0x")

    def claim_feature(self, trace: str) -> None:
        """Makes it a trace of a processor that has one feature more than this one."""
        path = self.folder / trace / "manifest.json"
        manifest = json.loads(path.read_text())
        del manifest["checksum"]
        manifest["cpu"] += "future "
        text = json.dumps(manifest, separators=(",", ":"), ensure_ascii=False).encode()
        digest = ctypes.CDLL("libxxhash.so.0").XXH3_64bits
        digest.restype = ctypes.c_uint64
        manifest["checksum"] = f"{digest(text, ctypes.c_size_t(len(text))):016x}"
        path.write_text(json.dumps(manifest))

    def test_a_missing_feature_is_refused_before_any_output_if_it_is_used(self):
        """With the changed byte, replay meets an instruction that this processor lacks."""
        recorded = self.record(self.compile(self.write("picky.c", PICKY)), input=b"original")
        self.claim_feature("trace.dir")
        self.assert_replays(recorded)
        self.tamper("byte")
        for command in "replay", "tree":
            failed = self.calltrace(command, "byte", status=2)
            self.assertEqual(failed.stdout, b"")
            self.assertRegex(failed.stderr, b"cannot replay byte on this processor.* has future")

    def test_a_changed_record_is_caught(self):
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
