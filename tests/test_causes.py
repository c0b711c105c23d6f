"""Pairs of runs whose cause is known, and what `diff` says of each in JSON and in text."""
from __future__ import annotations

import functools
import os
import re
import signal
import subprocess
from dataclasses import dataclass, field
from pathlib import Path

import support
from support import Json

SOURCES = support.PROGRAMS / "causes"
PYTHON = ["/usr/bin/python3", "-S", "-B", "depot.py"]
LINES, TOP_LINES, COLUMNS = 60, 30, 120
CONFIG = "# written on {day}\nvans = {vans}\nlimit = {limit}\ncache = {cache}\n"
SCRIPT = 'echo "$(date +%T.%N) pid $$" >&2; ./depot load || exit 1'

# Every pair also differs in this variable, which nothing reads.
NOISE = "DEPOT_SECRET"
SECRETS = "first-hunter2", "second-hunter2"


@dataclass(frozen=True)
class Run:
    """What sets one run of a pair apart."""
    words: tuple[str, ...] = ()
    env: dict[str, str] = field(default_factory=dict)
    files: dict[str, str] = field(default_factory=dict)
    folder: str = "."
    edit: tuple[str, str] = ("", "")  # a replacement in the source
    seed: int = 1
    hangs: bool = False  # after its first line of output


@dataclass(frozen=True)
class Case:
    command: list[str]
    good: Run
    bad: Run
    symptom: str | None
    cause: Json  # some keys of the first cause; `src` is the comment of its line
    title: str  # of that cause, as a pattern
    steps: tuple[str, ...] = ()  # the comments of lines on the way, oldest first
    flags: tuple[str, ...] = ("-g",)


def config(day: int = 1, vans: int = 2, limit: int = 500, cache: int = 1, **keys: bool) -> Run:
    text = CONFIG.format(day=day, vans=vans, limit=limit, cache=cache)
    return Run(files={"depot.conf": text}, **keys)


def parcels(third: str) -> Run:
    return Run(files={"parcels.csv": f"lamp,300\ndesk,900\nrug,{third}\nvase,400\n"})


LIMIT = {"kind": "file", "path": "depot.conf", "line": 3, "a": "limit = 500", "b": "limit = 50"}
CASES = {
    "c_line_of_a_file": Case(
        ["./depot", "load"], config(), config(day=2, limit=50), "status",
        LIMIT, r"depot\.conf:3", ("too heavy",)),
    "c_optimised": Case(
        ["./depot", "load"], config(), config(day=2, limit=50), "status",
        LIMIT, r"depot\.conf:3", flags=("-g", "-O2")),
    "c_stripped": Case(
        ["./depot", "load"], config(), config(day=2, limit=50), "status",
        LIMIT, r"depot\.conf:3", flags=("-s", "-O2")),
    "c_in_the_child_of_a_script": Case(
        ["sh", "-c", SCRIPT], config(), config(day=2, limit=50), "status",
        LIMIT, r"depot\.conf:3", ("too heavy",)),
    "c_absent_variable": Case(
        ["./depot", "label"], Run(env={"DEPOT_TOWN": "Leeds"}), Run(), "signal",
        {"kind": "env", "name": "DEPOT_TOWN", "a": "Leeds", "b": None},
        "the environment variable DEPOT_TOWN", ("no town",)),
    "c_argument": Case(
        ["./depot", "price"], Run(("12",)), Run(("21",)), "output",
        {"kind": "argument", "index": 2, "a": "12", "b": "21"}, "argument 2",
        ("the price", "the bill")),
    "c_directory": Case(
        ["../depot", "place"], Run(folder="old_depot"), Run(folder="new depot"), "status",
        {"kind": "directory"}, "the working folder", ("a space",)),
    "c_failed_call": Case(
        ["./depot", "stock"], Run(files={"stock.txt": ""}), Run(), "status",
        {"kind": "syscall", "path": "stock.txt", "error": "ENOENT"}, r".*stock\.txt",
        ("the list",)),
    "c_clock": Case(
        ["./depot", "stamp"], Run(), Run(), "output", {"kind": "clock"}, "the clock",
        ("the stamp",)),
    "c_random": Case(
        ["./depot", "draw"], Run(), Run(seed=2), "output", {"kind": "random"},
        r"(?s:random bytes.*--seed)", ("the ticket",)),
    "c_changed_code": Case(
        ["./depot", "price", "12"], Run(), Run(edit=("* 7", "* 9")), "output",
        {"kind": "code", "fn": "price", "src": "the price"}, "the code that changed at depot.c",
        ("the price", "the bill")),
    "c_hang": Case(
        ["./depot", "await"], config(), config(day=2, vans=0, hangs=True), "hang",
        {"kind": "file", "line": 2, "b": "vans = 0"}, r"depot\.conf:2", ("no van",)),
    "c_work": Case(
        ["./depot", "plan"], config(), config(day=2, cache=0), "work",
        {"kind": "file", "line": 4, "b": "cache = 0"}, r"depot\.conf:4"),
    "python_variable": Case(
        [*PYTHON, "quote"], Run(env={"DEPOT_ZONE": "south"}),
        Run(env={"DEPOT_ZONE": "South"}, seed=2), "exception",
        {"kind": "env", "name": "DEPOT_ZONE", "a": "south", "b": "South"},
        "the environment variable DEPOT_ZONE", ("the zone", "a known zone", "a free ride")),
    "python_other_calls_alone": Case(
        [*PYTHON, "sort"], Run(env={"DEPOT_ORDER": "up"}), Run(env={"DEPOT_ORDER": "down"}), None,
        {"kind": "env", "name": "DEPOT_ORDER"}, "the environment variable DEPOT_ORDER",
        ("the order",)),
    "python_absent_variable": Case(
        [*PYTHON, "token"], Run(env={"DEPOT_TOKEN": "abc"}), Run(), "exception",
        {"kind": "env", "name": "DEPOT_TOKEN", "b": None}, "the environment variable DEPOT_TOKEN",
        ("the token",)),
    "python_line_of_a_file": Case(
        [*PYTHON, "weigh"], parcels("750"), parcels("7.5"), "exception",
        {"kind": "file", "path": "parcels.csv", "line": 3, "a": "rug,750", "b": "rug,7.5"},
        r"parcels\.csv:3", ("a weight",)),
    "python_argument": Case(
        [*PYTHON, "price"], Run(("120",)), Run(("210",)), "output",
        {"kind": "argument", "a": "120", "b": "210"}, "argument 5", ("the price", "the bill")),
    "python_random": Case(
        [*PYTHON, "draw"], Run(), Run(seed=2), "output", {"kind": "random"}, "random bytes",
        ("the ticket",)),
    "python_changed_code": Case(
        [*PYTHON, "price", "120"], Run(), Run(edit=("* 7", "* 9")), "output",
        {"kind": "code", "fn": "price", "src": "the price"}, "the code that changed at depot.py",
        ("the price", "the bill")),
}


def source_of(case: Case) -> Path:
    return SOURCES / ("depot.py" if "depot.py" in case.command else "depot.c")


def place_of(source: Path, comment: str) -> str:
    [number] = [number for number, line in enumerate(source.read_text().splitlines(), 1)
                if line.endswith((f"/* {comment} */", f"# {comment}"))]
    return f"{source.name}:{number}"


class Pairs(support.TestCase):
    def install(self, case: Case, run: Run) -> None:
        source = source_of(case)
        copy = self.write(source.name, source.read_text().replace(*run.edit))
        if source.suffix == ".c":
            self.compile(copy, *case.flags)

    def record_run(self, case: Case, run: Run, trace: str, secret: str) -> None:
        (self.folder / run.folder).mkdir(exist_ok=True)
        files = [self.write(name, text) for name, text in run.files.items()]
        argv = [support.CALLTRACE, "record", "-o", self.folder / trace, "--seed", str(run.seed),
                "--", *case.command, *run.words]
        with subprocess.Popen(argv, cwd=self.folder / run.folder, stdin=subprocess.DEVNULL,
                              env={**os.environ, **run.env, NOISE: secret},
                              stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as recorder:
            assert recorder.stdout
            if run.hangs:
                recorder.stdout.readline()
                recorder.send_signal(signal.SIGTERM)
            recorder.stdout.read()
        for file in files:
            file.unlink()

    def record_pair(self, case: Case) -> None:
        self.install(case, case.good)
        self.record_run(case, case.good, "good.dir", SECRETS[0])
        if case.bad.edit != case.good.edit:
            self.install(case, case.bad)
        self.record_run(case, case.bad, "bad.dir", SECRETS[1])

    def diff(self, *words: support.Word) -> tuple[Json, str]:
        """Both forms of the report, with the checks that hold for any pair."""
        found = self.calltrace_json("diff", "--json", *words, status=None)
        text = self.calltrace("diff", *words, status=0 if found["same"] else 1).stdout.decode()
        self.assertLessEqual({"same", "differences", "inputs", "hidden"}, set(found))
        self.assertLessEqual(len(text.splitlines()), LINES, text)
        self.assertLessEqual(max(map(len, text.splitlines())), COLUMNS, text)
        self.assertNotIn("hunter2", f"{found}{text}")
        return found, text

    def assert_cause(self, found: Json, wanted: Json) -> None:
        """Paths are compared without their folders."""
        cause = {key: os.path.basename(value) if key in ("path", "src") else value
                 for key, value in found["causes"][0].items()}
        self.assertEqual({key: cause.get(key, "missing") for key in wanted}, wanted, cause)


class Causes(Pairs):
    def check(self, case: Case) -> None:
        self.record_pair(case)
        found, text = self.diff("good.dir", "bad.dir")
        place = functools.partial(place_of, source_of(case))
        wanted = dict(case.cause, evidence="traced")
        if "src" in wanted:
            wanted["src"] = place(wanted["src"])
        self.assertEqual(found["symptom"] and found["symptom"]["kind"], case.symptom, text)
        self.assertTrue(found["causes"], text)
        self.assert_cause(found, wanted)
        self.assertIn(NOISE, found["unrelated"])
        self.assertRegex(text, f"\nCause: {case.title}")

        places = list(map(place, case.steps))
        passed = iter(os.path.basename(step.get("src", "")) for step in reversed(found["steps"]))
        self.assertTrue(all(each in passed for each in places), f"{places} in order in\n{text}")
        top = "\n".join(text.splitlines()[:TOP_LINES])
        self.assertRegex(top, "(?s)\nCause: .*" + ".*".join(rf"{re.escape(p)}\b" for p in places))


for name, each in CASES.items():
    setattr(Causes, f"test_{name}", functools.partialmethod(Causes.check, each))


class Report(Pairs):
    def test_steps_have_the_values_of_both_runs(self) -> None:
        self.record_pair(CASES["c_argument"])
        found, text = self.diff("good.dir", "bad.dir")
        self.assertTrue(found["same"])
        self.assertIn(("price", "total", "84", "147"),
                      [(step["fn"], step.get("name"), step["a"], step["b"])
                       for step in found["steps"]])
        self.assertRegex(text, r"- A:  total 84\n\+ B:  total 147\n")
        self.assertRegex(text, r"price +depot\.c:\d+ +printf.* 84 +147\n")

    def test_the_advice_names_a_moment_of_the_bad_run(self) -> None:
        self.record_pair(CASES["c_line_of_a_file"])
        [(moment, trace)] = re.findall(r"calltrace debug --at (\S+) (\S+)",
                                       self.diff("good.dir", "bad.dir")[1])
        self.assertEqual(trace, "bad.dir")
        self.assertIn(place_of(SOURCES / "depot.c", "too heavy"),
                      self.calltrace("stack", "--at", moment, trace).stdout.decode())

    def test_many_long_inputs_fit_the_screen(self) -> None:
        good, bad = (Run(("filler" * 50, count), {f"SPARE_{'X' * 70}{n}": count for n in range(99)})
                     for count in ("0" * 300 + "12", "0" * 300 + "21"))
        self.record_pair(Case(["./depot", "price"], good, bad, "output", {}, ""))
        found, text = self.diff("good.dir", "bad.dir")
        self.assertLessEqual(set(good.env), set(found["unrelated"]))
        self.assertRegex(text, r"Cause: argument 3 .*\n- A:  .*012\n\+ B:  .*021\n")
        self.assertRegex(text, r"and \d+ more\.")

    def test_equal_runs_have_no_symptom_and_no_cause(self) -> None:
        self.record_pair(Case(["./depot", "load"], config(), config(day=2), None, {}, ""))
        found, text = self.diff("good.dir", "bad.dir")
        self.assertEqual([found[key] for key in ("same", "symptom", "causes", "steps")],
                         [True, None, [], []])
        self.assertLessEqual({NOISE, "depot.conf:1"}, set(found["unrelated"]))
        self.assertRegex(text, rf"No difference in \d+ calls\.\n.*no effect: .*{NOISE}")

    def test_tree_files_lead_to_the_whole_report_and_quick_stops_at_the_calls(self) -> None:
        self.record_pair(CASES["c_line_of_a_file"])
        for run in "good", "bad":
            self.write(f"trees/{run}.json", self.calltrace("tree", f"{run}.dir").stdout)
        whole = self.diff("good.dir", "bad.dir")[0]
        found, text = self.diff("trees/good.json", "trees/bad.json")
        self.assert_cause(found, LIMIT)
        self.assertEqual(found["steps"], whole["steps"])
        self.assertRegex(text, r"(?s)Cause: depot\.conf:3.*debug --at \S+ \S*bad\.dir")

        found, text = self.diff("--quick", "good.dir", "bad.dir")
        self.assertFalse({"symptom", "causes", "steps", "unrelated"} & set(found))
        self.assertEqual(found["differences"], whole["differences"])
        self.assertNotIn("ause", text)

    def test_traces_of_format_1(self) -> None:
        fixtures = support.ROOT / "tests/fixtures/format-1"
        found, text = self.diff(fixtures / "trace", fixtures / "other-input")
        self.assertEqual([found["symptom"][key] for key in ("kind", "a", "b")],
                         ["output", "ok", "no"])
        self.assert_cause(found, {"kind": "file", "path": "<stdin>", "line": 1, "a": "ok",
                                  "b": "no", "evidence": "traced"})
        self.assertIn("Cause: <stdin>:1\n- A:  ok\n+ B:  no\n", text)
