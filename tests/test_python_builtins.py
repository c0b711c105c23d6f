"""The names of builtins whose C function has more than one use."""
from __future__ import annotations

import python_support
import support
from python_support import FLAGS, Python

SHARED = """\
import _io
def count():
    yield
async def wait(): pass
class Tags(frozenset): pass
def main():
    numbers, waiting = count(), wait()
    numbers.send(None)
    numbers.close()
    try: waiting.send(None)
    except StopIteration: pass
    {1}.isdisjoint(())
    Tags().isdisjoint(())
    _io.open(__file__, "rb").peek()
    _io.open(__file__, "r+b").peek()
    list("ab")
    [*"ab"].extend("c")
main()
"""
EXTENSION = """\
#include <Python.h>
static PyObject *name(PyObject *self, PyObject *unused) { Py_RETURN_NONE; }
static PyObject *make(PyObject *type, PyObject *unused) { return PyObject_CallObject(type, NULL); }
static PyMethodDef methods[] = { { "name", name, METH_NOARGS },
                                 { "make", make, METH_NOARGS | METH_CLASS }, { 0 } };
static PyType_Slot slots[] = { { Py_tp_methods, methods }, { 0 } };
static PyType_Spec specs[] = { { "pets.Cat", sizeof(PyObject), 0, Py_TPFLAGS_DEFAULT, slots },
                               { "pets.Hound", sizeof(PyObject), 0, Py_TPFLAGS_DEFAULT, slots } };
static PyModuleDef pets = { PyModuleDef_HEAD_INIT, "pets", NULL, -1 };
PyMODINIT_FUNC PyInit_pets(void)
{
    PyObject *module = PyModule_Create(&pets);
    PyModule_AddObject(module, "Cat", PyType_FromSpec(&specs[0]));
    PyModule_AddObject(module, "Hound", PyType_FromSpec(&specs[1]));
    /* The same code on what is no object, as when a linker has folded it with other code. */
    Py_DECREF(methods[0].ml_meth((PyObject *)24, NULL));
    return module;
}
"""
PETS = """\
import pets
def main():
    pets.Hound.make().name()
    pets.Cat.make().name()
main()
"""


@python_support.on_each_python
class Builtins(python_support.TestCase):
    def called_by_main(self, python: Python, script: str) -> list[str]:
        self.record(python.path, *FLAGS, self.write("app.py", script))
        main, = (call for call in support.find_calls(self.tree(), "main")
                 if call.get("kind") == "python")
        return [call["fn"] for call in main["calls"] if call.get("kind") == "builtin"]

    def each_a_method_has_the_name_of_its_receivers_type(self, python: Python) -> None:
        wanted = ["generator.send", "generator.close", "coroutine.send", "set.isdisjoint",
                  "frozenset.isdisjoint", "_io.BufferedReader.peek", "_io.BufferedRandom.peek",
                  "list.extend"]
        called = [name for name in self.called_by_main(python, SHARED) if name in wanted]
        if python.minor < 10:  # `send` is a function of the C API there, and those have no name
            self.assertEqual(called, [name for name in wanted if "send" not in name])
            return
        self.assertEqual(called, wanted)
        counts = {row["fn"]: row["calls"]
                  for row in self.calltrace_json("stats", "--json")["functions"]}
        self.assertEqual(counts["coroutine.send"], 1)
        self.assertEqual([name for name in counts if name.endswith(".send") and "|" in name], [])

    def each_an_extensions_types_are_told_apart(self, python: Python) -> None:
        self.compile(self.write("pets.c", EXTENSION), "-shared", "-fPIC",
                     *self.header_flags(python), output="pets.so")
        self.assertEqual([name for name in self.called_by_main(python, PETS) if "pets" in name],
                         ["pets.Hound.make", "pets.Hound.name", "pets.Cat.make", "pets.Cat.name"])
        self.assertEqual(support.count_calls(self.tree())["pets.Cat.name|pets.Hound.name"], 1)
