"""The moment `failure` in Python. A script marks the line that it should be with `# here`."""
from __future__ import annotations

import python_support
import support
from python_support import FLAGS, SYSTEM, Python

# For each name: the exit status, what is reported, and the script.
SCRIPTS = {
    "unwinding": (1, "KeyError: 3", """\
import atexit, sys
def quiet():
    try: int("x")
    except ValueError: pass
def find(table, round):
    return table[round]  # here
def careful(round):
    try:
        return find({}, round)
    except KeyError:
        quiet()
        if round == 3: raise
    finally:
        quiet()
atexit.register(lambda: 1 / 0)
sys.excepthook = lambda *details: [][0]
for round in range(5): careful(round)
"""),
    "chained": (1, "ValueError: wrapped", """\
try:
    {}[1]
except KeyError as error:
    round = 3
    raise ValueError("wrapped") from error  # here
"""),
    "stored": (1, "IndexError: list index out of range", """\
def fetch(round):
    return [][round]  # here
errors = []
for round in range(6):
    try: fetch(round)
    except IndexError as error: errors.append(error)
for _ in range(400000): pass
raise errors[3]
"""),
    "task": (1, "ZeroDivisionError: ", """\
import asyncio
async def divide(round):
    await asyncio.sleep(0)
    return 1 // (round - 3)  # here
async def main():
    tasks = [asyncio.ensure_future(divide(round)) for round in range(5)]
    await asyncio.sleep(0.001)
    for task in tasks: await task
asyncio.run(main())
"""),
    "exit": (3, "SystemExit: 3", """\
import copy, sys
class Shy:
    def __getattr__(self, name): raise AttributeError(name)
def leave(round):
    copy.deepcopy(Shy())
    sys.exit(round)  # here
leave(3)
"""),
    "suite": (1, "AssertionError: 3 != 4", """\
import unittest
def refuse(): assert False, "expected"
class Cases(unittest.TestCase):
    def test_a(self): self.assertRaises(AssertionError, refuse)
    def test_b(self): {}["error"]
    def test_c(self):
        round = 3
        self.assertEqual(round, 4)  # here
    def test_d(self): self.assertEqual(5, 6)
    def test_e(self): self.skipTest("no")
unittest.main()
"""),
}

PYTEST = """\
import pytest
def test_expected():
    with pytest.raises(KeyError): {}[1]
def test_error():
    round = 3
    [][round]  # here
def test_skipped():
    pytest.skip("no")
"""


@python_support.on_each_python
class PythonFailure(python_support.TestCase):
    def failure(self) -> support.Json:
        return self.calltrace_json("stack", "--json", "--values", "--at", "failure", "trace.dir")

    def assert_fails_here(self, name: str, source: str, text: str) -> None:
        report = self.failure()
        line = source[:source.index("# here")].count("\n") + 1
        frame = next(frame for frame in report["threads"][0]["frames"] if frame.get("in") == name)
        self.assertEqual((frame["src"].rpartition(":")[2], frame["locals"]["round"]),
                         (str(line), 3))
        self.assertTrue(report["failure"].startswith(text), report["failure"])

    def each_scripts(self, python: Python) -> None:
        for name, (status, text, source) in SCRIPTS.items():
            with self.subTest(name):
                self.record(python.path, *FLAGS, self.write(f"{name}.py", source), status=status,
                            flags=support.CHECKPOINTS)
                self.assert_fails_here(f"{name}.py", source, text)

    def test_a_shell_passes_on_the_failure_of_a_module(self):
        self.need(str(SYSTEM))
        _, text, source = SCRIPTS["chained"]
        self.write("chained.py", source)
        self.record("sh", "-c", f"{SYSTEM} -B -m chained || exit 7", status=7)
        self.assert_fails_here("chained.py", source, text)

    def test_an_interrupt_is_its_exception(self):
        self.need(str(SYSTEM))
        source = "import os, signal\nround = 3\nos.kill(os.getpid(), signal.SIGINT)  # here\n"
        self.record(SYSTEM, *FLAGS, self.write("stop.py", source), status=None)
        self.assert_fails_here("stop.py", source, "KeyboardInterrupt")

    def test_pytest_fails_where_its_test_did(self):
        self.need_modules("pytest")
        self.write("test_it.py", PYTEST)
        self.record(SYSTEM, "-Bm", "pytest", "-p", "no:cacheprovider", "test_it.py", status=1)
        self.assert_fails_here("test_it.py", PYTEST, "IndexError")

    def test_no_exception_is_blamed_for_another_ending(self):
        self.need(str(SYSTEM))
        for ending, status in ("os._exit(1)", 1), ("raise SystemExit", 0), ("def (", 1):
            with self.subTest(ending):
                script = self.write("end.py", f"import os\ntry: 1 / 0\nexcept: pass\n{ending}\n")
                self.record(SYSTEM, "-I", script, status=status)
                self.assertNotIn("failure", self.failure())
