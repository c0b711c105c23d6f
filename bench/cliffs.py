"""Measures the kinds of program that are hardest on a recorder, each against its native run."""
from __future__ import annotations

import random
from typing import Callable

from .overhead import Overhead
from .report import BYTES_PER_MB, Report, format_seconds
from .runner import Command, Runner
from .workloads import Workload, prepare

TABLE_MB = 100


def builder(name: str, *flags: str) -> Callable[[Runner], None]:
    """Gives a set-up that compiles one of the programs in cliffs/."""
    def build(runner: Runner) -> None:
        runner.run(Command(["gcc", "-O2", *flags, f"cliffs/{name}.c", "-o", name]))
    return build


def create_database(runner: Runner) -> None:
    runner.run(Command(["bash", "cliffs/database.sh", "create"]))


def write_table(runner: Runner) -> None:
    chance = random.Random(0)
    with open(runner.folder / "table.bin", "wb") as file:
        for _ in range(TABLE_MB):
            file.write(chance.getrandbits(8 * BYTES_PER_MB).to_bytes(BYTES_PER_MB, "little"))


CLIFFS = [
    Workload("openmp", "OpenMP, many short loops", ["./diffuse"], 8, 8,
             builder("diffuse", "-fopenmp")),
    Workload("postgres", "PostgreSQL", ["bash", "cliffs/database.sh"], 8, 8, create_database),
    Workload("pool", f"A Python pool over a {TABLE_MB} MB mapping", ["python3", "cliffs/scan.py"],
             4, 5, write_table),
    Workload("clock", "A loop that reads the clock", ["./stopwatch"], 2.5, 2.5,
             builder("stopwatch")),
    Workload("handover", "Two threads that hand work over", ["./rally"], 2, 2,
             builder("rally", "-pthread")),
    Workload("luajit", "LuaJIT", ["luajit", "cliffs/ranks.lua"], 2.2, 4),
    Workload("javac", "javac", ["javac", "-d", "classes", "cliffs/Shelves.java"], 6, 8),
]


def measure_cliff(runner: Runner, report: Report, workload: Workload, tools: list[str],
                  pairs: int) -> None:
    with report.attempt(report.cliffs, workload.title, "Native"):
        native, seconds = prepare(runner, workload)
        report.cliffs.put(workload.title, "Native", format_seconds(seconds))
        Overhead(runner, report, workload, native, pairs).measure_warm(report.cliffs, tools)
