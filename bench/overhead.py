"""Measures calltrace on one workload: recording, replay, and the size of the trace."""
from __future__ import annotations

import json
from dataclasses import dataclass, replace

from .pairs import compare
from .report import Report, Table, format_bytes, format_comparison, format_count, format_seconds
from .runner import Command, Runner, folder_bytes
from .workloads import Workload

TRACE = "trace.dir"


@dataclass(frozen=True)
class Overhead:
    runner: Runner
    report: Report
    workload: Workload
    native: Command
    pairs: int

    def measure(self, tools: list[str]) -> None:
        with self.report.attempt(self.report.traces, self.workload.title, "Calls"):
            self._describe_trace()
            if "record" in tools:
                self._time("`record`", self._record("timed.dir"), self.workload.record_target,
                           self.workload.cold_record_target)
            if "stats" in tools:
                self._time("`stats`", self._reader("stats"), self.workload.stats_target)
            if "parallel" in tools and self.workload.has_processes:
                self._time_parallel("replay")
                self._time_parallel("stats")

    def measure_warm(self, table: Table, tools: list[str]) -> None:
        """Only the warm times, for programs that take long."""
        workload = self.workload
        with self.report.attempt(table, workload.title, "`record`"):
            self.runner.run(self._record(TRACE))
            if "record" in tools:
                self._judge(table, "`record`", self._record("timed.dir"), workload.record_target)
            if "stats" in tools:
                with self.report.attempt(table, workload.title, "`stats`"):
                    self._judge(table, "`stats`", self._reader("stats"), workload.stats_target)

    def _record(self, trace: str) -> Command:
        argv = [self.runner.calltrace, "record", "-o", trace, "--", *self.native.argv]
        return replace(self.native, argv=argv, creates=trace)

    def _reader(self, name: str) -> Command:
        """Runs a command on the trace, which warms the cache, and binds it to that output."""
        argv = [self.runner.calltrace, name, TRACE]
        return Command(argv, digest=self.runner.run(Command(argv)).digest)

    def _describe_trace(self) -> None:
        runner = self.runner
        runner.run(self._record(TRACE))
        runner.run(replace(self.native, argv=[runner.calltrace, "replay", TRACE]))
        stats = runner.run(Command([runner.calltrace, "stats", "--json", TRACE]))
        row, table = self.workload.title, self.report.traces
        table.put(row, "Calls", format_count(json.loads(stats.output)["calls"]))
        for column, part in ("Streams", "streams"), ("Mapped files", "files"):
            table.put(row, column, format_bytes(folder_bytes(runner.folder / TRACE / part)))

    def _time(self, title: str, command: Command, target: float,
              cold_target: float | None = None) -> None:
        report, row, table = self.report, self.workload.title, self.report.times
        for column, run, goal in ((f"{title} warm", command, target),
                                  (f"{title} cold", replace(command, is_cold=True), cold_target)):
            with report.attempt(table, row, column):
                self._judge(table, column, run, goal)

    def _judge(self, table: Table, column: str, command: Command, target: float | None) -> None:
        row = self.workload.title
        comparison = compare(self.runner, command, self.native, self.pairs)
        if target is None:
            table.put(row, column, format_comparison(comparison))
            return
        self.report.put_judged(table, row, column, format_comparison(comparison),
                               is_met=comparison.ratio <= target, target=f"{target:g}×")
        table.put(row, f"{column} target", f"{target:g}×")

    def _time_parallel(self, name: str) -> None:
        row, table = f"`{name}` of {self.workload.title}", self.report.parallel
        with self.report.attempt(table, row, "Ratio"):
            parallel = self._reader(name)
            serial = replace(parallel, argv=[self.runner.calltrace, name, "--jobs", "1", TRACE])
            comparison = compare(self.runner, parallel, serial, self.pairs)
            table.put(row, "Default", format_seconds(comparison.seconds))
            table.put(row, "`--jobs 1`", format_seconds(comparison.baseline_seconds))
            table.put(row, "Ratio", format_comparison(comparison))
