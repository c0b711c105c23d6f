"""The programs that are measured, their inputs, and calltrace's targets for each kind."""
from __future__ import annotations

import random
import shutil
import string
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from typing import Callable

from .runner import Command, Runner

PROGRAMS = Path(__file__).resolve().parent / "programs"
NATIVE_RUNS = 3
VOCABULARY = 5000
TEXT_LINES = 90_000
WORDS_PER_LINE = 10
LISTED_FOLDERS = 200
FILES_PER_FOLDER = 50
LISTINGS = 5


def write_text(runner: Runner) -> None:
    """Made-up words, some far more common than others, which compress as prose does."""
    chance = random.Random(0)
    words = ["".join(chance.choices(string.ascii_lowercase, k=chance.randint(2, 9)))
             for _ in range(VOCABULARY)]
    weights = [1 / rank for rank in range(1, VOCABULARY + 1)]
    text = chance.choices(words, weights, k=TEXT_LINES * WORDS_PER_LINE)
    lines = (" ".join(text[at:at + WORDS_PER_LINE]) for at in range(0, len(text), WORDS_PER_LINE))
    (runner.folder / "words.txt").write_text("\n".join(lines))


def write_folders(runner: Runner) -> None:
    for number in range(LISTED_FOLDERS):
        folder = runner.folder / "listed" / f"shelf{number % 10}" / f"box{number}"
        folder.mkdir(parents=True)
        for item in range(FILES_PER_FOLDER):
            (folder / f"item-{number * item}-{item}.txt").touch()


def build_fib(runner: Runner) -> None:
    # Higher levels turn much of the recursion into loops.
    runner.run(Command(["gcc", "-O1", "fib.c", "-o", "fib"]))


@dataclass(frozen=True)
class Workload:
    name: str
    title: str
    argv: list[str]
    record_target: float  # warm, as a multiple of the native time
    stats_target: float
    set_up: Callable[[Runner], None] | None = None
    has_processes: bool = False
    cold_record_target: float | None = None


WORKLOADS = [
    Workload("gzip", "gzip", ["gzip", "-c", "words.txt"], 1.25, 1.5, write_text),
    Workload("sqlite", "sqlite3", ["sqlite3", "-bail", ":memory:", ".read orders.sql"], 1.7, 3.5),
    Workload("lua", "Lua", ["lua5.4", "routes.lua"], 1.6, 3.5),
    Workload("python", "CPython", ["python3", "formulas.py"], 1.5, 3.5),
    Workload("fib", "fib", ["./fib", "38"], 1.6, 6, build_fib),
    Workload("ls", "`ls -lR`", ["ls", "-lR", *["listed"] * LISTINGS], 1.7, 1.7, write_folders),
    Workload("startup", "`python3 -c pass`", ["python3", "-c", "pass"], 3, 5, cold_record_target=8),
    Workload("make", "`make -j2`", ["make", "-s", "-B", "-j2", "-C", "project"], 3, 4,
             has_processes=True),
]


def prepare(runner: Runner, workload: Workload) -> tuple[Command, float]:
    """Gives the native command, bound to its output, and its median time."""
    shutil.copytree(PROGRAMS, runner.folder, dirs_exist_ok=True)
    if workload.set_up:
        workload.set_up(runner)
    native = Command(workload.argv, digest=runner.run(Command(workload.argv)).digest)
    return native, median(runner.run(native).seconds for _ in range(NATIVE_RUNS))
