"""Measures the commands that answer a question about a long run, against a plain replay of it."""
from __future__ import annotations

import shlex
import shutil
from dataclasses import dataclass

from .pairs import compare
from .report import Report, format_comparison, format_seconds
from .runner import Command, Runner
from .workloads import PROGRAMS


@dataclass(frozen=True)
class Subject:
    title: str
    source: str
    argv: list[str]
    late_line: str  # the text of a line that runs once, at the end

    def location(self) -> str:
        lines = (PROGRAMS / self.source).read_text().splitlines()
        number = next(at for at, line in enumerate(lines, 1) if self.late_line in line)
        return f"{self.source}:{number}"


@dataclass(frozen=True)
class Question:
    words: str  # LINE stands for the subject's late line
    baseline: str
    target: float


SUBJECTS = [
    Subject("C", "ledger.c", ["./ledger", "400000000", "7"], "fee = rate * 3"),
    Subject("Python", "ledger.py", ["python3", "ledger.py", "10000000", "7"], "fee = rate * 3"),
]
QUESTIONS = {
    "source": [
        Question("tree --lines --values --root settle", "stats", 1.5),
        Question("stack --values --at settle", "stats", 1.5),
        Question("stack --values --at LINE", "stats", 1.5),
        Question("stack --values --at post#-1", "stats", 1.5),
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


def _measure(runner: Runner, report: Report, subject: Subject, question: Question,
             pairs: int) -> None:
    row = f"`{question.words}`, against `{question.baseline}`"
    with report.attempt(report.questions, row, subject.title):
        argv = [runner.calltrace, *shlex.split(question.words.replace("LINE", subject.location()))]
        command = Command(argv, digest=runner.run(Command(argv)).digest)
        baseline = Command([runner.calltrace, *shlex.split(question.baseline)])
        comparison = compare(runner, command, baseline, pairs)
        report.put_judged(report.questions, row, subject.title, format_comparison(comparison),
                          is_met=comparison.ratio <= question.target,
                          target=f"{question.target:g}×")
