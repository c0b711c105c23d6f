"""Measures the commands that answer a question about a long run, against a plain replay of it."""
from __future__ import annotations

import re
import shlex
import shutil
from dataclasses import dataclass
from statistics import median

from .pairs import Comparison, compare
from .report import Report, format_comparison, format_seconds
from .runner import Command, Runner
from .workloads import PROGRAMS


@dataclass(frozen=True)
class Subject:
    title: str
    source: str
    argv: list[str]
    late_line: str  # the text of a line that runs once, at the end
    unhit: str  # a native function that is never called
    watched: str  # a native variable that is written only at the start

    def fill(self, words: str) -> str:
        return (words.replace("LINE", self.location()).replace("UNHIT", self.unhit)
                .replace("WATCHED", self.watched))

    def location(self) -> str:
        lines = (PROGRAMS / self.source).read_text().splitlines()
        number = next(at for at, line in enumerate(lines, 1) if self.late_line in line)
        return f"{self.source}:{number}"


@dataclass(frozen=True)
class Question:
    words: str  # LINE, UNHIT and WATCHED stand for the subject's
    baseline: str
    target: float
    timed: str = ""  # a further command for gdb, if only that is to be timed

    def title(self) -> str:
        return f"`{self.timed}` after `{self.words}`" if self.timed else f"`{self.words}`"


SUBJECTS = [
    Subject("C", "ledger.c", ["./ledger", "400000000", "7"], "fee = rate * 3",
            "overdraw", "rate"),
    Subject("Python", "ledger.py", ["python3", "ledger.py", "10000000", "7"], "fee = rate * 3",
            "abort", "*(long*)&environ"),
]
GDB = "-- -batch -nx"
QUESTIONS = {
    "source": [
        Question("tree --lines --values --root settle", "stats", 1.5),
        Question("stack --values --at settle", "stats", 1.5),
        Question("stack --values --at LINE", "stats", 1.5),
        Question("stack --values --at post#-1", "stats", 1.5),
    ],
    "debug": [
        Question(f"debug {GDB} -ex 'set breakpoint pending on' -ex 'break UNHIT' -ex continue",
                 "replay", 1.5),
        Question(f"debug --at end {GDB} -ex 'watch WATCHED'", "replay", 4, "reverse-continue"),
        Question(f"debug --at end {GDB} -ex 'tbreak exit' -ex reverse-continue -ex reverse-finish",
                 "replay", 0.05, "reverse-next"),
    ],
    "why": [Question("why --at LINE --value rate", "stats", 8)],
}


def measure_questions(runner: Runner, report: Report, groups: list[str], pairs: int) -> None:
    shutil.copytree(PROGRAMS, runner.folder, dirs_exist_ok=True)
    for subject in SUBJECTS:
        with report.attempt(report.questions, "The run", subject.title):
            runner.run(Command(["gcc", "-O1", "-g", "ledger.c", "-o", "ledger"]))
            recording = runner.run(Command([runner.calltrace, "record", *subject.argv],
                                           creates="trace.dir"))
            report.questions.put("The run", subject.title, format_seconds(recording.seconds))
            for question in (question for group in groups for question in QUESTIONS[group]):
                _measure(runner, report, subject, question, pairs)


def _compare_in_gdb(runner: Runner, argv: list[str], timed: str, baseline: Command,
                    pairs: int) -> Comparison:
    clock = ["-ex", "shell date +clock=%s.%N"]
    times = []
    for _ in range(pairs):
        output = runner.run(Command([*argv, *clock, "-ex", timed, *clock])).output
        before, after = map(float, re.findall(rb"clock=([\d.]+)", output))
        times.append((runner.run(baseline).seconds, after - before))
    return Comparison([own / base for base, own in times], median(own for _, own in times),
                      median(base for base, _ in times))


def _measure(runner: Runner, report: Report, subject: Subject, question: Question,
             pairs: int) -> None:
    row = f"{question.title()}, against `{question.baseline}`"
    with report.attempt(report.questions, row, subject.title):
        argv = [runner.calltrace, *shlex.split(subject.fill(question.words))]
        baseline = Command([runner.calltrace, *shlex.split(question.baseline)])
        if question.timed:
            comparison = _compare_in_gdb(runner, argv, question.timed, baseline, pairs)
        else:
            command = Command(argv, digest=runner.run(Command(argv)).digest)
            comparison = compare(runner, command, baseline, pairs)
        report.put_judged(report.questions, row, subject.title, format_comparison(comparison),
                          is_met=comparison.ratio <= question.target,
                          target=f"{question.target:g}×")
