"""Trees that pass through extension modules: numpy, ctypes, greenlet and the example."""
import re

import python_support
import support
from python_support import SYSTEM

BOTH = """
#include <Python.h>
PyObject *itself(PyObject *self, PyObject *unused) { Py_XINCREF(self); return self; }
static PyMethodDef methods[] = { { "same", itself, METH_NOARGS }, { 0 } };
static PyModuleDef module = { PyModuleDef_HEAD_INIT, "both", NULL, 0, methods };
PyMODINIT_FUNC PyInit_both(void) { return PyModuleDef_Init(&module); }
"""
PLAIN = """
#include <dlfcn.h>
int main(void) { return ((int (*)(long))dlsym(dlopen("./both.so", RTLD_LAZY), "itself"))(0); }
"""


class Extensions(python_support.TestCase):
    def assert_outline(self, node: support.Json, wanted: str) -> None:
        self.assertEqual(support.outline(node, names=re.findall(r"[\w.]+", wanted)), wanted)

    def test_ufuncs_have_their_names_and_reach_blas(self):
        self.need_modules("numpy")
        self.record(SYSTEM, "-Ic", "import numpy\n"
                                   "def algebra(m): return numpy.sqrt(m + m) @ m\n"
                                   "algebra(numpy.ones((8, 8)))",
                    env={"OPENBLAS_NUM_THREADS": "1"})
        algebra, = support.find_calls(self.tree(), "algebra")
        self.assert_outline(algebra, "numpy.add,numpy.sqrt,numpy.matmul(cblas_dgemm)")

    def test_ctypes_calls_c_which_calls_back(self):
        self.need_modules("ctypes")
        source = self.write("twice.c", "int twice(int f(int), int x) { return f(f(x)); }\n")
        library = self.compile(source, "-shared", "-fPIC", output="libtwice.so")
        recorded = self.record(SYSTEM, "-Ic", "from ctypes import CDLL, CFUNCTYPE, c_int\n"
                               "def triple(x): return 3 * x\n"
                               f"def drive(f): return CDLL('{library}').twice(f, 2)\n"
                               "print(drive(CFUNCTYPE(c_int, c_int)(triple)))")
        self.assertEqual(recorded.stdout, b"18\n")
        self.assert_outline(self.tree(), "drive(twice(triple,triple))")

    def test_only_a_python_process_gets_pythons_names(self):
        self.need("python3-config")
        includes = self.command(f"{SYSTEM}-config", "--includes").stdout.decode().split()
        self.compile(self.write("both.c", BOTH), "-shared", "-fPIC", *includes, output="both.so")
        self.compile(self.write("plain.c", PLAIN))
        self.record("sh", "-c", f"{SYSTEM} -Sc 'import both; both.same()'; ./plain")
        self.assertEqual(support.outline(self.tree("--jobs", "1"), names={"itself", "both.same"}),
                         "both.same,itself")

    def test_each_greenlet_has_its_own_stack(self):
        self.need_modules("greenlet")
        self.assert_replays(self.record(SYSTEM, "-I",
                                        support.PROGRAMS / "python_tools/greenlets.py"))
        workers = [f"{name}(repeat({','.join([f'pause,{name}_step'] * 3)}))"
                   for name in ("red", "green", "blue")]
        self.assertEqual(support.outline(self.tree(), module="greenlets.py"),
                         f"<module>(main({','.join(workers)},tick,tick,tick,tick))")

    def test_the_example_prints_what_the_manual_says(self):
        self.need("gcc")
        shown = self.command(support.ROOT / "examples/extension/show.sh", self.folder,
                             env={"CALLTRACE": str(support.CALLTRACE), "PYTHON": str(SYSTEM)})
        self.assertIn(b"weight", shown.stdout)
        self.assertIn(f"```console\n{shown.stdout.decode()}```",
                      (support.ROOT / "docs/python.md").read_text())
