"""Measures how calltrace's costs grow: each job is run at one size, and at ten times that."""
from __future__ import annotations

import shutil
from dataclasses import dataclass, replace
from typing import Callable

from .cliffs import builder
from .pairs import Comparison, compare
from .report import Report, format_bytes, format_comparison, format_ratio, format_seconds
from .runner import Command, Runner, folder_bytes
from .workloads import PROGRAMS

SCALE = 10
LINEAR = 15  # the target for a cost that may grow with the job, with room for noise
CONSTANT = 2  # and for one that should not grow
SYMBOLS_PER_COLD_PART = 100


def _assembled_function(name: str, body: str) -> str:
    return (f".type {name}, @function\n{name}: .cfi_startproc\n{body}\n.cfi_endproc\n"
            f".size {name}, . - {name}\n")


def build_cold_parts(runner: Runner, count: int) -> list[str]:
    """Functions that each jump to a cold part, among many symbols that are never called."""
    names = [f"step{number}" for number in range(count)]
    calls = "".join(f"call {name}\n" for name in names)
    source = [".globl main\n", _assembled_function("main", f"{calls}mov $0, %eax\nret")]
    source += [_assembled_function(name, f"test %eax, %eax\njmp {name}.cold") for name in names]
    source += [_assembled_function(f"{name}.cold", "inc %eax\nret") for name in names]
    source += [f".type idle{number}, @function\nidle{number}: ret\n.size idle{number}, 1\n"
               for number in range(count * SYMBOLS_PER_COLD_PART)]
    (runner.folder / "cold.s").write_text("".join(source))
    runner.run(Command(["gcc", "-Wa,--noexecstack", "cold.s", "-o", f"cold{count}"]))
    return [f"./cold{count}"]


def build_folded(runner: Runner, count: int) -> list[str]:
    """Functions that share their code, as a linker leaves those that are equal."""
    names = [f"same{number}" for number in range(count)]
    calls = "".join(f"call {name}\n" for name in names)
    source = [".globl main\n", _assembled_function("main", f"{calls}mov $0, %eax\nret")]
    source += [f".type {name}, @function\n{name}:\n.size {name}, 1\n" for name in names]
    (runner.folder / "folded.s").write_text("".join([*source, "ret\n"]))
    runner.run(Command(["gcc", "-Wa,--noexecstack", "folded.s", "-o", f"folded{count}"]))
    return [f"./folded{count}"]


def sized_by_argument(name: str, *arguments: str) -> Callable[[Runner, int], list[str]]:
    def build(runner: Runner, size: int) -> list[str]:
        builder(name, "-pthread")(runner)
        return [f"./{name}", *arguments, str(size)]
    return build


@dataclass(frozen=True)
class Job:
    name: str
    title: str  # with a place for the smaller size
    size: int
    build: Callable[[Runner, int], list[str]]  # gives the command for a size
    target: float = LINEAR
    tools: tuple[str, ...] = ("record", "stats")
    is_cold: bool = False
    weighs_trace: bool = False


JOBS = [
    Job("waiters", "{} threads that wake together", 50, sized_by_argument("crowd", "threads")),
    Job("sharers", "{} children that share memory", 20, sized_by_argument("crowd", "children")),
    Job("coldparts", "{} cold parts, with an empty cache", 300, build_cold_parts, tools=("stats",),
        is_cold=True),
    Job("folded", "{} functions folded into one", 1000, build_folded, tools=("stats",)),
    Job("sparse", "a sparse mapping of {} GiB", 2, sized_by_argument("holes"), CONSTANT),
    Job("execs", "a chain of {} `exec`s", 100, sized_by_argument("again"), weighs_trace=True),
]
TIMER = "timer"
GROWTH = [*(job.name for job in JOBS), TIMER]


@dataclass(frozen=True)
class Growth:
    runner: Runner
    report: Report
    pairs: int

    def measure(self, names: list[str], tools: list[str]) -> None:
        shutil.copytree(PROGRAMS, self.runner.folder, dirs_exist_ok=True)
        for job in JOBS:
            if job.name in names:
                self._measure_job(job, [tool for tool in job.tools if tool in tools])
        if TIMER in names and "record" in tools:
            self._measure_timer()

    def _measure_job(self, job: Job, tools: list[str]) -> None:
        subject = job.title.format(job.size)
        with self.report.attempt(self.report.growth, f"`{job.tools[0]}` of {subject}", "Ratio"):
            small = self._record(job.build(self.runner, job.size), "small.dir")
            large = self._record(job.build(self.runner, job.size * SCALE), "large.dir")
            if job.weighs_trace:
                self._weigh(f"The trace of {subject}, less its mapped files", job.target)
            if "record" in tools:
                self._time(f"`record` of {subject}", large, small, job.target)
            if "stats" in tools:
                row = f"`stats` of {subject}"
                with self.report.attempt(self.report.growth, row, "Ratio"):
                    self._time(row, self._stats("large.dir", job.is_cold),
                               self._stats("small.dir", job.is_cold), job.target)

    def _measure_timer(self) -> None:
        row = "`record` under a 50 µs timer, against native"
        with self.report.attempt(self.report.growth, row, "Ratio"):
            builder("sampled")(self.runner)
            record = self._record(["./sampled"], "timer.dir")
            native = Command(["./sampled"], digest=record.digest)
            comparison = compare(self.runner, record, native, self.pairs)
            self._put_seconds(row, comparison)
            self.report.growth.put(row, "Ratio", format_comparison(comparison))

    def _record(self, argv: list[str], trace: str) -> Command:
        """Makes the trace, and gives the command that does so, bound to the native output."""
        record = Command([self.runner.calltrace, "record", "-o", trace, "--", *argv],
                         digest=self.runner.run(Command(argv)).digest, creates=trace)
        self.runner.run(record)
        return record

    def _stats(self, trace: str, is_cold: bool) -> Command:
        stats = Command([self.runner.calltrace, "stats", trace], is_cold=is_cold)
        return replace(stats, digest=self.runner.run(stats).digest)

    def _time(self, row: str, large: Command, small: Command, target: float) -> None:
        comparison = compare(self.runner, large, small, self.pairs)
        self._put_seconds(row, comparison)
        self._judge(row, format_comparison(comparison), comparison.ratio, target)

    def _weigh(self, row: str, target: float) -> None:
        traces = self.runner.folder / "small.dir", self.runner.folder / "large.dir"
        small, large = (folder_bytes(trace) - folder_bytes(trace / "files") for trace in traces)
        self._put_costs(row, format_bytes(small), format_bytes(large))
        self._judge(row, format_ratio(large / small), large / small, target)

    def _put_seconds(self, row: str, comparison: Comparison) -> None:
        self._put_costs(row, format_seconds(comparison.baseline_seconds),
                        format_seconds(comparison.seconds))

    def _put_costs(self, row: str, small: str, large: str) -> None:
        self.report.growth.put(row, "From", small)
        self.report.growth.put(row, "To", large)

    def _judge(self, row: str, text: str, ratio: float, target: float) -> None:
        self.report.put_judged(self.report.growth, row, "Ratio", text, is_met=ratio <= target,
                               target=f"{target:g}×")
        self.report.growth.put(row, "Target", f"{target:g}×")
