"""Measures calltrace on one workload: recording, replay, and the size of the trace."""
from __future__ import annotations

import json
from dataclasses import dataclass, replace

from .pairs import compare
from .report import Report, format_bytes, format_comparison, format_count, format_seconds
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
                self._time("`record`", self._record("timed.dir"), self.workload.record_target)
            if "stats" in tools:
                self._time("`stats`", self._reader("stats"), self.workload.stats_target)
            if "parallel" in tools and self.workload.has_processes:
                self._time_parallel("replay")
                self._time_parallel("stats")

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

    def _time(self, title: str, command: Command, target: float) -> None:
        report, row, table = self.report, self.workload.title, self.report.times
        with report.attempt(table, row, f"{title} warm"):
            warm = compare(self.runner, command, self.native, self.pairs)
            report.put_judged(table, row, f"{title} warm", format_comparison(warm),
                              is_met=warm.ratio <= target, target=f"{target:g}×")
        table.put(row, f"{title} target", f"{target:g}×")
        with report.attempt(table, row, f"{title} cold"):
            cold = compare(self.runner, replace(command, is_cold=True), self.native, self.pairs)
            table.put(row, f"{title} cold", format_comparison(cold))

    def _time_parallel(self, name: str) -> None:
        row, table = f"`{name}` of {self.workload.title}", self.report.parallel
        with self.report.attempt(table, row, "Ratio"):
            parallel = self._reader(name)
            serial = replace(parallel, argv=[self.runner.calltrace, name, "--jobs", "1", TRACE])
            comparison = compare(self.runner, parallel, serial, self.pairs)
            table.put(row, "Default", format_seconds(comparison.seconds))
            table.put(row, "`--jobs 1`", format_seconds(comparison.baseline_seconds))
            table.put(row, "Ratio", format_comparison(comparison))
