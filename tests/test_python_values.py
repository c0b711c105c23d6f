"""Python's values, as they are read from memory."""
from __future__ import annotations

import json
from typing import Any

import python_support
import support
from python_support import FLAGS, SYSTEM, Python

PROGRAMS = support.PROGRAMS / "python_values"
READER = ["replayer/state/python/" + name for name in (
    "collections", "exceptions", "instances", "library", "numbers", "numpy", "printer", "repr",
    "values", "variables")]
READER += ["common/python/" + name for name in (
    "attributes", "containers", "layouts", "scalars", "strings", "types", "value_layouts")]
READER += ["common/base/" + name for name in ("alloc", "diag", "map", "progress", "text")]


@python_support.on_each_python
class Values(python_support.TestCase):
    def frames(self) -> list[dict[str, Any]]:
        frames = self.calltrace_json("stack", "--json", "--values")["threads"][0]["frames"]
        return [frame for frame in frames if frame.get("kind") == "python"]

    def assert_samples(self, *argv: support.Word) -> None:
        wanted = json.loads(self.record(*argv).stdout)
        frame = self.frames()[0]
        self.assertEqual(len(frame["locals"]), len(wanted))
        found = [[value, frame["types"][name]] for name, value in frame["locals"].items()]
        # As text, since True == 1 and 0.0 == -0.0.
        self.assertEqual([pair for pair in zip(found, wanted) if str(pair[0]) != str(pair[1])], [])

    def each_samples(self, python: Python) -> None:
        self.assert_samples(python.path, *FLAGS, PROGRAMS / "samples.py", "numbers", "strings",
                            "containers", "limits", "subclasses", "instances", "code", "library")

    def test_numpy(self):
        self.need_modules("numpy")
        self.assert_samples(SYSTEM, "-B", PROGRAMS / "samples.py", "arrays")

    def each_scopes(self, python: Python) -> None:
        self.record(python.path, *FLAGS, PROGRAMS / "scopes.py")
        frames = {frame["fn"].split(".")[-1]: (frame["locals"], frame["globals"])
                  for frame in self.frames()}
        inner = "<function outer.<locals>.inner>"
        is_inlined = python.minor >= 12
        self.assertEqual(frames["inner"], ({"own": 5, "shared": 1, "captured": "cell"},
                                           {"LIMIT": 3, "LATE": "[1]"}))
        frames["Body"][0].pop("step", None)
        self.assertEqual(frames["Body"], (
            {"size": 3, "plain": "its own", "inner": inner,
             "method": "<function outer.<locals>.Body.method>"}, {"LIMIT": 3}))
        self.assertEqual(frames["outer"], (
            {"shared": 1, "plain": 2, "key": 4, "rest": "(3,)", "more": "{'extra': 5}",
             "captured": "cell", "inner": inner}, {}))
        self.assertEqual(frames["<module>"], ({"LIMIT": 3, "UNUSED": "by functions", "LATE": "[1]",
                                               "item": 1 if is_inlined else "hidden"}, {}))

    def test_text(self):
        self.need(str(SYSTEM))
        self.record(SYSTEM, *FLAGS, PROGRAMS / "scopes.py")
        text = self.calltrace("stack", "--values").stdout.decode()
        for line in "captured = 'cell'", "rest = (3,)", "global LIMIT = 3":
            self.assertIn(f"      {line}\n", text)
        self.assertNotIn(b"locals\":", self.calltrace("stack", "--json").stdout)

    def test_exceptions_parts_and_garbage(self):
        """One build of the library serves all the interpreters."""
        library = self.compile(PROGRAMS / "probe.c", "-shared", "-fPIC", f"-I{support.ROOT}",
                               "-fsanitize=undefined", "-fno-sanitize-recover=all",
                               *(support.ROOT / f"{name}.c" for name in READER), "-ljson-c", "-lm")
        for python in python_support.interpreters():
            with self.subTest(python.label):
                self.command(python.path, *FLAGS, PROGRAMS / "probe.py", library)
