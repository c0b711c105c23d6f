"""The command line of the benchmarks: picks what to measure, and prints the report."""
from __future__ import annotations

import argparse
import contextlib
import os
import sys
import tempfile
from pathlib import Path
from typing import Iterator

from .causes import measure_causes
from .cliffs import CLIFFS, measure_cliff
from .growth import GROWTH, Growth
from .hunt import measure_hunts
from .other_tools import OTHER_TOOLS, measure_tool
from .overhead import Overhead
from .questions import QUESTIONS, measure_questions
from .report import Report, describe_machine, format_seconds
from .runner import Runner
from .trees import Trees
from .workloads import WORKLOADS, Workload, prepare

GROUPS = {"common": [workload.name for workload in WORKLOADS],
          "cliffs": [workload.name for workload in CLIFFS], "growth": GROWTH}
NAMES = [*(name for group, members in GROUPS.items() for name in (group, *members)),
         "tree", "diff", *QUESTIONS, "causes", "hunt"]
OWN_TOOLS = ["record", "stats", "parallel"]
TOOLS = [*OWN_TOOLS, *dict.fromkeys(tool.name for tool in OTHER_TOOLS)]
INTERRUPTED = 130


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="python3 -m bench", description="Measures calltrace, and prints Markdown tables.",
        epilog="Exits with 1 if a measurement of calltrace failed. A missed target is only marked.")
    parser.add_argument("names", nargs="*", metavar="WORKLOAD", default=NAMES,
                        help=f"any of {', '.join(NAMES)} (default: all)")
    parser.add_argument("--tools", type=lambda text: text.split(","), default=TOOLS, metavar="A,B",
                        help=f"any of {', '.join(TOOLS)} (default: all)")
    parser.add_argument("--pairs", type=int, default=5, metavar="N",
                        help="pairs of runs for each ratio (default: %(default)s)")
    parser.add_argument("--time-limit", type=int, default=60, metavar="SECONDS",
                        help="for any one command (default: %(default)s)")
    parser.add_argument("--calltrace", default="build/calltrace", metavar="PATH",
                        type=os.path.abspath, help="the program to measure (default: %(default)s)")
    options = parser.parse_intermixed_args()
    for kind, chosen, known in ("workload", options.names, NAMES), ("tool", options.tools, TOOLS):
        for name in chosen:
            if name not in known:
                parser.error(f"unknown {kind} '{name}'; choose from: {', '.join(known)}")
    if min(options.pairs, options.time_limit) < 1:
        parser.error("--pairs and --time-limit need a number from 1 up")
    if not os.path.isfile(options.calltrace) or not os.access(options.calltrace, os.X_OK):
        parser.error(f"{options.calltrace} is not a program; run make first")
    options.names = [member for name in options.names for member in GROUPS.get(name, [name])]
    return options


@contextlib.contextmanager
def scratch_runner(options: argparse.Namespace) -> Iterator[Runner]:
    with tempfile.TemporaryDirectory(prefix="calltrace-bench-") as folder:
        yield Runner(Path(folder), options.calltrace, options.time_limit)


def measure_workload(workload: Workload, options: argparse.Namespace, report: Report) -> None:
    row = workload.title
    with scratch_runner(options) as runner, report.attempt(report.times, row, "Native"):
        native, seconds = prepare(runner, workload)
        report.times.put(row, "Native", format_seconds(seconds))
        if set(options.tools) & set(OWN_TOOLS):
            Overhead(runner, report, workload, native, options.pairs).measure(options.tools)
        for tool in OTHER_TOOLS:
            if tool.name in options.tools:
                measure_tool(runner, report, tool, row, native, seconds)


def measure(options: argparse.Namespace, report: Report) -> None:
    for workload in WORKLOADS:
        if workload.name in options.names:
            measure_workload(workload, options, report)
    for workload in CLIFFS:
        if workload.name in options.names:
            with scratch_runner(options) as runner:
                measure_cliff(runner, report, workload, options.tools, options.pairs)
    with scratch_runner(options) as runner:
        Growth(runner, report, options.pairs).measure(options.names, options.tools)
    with scratch_runner(options) as runner:
        trees = Trees(runner, report, options.pairs)
        if "tree" in options.names:
            trees.measure_tree()
        if "diff" in options.names:
            trees.measure_diff()
    groups = [name for name in QUESTIONS if name in options.names]
    if groups:
        with scratch_runner(options) as runner:
            measure_questions(runner, report, groups, options.pairs)
    if "causes" in options.names:
        with scratch_runner(options) as runner:
            measure_causes(runner, report, options.pairs)
    if "hunt" in options.names:
        with scratch_runner(options) as runner:
            measure_hunts(runner, report, options.pairs)


def main() -> int:
    options = parse_options()
    report = Report()
    try:
        measure(options, report)
        status = 0 if report.is_whole else 1
    except KeyboardInterrupt:
        report.failures.append("the rest, as the run was interrupted")
        status = INTERRUPTED
    print(f"{describe_machine()}. Pairs of runs for each ratio: {options.pairs}.\n")
    print(report.markdown())
    return status


if __name__ == "__main__":
    sys.exit(main())
