"""Measures writing and comparing large trees, against the cost of merely moving their bytes."""
from __future__ import annotations

import os
from dataclasses import dataclass

from .pairs import Comparison, compare
from .report import BYTES_PER_MB, Report, format_bytes, format_comparison, format_seconds
from .runner import Command, Runner

ROWS = 30_000
SCALE = 10
QUERY = ("select count(*), max(replace(hex(value * value), '3', '-')) "
         "from generate_series(1, {})")
TREE_TARGET = 1
DIFF_TARGET = 2
MEMORY_TARGET = 512 * BYTES_PER_MB
TREES_DIFFER = 1  # the status of diff


@dataclass(frozen=True)
class Trees:
    runner: Runner
    report: Report
    pairs: int

    def measure_tree(self) -> None:
        row = "`tree`, against `stats` and two `cat`s"
        with self.report.attempt(self.report.trees, row, "Ratio"):
            size = self._write_tree("a", ROWS)
            tree = self._shell('"$0" tree a.dir | cat >/dev/null')
            baseline = self._shell('"$0" stats a.dir; cat a.json a.json | cat >/dev/null')
            self.runner.run(baseline)
            self._put_time(row, size, compare(self.runner, tree, baseline, self.pairs), TREE_TARGET)
            self._put_peak(row, self.runner.run_with_peak(tree)[1])
        row = f"`tree`, {SCALE} times the size"
        with self.report.attempt(self.report.trees, row, "Peak memory"):
            self._record("large", ROWS * SCALE)
            result, peak = self.runner.run_with_peak(self._shell('"$0" tree large.dir | wc -c'))
            self.report.trees.put(row, "JSON", format_bytes(int(result.output)))
            self.report.trees.put(row, "Time", format_seconds(result.seconds))
            self._put_peak(row, peak)

    def measure_diff(self) -> None:
        row = "`diff --quick`, against `sha1sum`"
        with self.report.attempt(self.report.trees, row, "Ratio"):
            # One more row, so that the runs part only near their ends.
            size = self._write_tree("a", ROWS) + self._write_tree("b", ROWS + 1)
            argv = [self.runner.calltrace, "diff", "--quick", "a.json", "b.json"]
            first, peak = self.runner.run_with_peak(Command(argv, TREES_DIFFER))
            diff = Command(argv, TREES_DIFFER, first.digest)
            baseline = Command(["sha1sum", "a.json", "b.json"])
            self._put_time(row, size, compare(self.runner, diff, baseline, self.pairs), DIFF_TARGET)
            self._put_peak(row, peak)

    def _shell(self, script: str) -> Command:
        """The script has calltrace as $0, and fails if any part of it does."""
        return Command(["bash", "-e", "-o", "pipefail", "-c", script, self.runner.calltrace])

    def _record(self, name: str, rows: int) -> None:
        argv = ["sqlite3", ":memory:", QUERY.format(rows)]
        digest = self.runner.run(Command(argv)).digest
        self.runner.run(Command([self.runner.calltrace, "record", "-o", f"{name}.dir", "--", *argv],
                                digest=digest, creates=f"{name}.dir"))

    def _write_tree(self, name: str, rows: int) -> int:
        self._record(name, rows)
        self.runner.run(self._shell(f'"$0" tree {name}.dir > {name}.json'))
        with open(self.runner.folder / f"{name}.json", "rb") as file:
            os.fsync(file.fileno())  # or the kernel would write it during the measurement
            return os.fstat(file.fileno()).st_size

    def _put_time(self, row: str, size: int, comparison: Comparison, target: float) -> None:
        table = self.report.trees
        table.put(row, "JSON", format_bytes(size))
        table.put(row, "Time", format_seconds(comparison.seconds))
        self.report.put_judged(table, row, "Ratio", format_comparison(comparison),
                               is_met=comparison.ratio <= target, target=f"{target:g}×")
        table.put(row, "Target", f"{target:g}×")

    def _put_peak(self, row: str, peak: int) -> None:
        self.report.put_judged(self.report.trees, row, "Peak memory", format_bytes(peak),
                               is_met=peak <= MEMORY_TARGET, target=format_bytes(MEMORY_TARGET))
