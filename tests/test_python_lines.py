"""Python's lines and results, against sys.settrace; and what lines set and raise."""
from __future__ import annotations

import json
import re
from collections import Counter
from pathlib import Path
from typing import Any, Iterator

import python_support
import support
from python_support import FLAGS, SYSTEM, Python

SCRIPTS = support.PROGRAMS / "python_lines"
TOOLS = support.PROGRAMS / "python_tools"
DRIVER = TOOLS / "trace_scripts.py"
STEADY = {"PYTHONHASHSEED": "0", "PYTHON_JIT": "0"}
GAP = "<unseen Python lines>"

LONG_RUN = """\
def step(total, i):
    if i % 1000 == 999:
        total += 1
    return total
def count():
    total = 0
    for i in range(200000):
        total = step(total, i)
    finished = total
    return finished
count()
"""


def line_of(node: support.Json) -> int:
    return int(node["src"].rpartition(":")[2])


def leaves_of(call: support.Json) -> list[support.Json]:
    return [leaf for leaf in support.calls_of(call) if leaf.get("kind") == "line"
            for _ in range(leaf.get("repeat", 1))]


def lines_of(call: support.Json) -> tuple[int, ...]:
    return tuple(map(line_of, leaves_of(call)))


def is_compared(src: str) -> bool:
    """What the threading module does depends on the schedule."""
    return not re.search(r"/(threading|_weakrefset|trace_scripts)\.py:", src)


def python_calls(tree: support.Json) -> Iterator[support.Json]:
    for call, times in support.walk(tree):
        if call.get("kind") == "python" and is_compared(call["src"]):
            yield from [call] * times


def marked(script: Path, mark: str) -> int:
    lines = script.read_text().splitlines()
    return next(i for i, line in enumerate(lines, 1) if line.endswith(f"# {mark}"))


@python_support.on_each_python
class PythonLines(python_support.TestCase):
    def traced(self, python: Python, *scripts: Path) -> list[support.Json]:
        self.command(python.path, *FLAGS, DRIVER, "seen.json", *scripts, env=STEADY)
        calls = json.loads((self.folder / "seen.json").read_text())
        return [call for call in calls if is_compared(call["src"])]

    def assert_same(self, got: Counter[Any], wanted: Counter[Any]) -> None:
        self.assertTrue(wanted)
        self.assertEqual((sorted(wanted - got, key=str)[:3], sorted(got - wanted, key=str)[:3]),
                         ([], []), "missing, and extra")

    def assert_same_lines(self, calls: list[support.Json], seen: list[support.Json]) -> None:
        """An empty module has a line 0. A call with no lines may be one that the hook caused."""
        self.assert_same(
            Counter((call["src"], lines_of(call)) for call in calls if lines_of(call)),
            Counter((call["src"], tuple(call["lines"])) for call in seen if any(call["lines"])))

    def each_lines(self, python: Python) -> None:
        scripts = [SCRIPTS / f"{name}.py" for name in ("statements", "generated", "library")]
        self.record(python.path, *FLAGS, DRIVER, "-", *scripts, env=STEADY)
        self.assert_same_lines(list(python_calls(self.tree("--lines", "--root", "run_scripts"))),
                               self.traced(python, *scripts))

    def each_threads(self, python: Python) -> None:
        script = SCRIPTS / "threads.py"
        self.record(python.path, *FLAGS, script, env=STEADY)
        self.assert_same_lines(
            support.find_calls(self.tree("--lines", "--root", "work"), "work"),
            [call for call in self.traced(python, script) if call["src"] == f"{script}:5"])
        stack = self.calltrace_json("stack", "--json", "--values", "--at", "threads.py:12#-1",
                                    "trace.dir")
        self.assertEqual(stack["threads"][0]["frames"][0]["src"], f"{script}:12")

    def each_results(self, python: Python) -> None:
        script = SCRIPTS / "statements.py"
        self.record(python.path, *FLAGS, DRIVER, "-", script, env=STEADY)
        calls = [call for call in python_calls(self.tree("--values", "--root", "run_scripts"))
                 if call["src"].startswith(str(script))]
        seen = [call for call in self.traced(python, script) if call["src"].startswith(str(script))]
        self.assertTrue(all(("ret" in call) != ("raised" in call) for call in calls))
        self.assertTrue(all(("raised" in call) == ("end" in call) for call in calls))
        # The hook is told of None for an exception, and of a wrapper for an asynchronous yield.
        wrapped = {call["src"] for call in seen if "async_generator" in call["ret"][0]}
        got = Counter((call["src"], call["types"]["return"], repr(call["ret"]))
                      for call in calls if call.get("ret") is not None)
        plain = {"int", "str", "bool"}
        self.assert_same(
            Counter((src, kind, text if kind in plain else "")
                    for src, kind, text in got.elements() if src not in wrapped),
            Counter((call["src"], *call["ret"]) for call in seen
                    if call["ret"][0] != "NoneType" and call["src"] not in wrapped))

    def each_program_that_traces_itself(self, python: Python) -> None:
        script = SCRIPTS / "statements.py"
        self.record(python.path, *FLAGS, DRIVER, "own.json", script, env=STEADY)
        calls = python_calls(self.tree("--lines", "--root", "run_scripts"))
        self.assert_same_lines(list(calls), self.traced(python, script))
        results = support.find_calls(self.tree("--values", "--root", "one_liner"), "one_liner")
        self.assertEqual([call["ret"] for call in results], list(range(70)))

    def each_what_lines_set_and_raise(self, python: Python) -> None:
        script = SCRIPTS / "values.py"
        self.record(python.path, *FLAGS, script, env=STEADY)
        tree = self.tree("--lines", "--values", "--root", "scenes")

        def keys(nodes: list[support.Json], *names: str) -> list[support.Json]:
            return [{name: node[name] for name in names if name in node} for node in nodes]

        def at(mark: str) -> list[support.Json]:
            return keys(support.find_calls(tree, f"values.py:{marked(script, mark)}"),
                        "set", "raised")

        def called(name: str) -> list[support.Json]:
            return keys(support.find_calls(tree, name), "args", "ret", "raised", "set")

        missing = {"raised": "KeyError: 'key'"}
        self.assertEqual(at("converts"), [
            {"set": {"number": 1}},
            {"raised": "ValueError: invalid literal for int() with base 10: 'x'"}])
        self.assertEqual(at("recovers"), [{"set": {"number": -1}}])
        self.assertEqual(at("mutates"), [{"set": {"seen": "[1]"}}, {"set": {"seen": "[1, -1]"}}])
        self.assertEqual(at("counts"), [{"set": {"COUNT": 1}}, {"set": {"COUNT": 2}}])
        self.assertEqual(at("misses") + at("calls"), [missing, missing])
        self.assertEqual(at("finishes"), [{"set": {"is_done": True}}])
        self.assertEqual(called("tidy") + called("forwards"),
                         [{"args": {"table": "{}"}, **missing}] * 2)
        self.assertEqual(support.find_calls(tree, "parse")[0]["types"],
                         {"text": "str", "seen": "list", "return": "int"})
        self.assertEqual(called("echo"), [
            {"args": {"first": 1}, "ret": 1},
            {"args": {"first": 1}, "ret": "['word']", "set": {"heard": "word"}},
            {"args": {"first": 1}, "ret": 2.5}])
        self.assertEqual(called("once")[0], {"args": {}, "ret": "wrapped"})
        self.assertEqual("".join(at("crowds")[0]["set"]), "abcdefghijklmnopqrstuvwx")

    def each_stack_at_a_fused_line(self, python: Python) -> None:
        script = self.write("fused.py", "def pair(a):\n"
                                        "    b = a + 1\n"
                                        "    return (b,\n"
                                        "            a)\n"
                                        "for i in range(200): pair(i)\n")
        self.record(python.path, *FLAGS, script, env=STEADY)
        frame = self.calltrace_json("stack", "--json", "--values", "--at", "fused.py:3#199",
                                    "trace.dir")["threads"][0]["frames"][0]
        self.assertEqual((frame["src"], frame["locals"]), (f"{script}:3", {"a": 99, "b": 100}))

    def line_counts(self, *flags: str) -> Counter[str]:
        rows = self.calltrace_json("stats", "--json", "--lines", *flags, "trace.dir")["functions"]
        return Counter({row["fn"]: row["calls"] for row in rows if row["fn"].startswith("long.py")})

    def each_start_at_a_checkpoint(self, python: Python) -> None:
        self.record(python.path, *FLAGS, self.write("long.py", LONG_RUN), env=STEADY,
                    flags=[support.CHECKPOINTS[0], "5ms"])
        for checkpoint in self.calltrace_json("info", "--json", "trace.dir")["checkpoints"][::-1]:
            after = self.line_counts("--from", str(checkpoint["id"]))
            if after["long.py:8"]:
                break
        before = self.line_counts("--to", str(checkpoint["id"]))
        self.assertTrue(before["long.py:8"] and after["long.py:8"])
        self.assertEqual([(before + after)[f"long.py:{line}"] for line in range(1, 12)],
                         [1, 200000, 200, 200000, 1, 1, 200001, 200000, 1, 1, 1])

    @python_support.only_if(lambda python: python.has_jit)
    def each_jit_leaves_stated_gaps(self, python: Python) -> None:
        self.record(python.path, *FLAGS, support.PROGRAMS / "python/jit_hot.py",
                    env={"PYTHON_JIT": "1"})
        shown = self.calltrace("tree", "--lines", "--root", "main", "trace.dir")
        self.assertEqual(shown.stderr.count(b"PYTHON_JIT=0"), 1)
        tree = json.loads(shown.stdout)
        self.assertIn(GAP, {call["fn"] for call in support.find_calls(tree, "main")[-1]["calls"]})
        for name, line in ("nothing", 13), ("add", 17), ("nested", 21):
            self.assertEqual(support.count_calls(tree)[name], 9000 * (1 + (name == "nothing")))
            for call in support.find_calls(tree, name):
                self.assertIn(call["calls"][0]["fn"], (GAP, f"jit_hot.py:{line}"))
        for call in support.find_calls(self.tree("--values", "--root", "add"), "add"):
            self.assertIn(call["ret"], (call["args"]["a"] + 1, "<unreadable>"))
        refused = self.calltrace("stack", "--at", "jit_hot.py:32#8999", "trace.dir", status=2)
        self.assertIn(b"PYTHON_JIT=0", refused.stderr)

    def test_each_greenlet_keeps_its_lines(self):
        self.need_modules("greenlet")
        self.record(SYSTEM, "-I", TOOLS / "greenlets.py")
        tree = self.tree("--lines")
        self.assertEqual([lines_of(call) for call in support.find_calls(tree, "repeat")],
                         [(24, 25, 26) * 3 + (24,)] * 3)

    def each_opcodes(self, python: Python) -> None:
        program = self.compile("python_tools/opcodes.c", f"-I{support.ROOT}",
                               support.ROOT / "common/python/bytecode.c")
        self.assertEqual(self.command(program, str(python.minor)).stdout.decode(),
                         self.command(python.path, TOOLS / "opcodes.py").stdout.decode())
