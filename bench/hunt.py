"""Measures how many runs a race takes to show, natively and under `hunt`, and what chaos costs."""
from __future__ import annotations

import re
import shutil
from dataclasses import dataclass, replace
from statistics import median, median_high

from .pairs import Comparison
from .report import Report, format_comparison
from .runner import Command, Failure, Runner
from .workloads import PROGRAMS, WORKLOADS, prepare

HUNTS = 10
HUNT_RUNS = 200
HUNTS_TARGET = 9
NATIVE_RUNS = 1000
NATIVE_HANG_SECONDS = 2
CHAOS_TARGET = 3
SCHEDULES_PER_PAIR = 8  # their strengths differ, so one alone says little
SINGLE_THREADED = ("gzip", "python")
CAUSE = b"Cause: the order of threads"
NATIVE, HUNTED, FOUND = "Native runs to a failure", "Runs under `hunt`", "Hunts that found it"
EXPLAINED, COST = "Reports that name the race", "`--chaos` against `record`"


@dataclass(frozen=True)
class Race:
    title: str
    source: str
    flags: tuple[str, ...] = ()  # for `hunt` and `record`


RACES = [
    Race("Lost update", "lost_update.c"),
    Race("Check, then act", "check_then_act.c"),
    Race("Early publication", "early_publication.c"),
    Race("Lock order", "lock_order.c", ("--timeout", "500ms")),
    Race("Python's threads", "word_count.py"),
]


def measure_hunts(runner: Runner, report: Report, pairs: int) -> None:
    shutil.copytree(PROGRAMS / "races", runner.folder, dirs_exist_ok=True)
    for race in RACES:
        with report.attempt(report.hunts, race.title, HUNTED):
            argv = _build(runner, race)
            report.hunts.put(race.title, NATIVE, _native_runs(runner, argv))
            _measure_hunts(runner, report, race, argv)
            _measure_cost(runner, report, race.title, [*race.flags, *argv], pairs)
    for workload in WORKLOADS:
        if workload.name in SINGLE_THREADED:
            title = f"{workload.title}, with one thread"
            with report.attempt(report.hunts, title, COST):
                _measure_cost(runner, report, title, list(prepare(runner, workload)[0].argv), pairs)


def _build(runner: Runner, race: Race) -> list[str]:
    if race.source.endswith(".py"):
        return ["python3", race.source]
    program = "./" + race.source.removesuffix(".c")
    runner.run(Command(["gcc", "-O2", "-g", "-pthread", race.source, "-o", program]))
    return [program]


def _native_runs(runner: Runner, argv: list[str]) -> str:
    impatient = replace(runner, time_limit=NATIVE_HANG_SECONDS)
    for run in range(1, NATIVE_RUNS + 1):
        try:
            impatient.run(Command(argv))
        except Failure:
            return str(run)
    return f"over {NATIVE_RUNS}"


def _measure_hunts(runner: Runner, report: Report, race: Race, argv: list[str]) -> None:
    runs, found, explained = [], 0, 0
    # Fill the cache first, since translating counts against a timeout.
    runner.run(Command([runner.calltrace, "record", "--chaos", "--timeout", "5s", *argv], None))
    for _ in range(HUNTS):
        result = runner.run(Command([runner.calltrace, "hunt", "--runs", str(HUNT_RUNS),
                                     *race.flags, *argv], None))
        if result.status not in (0, 1):
            raise Failure("failed", result.errors.decode(errors="replace").strip())
        failed = re.search(rb"run (\d+) failed", result.errors)
        runs.append(int(failed[1]) if failed else HUNT_RUNS + 1)
        found += result.status == 0
        explained += CAUSE in result.output
    middle = median_high(runs)
    report.hunts.put(race.title, HUNTED, f"over {HUNT_RUNS}" if middle > HUNT_RUNS else str(middle))
    report.put_judged(report.hunts, race.title, FOUND, f"{found} of {HUNTS}",
                      is_met=found >= HUNTS_TARGET, target=f"{HUNTS_TARGET} of {HUNTS}")
    report.hunts.put(race.title, EXPLAINED, f"{explained} of {found}")


def _passing_seconds(runner: Runner, words: list[str]) -> float:
    """A run that meets the race may end early or hang, so it is made again."""
    for _ in range(HUNT_RUNS):
        result = runner.run(Command([runner.calltrace, "record", "-o", "timed.dir", *words], None,
                                    creates="timed.dir"))
        if result.status == 0:
            return result.seconds
    raise Failure("failed", f"no run of {' '.join(words)} passed")


def _measure_cost(runner: Runner, report: Report, row: str, words: list[str], pairs: int) -> None:
    def seconds(*flags: str) -> float:
        return sum(_passing_seconds(runner, [*flags, *words]) for _ in range(SCHEDULES_PER_PAIR))

    for flags in [], ["--chaos"]:
        _passing_seconds(runner, [*flags, *words])
    times = [(seconds(), seconds("--chaos")) for _ in range(pairs)]
    comparison = Comparison([chaotic / plain for plain, chaotic in times],
                            seconds=median(chaotic for _, chaotic in times),
                            baseline_seconds=median(plain for plain, _ in times))
    report.put_judged(report.hunts, row, COST, format_comparison(comparison),
                      is_met=comparison.ratio <= CHAOS_TARGET, target=f"{CHAOS_TARGET}×")
