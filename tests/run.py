#!/usr/bin/env python3
"""Runs the unit tests and the command-line tests, each in its own process with a time limit.

Those processes are forks of this one, which has imported the tests and found the interpreters.
"""
from __future__ import annotations

import argparse
import contextlib
import enum
import functools
import gc
import os
import re
import signal
import sys
import tempfile
import time
import traceback
import unittest
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Callable, Iterator, NoReturn

TESTS = Path(__file__).resolve().parent
ROOT = TESTS.parent
TIME_LIMIT = 120
LONGEST_REPORT = 20000
AT_ONCE = 3  # on two cores, the third runs while another waits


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
    main: Callable[[], int]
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


def run_program(program: Path) -> int:
    for number in signal.SIGPIPE, signal.SIGXFSZ:  # Python ignores these
        signal.signal(number, signal.SIG_DFL)
    try:
        os.execv(program, [program])
    except OSError as error:
        print(f"{program}: {error.strerror}; run `make test`")
        return 1


def run_python_test(name: str) -> int:
    gc.disable()  # it would search large trees again and again, and they have no cycles
    finished = unittest.main(module=None, argv=["unittest", "-v", name], exit=False)
    return not finished.result.wasSuccessful()


def unit_jobs() -> Iterator[Job]:
    for source in sorted(TESTS.glob("unit/test_*.c")):
        program = ROOT / "build/tests/unit" / source.stem
        yield Job(f"unit.{source.stem}",
                  functools.partial(run_program, program), judge_unit_tests)


def cases_of(suite: unittest.TestSuite) -> Iterator[unittest.TestCase]:
    for member in suite:
        if isinstance(member, unittest.TestSuite):
            yield from cases_of(member)
        else:
            yield member


def python_jobs() -> Iterator[Job]:
    for source in sorted(TESTS.glob("test_*.py")):
        try:
            cases = list(cases_of(unittest.TestLoader().loadTestsFromModule(
                __import__(source.stem))))
        except Exception:
            cases = []
        if not cases:
            # Running the whole file reports why it has no tests.
            yield Job(source.stem, functools.partial(run_python_test, source.stem),
                      judge_python_test)
        for case in cases:
            limit = getattr(case, "time_limit", TIME_LIMIT)
            yield Job(case.id(), functools.partial(run_python_test, case.id()),
                      judge_python_test, limit)


class Process:
    """A job that has started, in a scratch folder and a process group that end with it."""

    def __init__(self, job: Job) -> None:
        self.job = job
        self.scratch = tempfile.TemporaryDirectory(prefix="calltrace-")
        self.log = tempfile.TemporaryFile()
        self.deadline = time.monotonic() + job.time_limit
        self.status: int | None = None
        self.pid = os.fork()
        if self.pid == 0:
            self.be_the_child()

    def be_the_child(self) -> NoReturn:
        status = 1
        try:
            os.setsid()
            os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
            os.dup2(self.log.fileno(), 1)
            os.dup2(self.log.fileno(), 2)
            os.chdir(ROOT)
            os.environ["TMPDIR"] = tempfile.tempdir = self.scratch.name
            signal.signal(signal.SIGTERM, signal.SIG_DFL)
            signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGCHLD])
            status = self.job.main()
            sys.stdout.flush()
        except BaseException:
            traceback.print_exc()
        finally:
            os._exit(status)

    def is_over(self) -> bool:
        pid, status = os.waitpid(self.pid, os.WNOHANG)
        if pid:
            self.status = os.waitstatus_to_exitcode(status)
        return bool(pid) or time.monotonic() >= self.deadline

    def finish(self) -> list[Result]:
        if self.status is None:
            os.kill(self.pid, signal.SIGKILL)
            os.waitpid(self.pid, 0)
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self.pid, signal.SIGKILL)
        with self.scratch, self.log:
            self.log.seek(0)
            output = self.log.read().decode(errors="replace")
        if self.status is None:
            return [Result(self.job.name, Verdict.FAILED,
                           f"{output}\nstopped after {self.job.time_limit} s")]
        return self.job.judge(self.job.name, self.status, output)


def run_jobs(jobs: list[Job], at_once: int) -> Iterator[Result]:
    waiting = jobs[::-1]
    running: list[Process] = []
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGCHLD])
    try:
        while waiting or running:
            while waiting and len(running) < at_once:
                running.append(Process(waiting.pop()))
            patience = min(process.deadline for process in running) - time.monotonic()
            signal.sigtimedwait([signal.SIGCHLD], max(patience, 0))
            for process in [process for process in running if process.is_over()]:
                running.remove(process)
                yield from process.finish()
    finally:
        for process in running:
            process.finish()


def report(result: Result) -> None:
    line = f"{result.verdict.value:4} {result.name}"
    if result.verdict is Verdict.FAILED:
        line += "\n     " + result.detail[-LONGEST_REPORT:].strip().replace("\n", "\n     ")
    elif result.verdict is Verdict.SKIPPED and result.detail:
        line += f": {result.detail}"
    print(line, flush=True)


def run_all(jobs: list[Job], at_once: int) -> list[Result]:
    results = []
    search_path = filter(None, [str(TESTS), os.environ.get("PYTHONPATH")])
    with tempfile.TemporaryDirectory(prefix="calltrace-cache-") as cache, \
            contextlib.closing(run_jobs(jobs, at_once)) as finished:
        os.environ.update(PYTHONPATH=os.pathsep.join(search_path), CALLTRACE_CACHE_DIR=cache,
                          DEBUGINFOD_URLS="", CMOCKA_MESSAGE_OUTPUT="STDOUT")
        for result in finished:
            report(result)
            results.append(result)
    return results


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("filters", nargs="*", metavar="TEXT",
                        help="run only the tests whose names contain one of these")
    parser.add_argument("-j", "--jobs", type=int, default=AT_ONCE,
                        help="tests at a time (default %(default)s)")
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
