#!/usr/bin/env python3
"""Runs the unit tests and the command-line tests, each in its own process with a time limit."""
from __future__ import annotations

import argparse
import contextlib
import enum
import os
import re
import signal
import subprocess
import sys
import tempfile
import unittest
from collections import Counter
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import dataclass
from pathlib import Path
from typing import Callable, Iterator

TESTS = Path(__file__).resolve().parent
ROOT = TESTS.parent
TIME_LIMIT = 120
LONGEST_REPORT = 20000


class Verdict(enum.Enum):
    PASSED = "ok"
    FAILED = "FAIL"
    SKIPPED = "skip"


@dataclass
class Result:
    name: str
    verdict: Verdict
    detail: str = ""


@dataclass
class Job:
    """One process, and the function that turns its name, status and output into results."""
    name: str
    argv: list[str]
    judge: Callable[[str, int, str], list[Result]]
    time_limit: float = TIME_LIMIT


def judge_unit_tests(name: str, status: int, output: str) -> list[Result]:
    """A result for each cmocka case. A crash or a leak fails the program as a whole."""
    verdicts = {"OK": Verdict.PASSED, "FAILED": Verdict.FAILED, "ERROR": Verdict.FAILED,
                "SKIPPED": Verdict.SKIPPED}
    results = []
    for block in re.split(r"\[ RUN      \] ", output)[1:]:
        case = block.partition("\n")[0]
        ending = re.search(rf"\[ *({'|'.join(verdicts)}) *\] {re.escape(case)}$", block, re.M)
        if ending:
            detail = block[len(case):ending.start()].strip()
            results.append(Result(f"{name}.{case}", verdicts[ending[1]], detail))
    failures = sum(result.verdict is Verdict.FAILED for result in results)
    # cmocka exits with the number of cases that failed.
    if status != failures or not results or len(results) != output.count("[ RUN      ]"):
        results.append(Result(name, Verdict.FAILED, f"{output}\nexit status {status}"))
    return results


def judge_python_test(name: str, status: int, output: str) -> list[Result]:
    summary = re.search(r"^Ran (\d+) tests? in .*\n\nOK(.*)$", output, re.M)
    if status != 0 or not summary:
        return [Result(name, Verdict.FAILED, f"{output}\nexit status {status}")]
    if summary[2] or summary[1] == "0":
        reasons = re.findall(r"skipped ['\"](.*)['\"]$", output, re.M)
        return [Result(name, Verdict.SKIPPED, "; ".join(dict.fromkeys(reasons)))]
    return [Result(name, Verdict.PASSED)]


def unit_jobs() -> Iterator[Job]:
    for source in sorted(TESTS.glob("unit/test_*.c")):
        program = ROOT / "build/tests/unit" / source.stem
        yield Job(f"unit.{source.stem}", [str(program)], judge_unit_tests)


def cases_of(suite: unittest.TestSuite) -> Iterator[unittest.TestCase]:
    for member in suite:
        if isinstance(member, unittest.TestSuite):
            yield from cases_of(member)
        else:
            yield member


def python_jobs() -> Iterator[Job]:
    for source in sorted(TESTS.glob("test_*.py")):
        command = [sys.executable, "-m", "unittest", "-v"]
        try:
            cases = list(cases_of(unittest.TestLoader().loadTestsFromModule(
                __import__(source.stem))))
        except Exception:
            cases = []
        if not cases:
            # Running the whole file reports why it has no tests.
            yield Job(source.stem, [*command, source.stem], judge_python_test)
        for case in cases:
            limit = getattr(case, "time_limit", TIME_LIMIT)
            yield Job(case.id(), [*command, case.id()], judge_python_test, limit)


class Runner:
    """Runs jobs from any thread, each in a process group that ends with it."""

    def __init__(self, cache: str) -> None:
        self.running: set[subprocess.Popen[bytes]] = set()
        search_path = filter(None, [str(TESTS), os.environ.get("PYTHONPATH")])
        self.env = {**os.environ, "PYTHONPATH": os.pathsep.join(search_path),
                    "DEBUGINFOD_URLS": "", "CALLTRACE_CACHE_DIR": cache,
                    "CMOCKA_MESSAGE_OUTPUT": "STDOUT"}

    def run(self, job: Job) -> list[Result]:
        with tempfile.TemporaryDirectory(prefix="calltrace-") as scratch, \
                tempfile.TemporaryFile() as log:
            try:
                process = subprocess.Popen(job.argv, cwd=ROOT, env={**self.env, "TMPDIR": scratch},
                                           stdin=subprocess.DEVNULL, stdout=log, stderr=log,
                                           start_new_session=True)
            except OSError as error:
                return [Result(job.name, Verdict.FAILED, f"{error}; run `make test`")]
            status = self.wait(process, job.time_limit)
            log.seek(0)
            output = log.read().decode(errors="replace")
        if status is None:
            return [Result(job.name, Verdict.FAILED, f"{output}\nstopped after {job.time_limit} s")]
        return job.judge(job.name, status, output)

    def wait(self, process: subprocess.Popen[bytes], time_limit: float) -> int | None:
        self.running.add(process)
        try:
            return process.wait(time_limit)
        except subprocess.TimeoutExpired:
            return None
        finally:
            self.running.discard(process)
            self.kill(process)
            process.wait()

    def stop(self) -> None:
        for process in list(self.running):
            self.kill(process)

    @staticmethod
    def kill(process: subprocess.Popen[bytes]) -> None:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)


def report(result: Result) -> None:
    line = f"{result.verdict.value:4} {result.name}"
    if result.verdict is Verdict.FAILED:
        line += "\n     " + result.detail[-LONGEST_REPORT:].strip().replace("\n", "\n     ")
    elif result.verdict is Verdict.SKIPPED and result.detail:
        line += f": {result.detail}"
    print(line, flush=True)


def run_all(jobs: list[Job], at_once: int) -> list[Result]:
    results = []
    with tempfile.TemporaryDirectory(prefix="calltrace-cache-") as cache, \
            ThreadPoolExecutor(at_once) as pool:
        runner = Runner(cache)
        try:
            for future in as_completed([pool.submit(runner.run, job) for job in jobs]):
                for result in future.result():
                    report(result)
                    results.append(result)
        finally:
            pool.shutdown(wait=False, cancel_futures=True)
            runner.stop()
    return results


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("filters", nargs="*", metavar="TEXT",
                        help="run only the tests whose names contain one of these")
    parser.add_argument("-j", "--jobs", type=int, default=2, help="tests at a time (default 2)")
    parser.add_argument("--list", action="store_true", help="print the names and run nothing")
    options = parser.parse_args()
    if options.jobs < 1:
        parser.error("--jobs must be at least 1")

    jobs = [*unit_jobs(), *python_jobs()]
    for text in options.filters:
        if not any(text in job.name for job in jobs):
            parser.error(f"no test's name contains {text!r}; --list shows the names")
    jobs = [job for job in jobs if any(text in job.name for text in options.filters or [""])]
    if options.list:
        print("\n".join(job.name for job in jobs))
        return 0

    results = run_all(jobs, options.jobs)
    for name in sorted(result.name for result in results if result.verdict is Verdict.FAILED):
        print(f"failed: {name}")
    counts = Counter(result.verdict for result in results)
    print(", ".join(f"{counts[verdict]} {verdict.name.lower()}" for verdict in Verdict))
    return 1 if counts[Verdict.FAILED] else 0


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        sys.exit(main())
    except KeyboardInterrupt:
        sys.exit(128 + signal.SIGINT)
