"""Formats figures as Markdown tables, and keeps the misses and failures to list after them."""
from __future__ import annotations

import contextlib
import os
import platform
import re
import sys
from dataclasses import dataclass, field
from pathlib import Path
from typing import Iterator

from .pairs import Comparison
from .runner import Failure

BYTES_PER_MB = 1 << 20


def _scaled(value: float, step: int, units: list[str]) -> str:
    for unit in units:
        if value < 999.5 or unit == units[-1]:
            break
        value /= step
    return f"{value:.3g} {unit}".strip()


def format_bytes(size: int) -> str:
    return _scaled(size, 1024, ["B", "KB", "MB", "GB", "TB"])


def format_count(count: int) -> str:
    return _scaled(count, 1000, ["", "k", "M", "G"])


def format_seconds(seconds: float) -> str:
    return _scaled(seconds * 1000, 1000, ["ms", "s"])


def format_ratio(ratio: float) -> str:
    return f"{ratio:.{2 if ratio < 10 else 1 if ratio < 100 else 0}f}×"


def format_comparison(comparison: Comparison) -> str:
    ratios = comparison.ratios
    spread = f" ({min(ratios):.2f}–{max(ratios):.2f})" if len(ratios) > 1 else ""
    return format_ratio(comparison.ratio) + spread


def describe_machine() -> str:
    model = re.search(r"^model name\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    return (f"{model[1] if model else 'Unknown processor'}, "
            f"{len(os.sched_getaffinity(0))} cores, Linux {platform.release()}")


@dataclass
class Table:
    """Rows and columns appear in the order in which they are first filled."""
    corner: str
    rows: dict[str, dict[str, str]] = field(default_factory=dict)

    def put(self, row: str, column: str, text: str) -> None:
        self.rows.setdefault(row, {})[column] = text

    def markdown(self) -> str:
        # The fullest row gives the order, as one that failed may lack some columns.
        fullest_first = sorted(self.rows.values(), key=len, reverse=True)
        columns = list(dict.fromkeys(column for cells in fullest_first for column in cells))
        lines = [[self.corner, *columns], ["---", *["--:"] * len(columns)]]
        lines += [[row, *(cells.get(column, "") for column in columns)]
                  for row, cells in self.rows.items()]
        return "\n".join(f"| {' | '.join(line)} |" for line in lines)


class Report:
    def __init__(self) -> None:
        self.times = Table("Time against native")
        self.traces = Table("Trace")
        self.cliffs = Table("Hard cases against native")
        self.growth = Table("Growth at ten times the size")
        self.other_times = Table("Other tools against native")
        self.other_sizes = Table("Other tools' output")
        self.parallel = Table("Parallel replay")
        self.trees = Table("Large trees")
        self.questions = Table("Questions")
        self.causes = Table("`diff` of two traces")
        self.hunts = Table("Races")
        self.misses: list[str] = []
        self.failures: list[str] = []
        self.is_whole = True  # no measurement of calltrace itself has failed

    def put_judged(self, table: Table, row: str, column: str, text: str, *, is_met: bool,
                   target: str) -> None:
        table.put(row, column, text if is_met else f"**{text} miss**")
        if not is_met:
            self.misses.append(f"{row}, {column}: {text}, for a target of {target}")

    @contextlib.contextmanager
    def attempt(self, table: Table, row: str, column: str, is_own: bool = True) -> Iterator[None]:
        """Shows progress. A Failure inside ends the block, and takes the figure's place."""
        print(f"bench: {row}, {column}".replace("`", ""), file=sys.stderr)
        try:
            yield
        except Failure as failure:
            table.put(row, column, failure.label)
            self.failures.append(f"{row}, {column}: {failure}")
            self.is_whole &= not is_own

    def markdown(self) -> str:
        tables = (self.times, self.traces, self.cliffs, self.growth, self.other_times,
                  self.other_sizes, self.parallel, self.trees, self.questions, self.causes,
                  self.hunts)
        parts = [table.markdown() for table in tables if table.rows]
        for title, items in ("Missed targets:", self.misses), ("Not measured:", self.failures):
            if items:
                parts += [title, "\n".join(f"- {item}" for item in items)]
        return "\n\n".join(parts)
