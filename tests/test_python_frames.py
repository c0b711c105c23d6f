"""Python frames, against sys.setprofile. A script of programs/python may say in comments:

    # compare: counts      the order may vary (or `none`: the hook cannot watch this script)
    # calls: f==2 g>=1     how often these are called
    # outline: f(g!,h)     how these nest; `!` marks a call that was unwound
    # order: last          it ends the process
"""
from __future__ import annotations

import json
import re
from collections import Counter
from pathlib import Path

import python_support
import support
from python_support import FLAGS, Python

SCRIPTS = support.PROGRAMS / "python"
TOOLS = support.PROGRAMS / "python_tools"


def header(script: Path, key: str) -> str:
    return " ".join(re.findall(rf"^# {key}: (.*)$", script.read_text(encoding="utf-8"), re.M))


def label_with_line(call: support.Json, python: Python) -> str:
    """Before 3.11, the hook knows only the last part of a name."""
    name = support.name_of(call)
    name = name if python.minor >= 11 else name.rpartition(".")[2]
    return f"{name}:{call['src'].rpartition(':')[2]}"


def own_calls(node: support.Json, script: Path, python: Python) -> list[support.Json]:
    """The tree of the script's own functions, each named with its line."""
    kept = []
    for call in support.calls_of(node):
        inside = own_calls(call, script, python)
        if call.get("src", "").startswith(str(script)) and not call.get("inherited"):
            inside = [{"fn": label_with_line(call, python), "calls": inside}]
        kept += inside * call.get("repeat", 1)
    return kept


def without_leaves(calls: list[support.Json], names: Counter[str]) -> list[support.Json]:
    kept = [{**call, "calls": without_leaves(call["calls"], names)} for call in calls]
    return [call for call in kept if call["calls"] or call["fn"] not in names]


def parts_by_script(tree: support.Json) -> dict[str, support.Json]:
    """For each script, the outermost calls of its functions, so that one walk serves all."""
    parts: dict[str, support.Json] = {}
    pending = support.calls_of(tree)[::-1]
    while pending:
        call = pending.pop()
        if call.get("src", "").startswith(str(SCRIPTS) + "/"):
            parts.setdefault(call["in"], {"calls": []})["calls"].append(call)
        else:
            pending += support.calls_of(call)[::-1]
    return parts


@python_support.on_each_python
class PythonFrames(python_support.TestCase):
    def check_headers(self, script: Path, part: support.Json, counts: Counter[str]) -> None:
        for name, relation, count in re.findall(r"(\S+)([>=])=(\d+)", header(script, "calls")):
            check = self.assertEqual if relation == "=" else self.assertGreaterEqual
            check(counts[name], int(count), name)
        if wanted := header(script, "outline"):
            self.assertEqual(support.outline(
                part, names=re.findall(r"[\w.]+", wanted),
                label=lambda call: call["fn"] + "!" * (call.get("end") == "unwound")), wanted)

    def compare(self, script: Path, python: Python, part: support.Json, seen: support.Json) -> None:
        got, wanted = own_calls(part, script, python), own_calls(seen, script, python)
        self.assertTrue(wanted)
        # Calls that perhaps only the profiler caused. Such a generator's leaves are just counted.
        closes = Counter(label_with_line(call, python) for call in seen["closes"])
        got_counts, wanted_counts = (support.count_calls({"calls": each}) for each in (got, wanted))
        self.assertEqual(wanted_counts - closes - got_counts, {}, "missing calls")
        self.assertEqual(got_counts - wanted_counts, {}, "extra calls")
        if header(script, "compare") != "counts":
            got_text, wanted_text = (support.outline({"calls": without_leaves(each, closes)})
                                     for each in (got, wanted))
            self.assertEqual(got_text, wanted_text)

    def check_scripts(self, python: Python, scripts: list[Path], env: dict[str, str]) -> None:
        argv = (python.path, *FLAGS, TOOLS / "run_scripts.py", *scripts)
        recorded = self.record(*argv, env=env)
        self.assertEqual(recorded.stdout, self.command(*argv, env=env).stdout)
        self.assert_replays(recorded)
        self.command(python.path, *FLAGS, TOOLS / "profile_scripts.py", "seen.json",
                     *(script for script in scripts if header(script, "compare") != "none"))
        seen = json.loads((self.folder / "seen.json").read_text())
        tree = self.tree()
        parts, counts = parts_by_script(tree), support.count_calls(tree)
        self.assertEqual(counts["<unseen Python calls>"], 0)
        for script in scripts:
            with self.subTest(script.name):
                self.check_headers(script, parts[script.name], counts)
                if header(script, "compare") != "none":
                    self.compare(script, python, parts[script.name], seen[str(script)])

    def each_scripts(self, python: Python) -> None:
        scripts = sorted(SCRIPTS.glob("*.py"), key=lambda path: (header(path, "order"), path))
        self.check_scripts(python, scripts, {"PYTHON_JIT": "0"})

    @python_support.only_if(lambda python: python.has_jit)
    def each_jit(self, python: Python) -> None:
        self.check_scripts(python, [SCRIPTS / "jit_hot.py"], {"PYTHON_JIT": "1"})
        rows = self.calltrace_json("stats", "--json", "--internals")["functions"]
        self.assertIn("jit", {row.get("kind") for row in rows})
