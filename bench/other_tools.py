"""Runs other tracers on a workload, once each, because they can take a hundred times as long."""
from __future__ import annotations

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Callable

from .report import Report, format_bytes, format_count, format_ratio
from .runner import Command, Failure, Runner, folder_bytes

OUTPUT = "tool-output"
UFTRACE_BYTES_PER_CALL = 32  # a record for the entry and one for the exit


def count_uftrace_calls(folder: Path) -> int:
    # Each thread has a file of records, named by its id.
    return folder_bytes(folder, "[0-9]*.dat") // UFTRACE_BYTES_PER_CALL


@dataclass(frozen=True)
class Tool:
    name: str
    title: str
    prefix: list[str]
    count_calls: Callable[[Path], int] | None = None


UFTRACE = ["uftrace", "record", "--no-event", "-d", f"{OUTPUT}/data"]
OTHER_TOOLS = [
    # The path is absolute, since a child may run in another folder.
    Tool("callgrind", "callgrind",
         ["valgrind", "-q", "--tool=callgrind", "--trace-children=yes",
          f"--callgrind-out-file=%q{{TMPDIR}}/{OUTPUT}/%p"]),
    Tool("uftrace", "`uftrace --force`", [*UFTRACE, "--force"], count_uftrace_calls),
    Tool("uftrace", "`uftrace -P .`", [*UFTRACE, "-P", "."], count_uftrace_calls),
    Tool("strace", "`strace -f`", ["strace", "-f", "-o", f"{OUTPUT}/log"]),
]


def _describe_output(tool: Tool, folder: Path) -> str:
    size = folder_bytes(folder)
    if not size:
        raise Failure("failed", f"{tool.name} wrote nothing")
    if not tool.count_calls:
        return format_bytes(size)
    calls = tool.count_calls(folder)
    if not calls:
        raise Failure("no calls", f"{tool.name} ran the program, but traced nothing")
    return f"{format_bytes(size)}, {format_count(calls)} calls"


def measure_tool(runner: Runner, report: Report, tool: Tool, row: str, native: Command,
                 native_seconds: float) -> None:
    (runner.folder / OUTPUT).mkdir()
    report.other_sizes.put(row, tool.title, "")
    with report.attempt(report.other_times, row, tool.title, is_own=False):
        result = runner.run(replace(native, argv=[*tool.prefix, *native.argv]))
        report.other_sizes.put(row, tool.title, _describe_output(tool, runner.folder / OUTPUT))
        report.other_times.put(row, tool.title, format_ratio(result.seconds / native_seconds))
    runner.remove(OUTPUT)
