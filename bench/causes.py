"""Measures a diff of two long runs, against `stats` of both."""
from __future__ import annotations

import shutil
from dataclasses import dataclass

from .pairs import compare
from .questions import SUBJECTS, Subject
from .report import BYTES_PER_MB, Report, format_bytes, format_comparison, format_seconds
from .runner import Command, Failure, Runner
from .workloads import PROGRAMS

# The subjects' rounds: about a second of each. A rate of 70 makes a run fail at its very end.
ROUNDS = {"C": "150000000", "Python": "3500000"}
GOOD_RATE, BAD_RATE = "7", "70"
CAUSE = b"Cause: argument"
MEMORY_TARGET = 1024 * BYTES_PER_MB


@dataclass(frozen=True)
class Diff:
    title: str
    flags: list[str]
    other: str  # the trace that is compared with good.dir
    status: int
    shows: bytes
    target: float
    ample_seconds: float = 0  # a time that meets the target whatever the ratio


DIFFS = [
    Diff("The whole report", [], "bad.dir", 1, CAUSE, 8, ample_seconds=2),
    Diff("`--quick`", ["--quick"], "bad.dir", 1, b"difference", 2),
    Diff("Equal runs", [], "again.dir", 0, b"No difference", 2),
]


def measure_causes(runner: Runner, report: Report, pairs: int) -> None:
    shutil.copytree(PROGRAMS, runner.folder, dirs_exist_ok=True)
    for subject in SUBJECTS:
        with report.attempt(report.causes, "The run", subject.title):
            runner.run(Command(["gcc", "-O1", "-g", "ledger.c", "-o", "ledger"]))
            start = [*subject.argv[:-2], ROUNDS[subject.title]]
            native, own_peak = runner.run_with_peak(Command([*start, GOOD_RATE]))
            report.causes.put("The run", subject.title, format_seconds(native.seconds))
            _record(runner, "good.dir", [*start, GOOD_RATE], 0)
            _record(runner, "again.dir", [*start, GOOD_RATE], 0)
            _record(runner, "bad.dir", [*start, BAD_RATE], 1)
            for diff in DIFFS:
                _measure(runner, report, subject, diff, pairs, own_peak)


def _record(runner: Runner, trace: str, argv: list[str], status: int) -> None:
    runner.run(Command([runner.calltrace, "record", "-o", trace, *argv], status, creates=trace))


def _measure(runner: Runner, report: Report, subject: Subject, diff: Diff, pairs: int,
             own_peak: int) -> None:
    row = f"{diff.title}, against `stats` of both"
    with report.attempt(report.causes, row, subject.title):
        argv = [runner.calltrace, "diff", *diff.flags, "good.dir", diff.other]
        first, peak = runner.run_with_peak(Command(argv, diff.status))
        if diff.shows not in first.output:
            raise Failure("wrong output", f"the report lacks {diff.shows.decode()!r}")
        baseline = Command(["sh", "-c", '"$0" stats good.dir && "$0" stats "$1"',
                            runner.calltrace, diff.other])
        comparison = compare(runner, Command(argv, diff.status, first.digest), baseline, pairs)
        report.put_judged(
            report.causes, row, subject.title,
            f"{format_comparison(comparison)}, {format_seconds(comparison.seconds)}",
            is_met=comparison.ratio <= diff.target or comparison.seconds <= diff.ample_seconds,
            target=f"{diff.target:g}×")
        report.put_judged(report.causes, f"{diff.title}, peak memory", subject.title,
                          format_bytes(peak), is_met=peak - own_peak <= MEMORY_TARGET,
                          target=f"{format_bytes(MEMORY_TARGET)} beyond the program's own")
