"""Python frames, against sys.setprofile. A script of programs/python may say in a comment:

    # compare: counts      the order depends on the collector (or `none`: the hook would disturb it)
    # calls: f==2 g>=1     how often these are called
"""
from __future__ import annotations

import json
import re
from collections import Counter
from functools import partialmethod
from pathlib import Path

import support

PYTHON = "/usr/bin/python3.11"
FLAGS = ("-I", "-S")


def header(script: Path, key: str) -> str:
    found = re.search(rf"^# {key}: (.*)$", script.read_text(encoding="utf-8"), re.MULTILINE)
    return found[1] if found else ""


def own_calls(node: support.Json, script: Path) -> list[support.Json]:
    """The tree of the script's own functions, each named with its line."""
    kept = []
    for call in support.calls_of(node):
        inside = own_calls(call, script)
        if call.get("kind") == "python" and call["src"].startswith((str(script), "<made")):
            inside = [{"fn": f"{support.name_of(call)}:{call['src'].rpartition(':')[2]}",
                       "calls": inside}]
        kept += inside * call.get("repeat", 1)
    return kept


class PythonFrames(support.TestCase):
    def setUp(self) -> None:
        super().setUp()
        self.need(PYTHON)

    def check_script(self, script: Path) -> None:
        recorded = self.record(PYTHON, *FLAGS, script)
        self.assertEqual(recorded.stdout, self.command(PYTHON, *FLAGS, script).stdout)
        self.assert_replays(recorded)
        tree = self.tree()
        counts: Counter[str] = support.count_calls(tree)
        for name, relation, count in re.findall(r"(\S+)([>=])=(\d+)", header(script, "calls")):
            check = self.assertEqual if relation == "=" else self.assertGreaterEqual
            check(counts[name], int(count), name)
        if header(script, "compare") == "none":
            return
        self.command(PYTHON, *FLAGS, support.PROGRAMS / "oracles/profile_hook.py", script, "seen")
        seen = json.loads((self.folder / "seen").read_text())
        view = support.count_calls if header(script, "compare") == "counts" else support.outline
        wanted = view({"calls": own_calls(seen, script)})
        self.assertTrue(wanted)
        self.assertEqual(view({"calls": own_calls(tree, script)}), wanted)

    def test_an_exception_marks_the_frames_that_it_leaves(self):
        self.record(PYTHON, *FLAGS, "-c", "def thrower(): raise KeyError\n"
                                          "def passer(): thrower()\n"
                                          "def after(): pass\n"
                                          "def catcher():\n"
                                          "    try: passer()\n"
                                          "    except KeyError: after()\n"
                                          "catcher()\n")
        self.assertEqual(
            support.outline(self.tree(), names={"thrower", "passer", "after", "catcher"},
                            label=lambda call: f"{call['fn']}:{call.get('end', 'returned')}"),
            "catcher:returned(passer:unwound(thrower:unwound),after:returned)")

    def test_internals_adds_the_interpreters_functions(self):
        self.record(PYTHON, *FLAGS, "-c", "def key(x): return x\n"
                                          "def sort(): sorted([2, 1], key=key)\nsort()")
        folded, whole = (self.calltrace_json("stats", "--json", *flags)["functions"]
                         for flags in ([], ["--internals"]))
        self.assertNotIn("_PyEval_EvalFrameDefault", {row["fn"] for row in folded})
        self.assertIn("_PyEval_EvalFrameDefault", {row["fn"] for row in whole})
        for flags, modules in (([], ["python3.11"]), (["--internals"], [])):
            tree = self.tree(*flags)
            self.assertEqual(tree["folded"], modules)
            self.assertEqual(support.count_calls(support.find_calls(tree, "sort")[-1])["key"], 2)


for case in sorted((support.PROGRAMS / "python").glob("*.py")):
    setattr(PythonFrames, f"test_{case.stem}", partialmethod(PythonFrames.check_script, case))
