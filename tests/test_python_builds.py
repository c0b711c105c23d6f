"""Recognising each build of CPython, and what is shown of the interpreter itself."""
from __future__ import annotations

import re

import python_support
import support
from python_support import FLAGS, SYSTEM, Python


@python_support.on_each_python
class Builds(python_support.TestCase):
    def each_layout(self, python: Python) -> None:
        program = self.compile("python_tools/layout.c", *self.header_flags(python),
                               f"-I{support.ROOT}", support.ROOT / "common/python/layouts.c",
                               support.ROOT / "common/python/value_layouts.c",
                               support.ROOT / "common/python/bytecode.c")
        compared = self.command(program, status=None)
        self.assertEqual((compared.stdout, compared.returncode), (b"", 0))

    def each_script_lies_between_startup_and_shutdown(self, python: Python) -> None:
        script = self.write("script.py", "import atexit\n"
                                         "def farewell(): pass\n"
                                         "atexit.register(farewell)\n")
        self.record(python.path, "-I", script)
        # A shared build has a `main` of its own, outside the interpreter.
        tree = self.tree()
        start, = [call for call in support.find_calls(tree, "main")
                  if "kind" not in call] or [tree]
        top = [call for call in support.calls_of(start) if call["fn"].startswith("<")]
        self.assertEqual([call["fn"] for call in top], ["<startup>", "<module>", "<shutdown>"])
        self.assertTrue(support.find_calls(top[0], "getsitepackages"))
        self.assertEqual(top[1]["src"], f"{script}:1")
        self.assertEqual(support.count_calls(top[2])["farewell"], 1)

    @python_support.only_if(lambda python: python.library.exists())
    def each_embedded(self, python: Python) -> None:
        program = self.compile("python_tools/embed.c", *self.header_flags(python), python.library,
                               f"-Wl,-rpath,{python.library.parent}")
        recorded = self.record(program, env={"PYTHONHOME": python.config["prefix"]})
        self.assertEqual(recorded.stdout, b"42\n")
        wanted = "run_plugin(plugin(host.service(callback)))"
        self.assertEqual(support.outline(self.tree(), names=re.findall(r"[\w.]+", wanted)), wanted)

    def test_internals_adds_the_interpreters_functions(self):
        self.need(str(SYSTEM))
        self.record(SYSTEM, *FLAGS, "-c", "def key(x): return x\n"
                                          "def sort(): sorted([2, 1], key=key)\nsort()")
        for flags, modules in (([], [SYSTEM.resolve().name]), (["--internals"], [])):
            tree = self.tree(*flags)
            self.assertEqual(tree["folded"], modules)
            self.assertEqual("_PyEval_EvalFrameDefault" in support.count_calls(tree), bool(flags))
            self.assertEqual(support.count_calls(support.find_calls(tree, "sort")[-1])["key"], 2)

    def test_an_unknown_version_gets_native_frames_and_a_warning(self):
        self.need(str(SYSTEM), "objdump")
        symbol = re.search(rb"^(\w+) .* Py_Version$", self.command("objdump", "-T", SYSTEM).stdout,
                           re.M)
        if not symbol:
            self.skipTest(f"{SYSTEM} does not hold Py_Version")
        start = int(symbol[1], 16)
        dump = self.command("objdump", "-sF", f"--start-address={start}",
                            f"--stop-address={start + 4}", SYSTEM).stdout
        image = bytearray(SYSTEM.read_bytes())
        image[int(re.search(rb"file offset: (0x\w+)", dump)[1], 16) + 2] = 99
        future = self.write("future", bytes(image))
        future.chmod(0o755)
        self.assertEqual(self.record(future, *FLAGS, "-c", "print(42)").stdout, b"42\n")
        stats = self.calltrace("stats")
        self.assertRegex(stats.stderr, rb"future .*3\.99.* unknown")
        self.assertIn(b"_PyEval_EvalFrameDefault", stats.stdout)
        self.assertNotIn(b"<module>", stats.stdout)

    def test_subscripts_are_no_calls(self):
        self.need(str(SYSTEM))
        self.record(SYSTEM, *FLAGS, "-c", "def f(d): return d[1], 1 in d, d.get(1)\nf({1: 2})")
        call, = support.find_calls(self.tree(), "f")
        self.assertEqual([child["fn"] for child in call["calls"]], ["dict.get"])
