"""Runs and times commands in a scratch folder, and checks that each did its job."""
from __future__ import annotations

import contextlib
import hashlib
import os
import select
import shutil
import signal
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Sequence

# The system's own programs, and not the wrappers that a version manager puts first.
SEARCH_PATH = "/usr/bin:/bin:/usr/local/bin"
GRACE_SECONDS = 5
BYTES_PER_KB = 1024


class Failure(Exception):
    """A measurement with no result. `label` fits a table's cell, and the message says more."""

    def __init__(self, label: str, detail: str) -> None:
        super().__init__(f"{label}: {detail}")
        self.label = label


@dataclass(frozen=True)
class Command:
    argv: Sequence[str]
    status: int | None = 0  # None for any
    digest: str | None = None  # of the output that it must print
    is_cold: bool = False  # whether each run gets an empty cache
    creates: str | None = None  # a folder to remove before each run


@dataclass(frozen=True)
class Result:
    seconds: float
    output: bytes
    errors: bytes
    status: int

    @property
    def digest(self) -> str:
        return hashlib.sha256(self.output).hexdigest()


def require(*programs: str) -> None:
    for program in programs:
        if not shutil.which(program, path=SEARCH_PATH):
            raise Failure("missing", f"{program} is not installed")


def folder_bytes(folder: Path, pattern: str = "*") -> int:
    return sum(path.stat().st_size for path in folder.rglob(pattern) if path.is_file())


def _ends_within(process: subprocess.Popen[bytes], seconds: float) -> bool:
    # Popen.wait polls when it has a timeout, which would add up to 50 ms to a measurement.
    descriptor = os.pidfd_open(process.pid)
    try:
        return bool(select.select([descriptor], [], [], seconds)[0])
    finally:
        os.close(descriptor)


def _stop_group(process: subprocess.Popen[bytes]) -> None:
    """Asks first, so that a tool can free its shared memory."""
    os.killpg(process.pid, signal.SIGTERM)
    _ends_within(process, GRACE_SECONDS)
    with contextlib.suppress(ProcessLookupError):
        os.killpg(process.pid, signal.SIGKILL)


@dataclass(frozen=True)
class Runner:
    folder: Path
    calltrace: str
    time_limit: float

    def run(self, command: Command) -> Result:
        """Raises Failure unless the status and the output are as the command says."""
        cache = "cold-cache" if command.is_cold else "warm-cache"
        self.remove("cold-cache")
        if command.creates:
            self.remove(command.creates)
        seconds, status = self._time(command.argv, cache)
        result = Result(seconds, (self.folder / "stdout").read_bytes(),
                        (self.folder / "stderr").read_bytes(), status)
        words = " ".join(command.argv)
        if command.status not in (None, status):
            errors = result.errors.decode(errors="replace").strip().splitlines()
            reason = f": {errors[-1]}" if errors else ""
            raise Failure("failed", f"{words} ended with status {status}{reason}")
        if command.digest not in (None, result.digest):
            raise Failure("wrong output", words)
        return result

    def run_with_peak(self, command: Command) -> tuple[Result, int]:
        """Also gives the peak resident bytes of the command's largest process."""
        # A direct child would inherit this interpreter's own peak.
        require("time")
        argv = ["time", "--quiet", "--format=%M", "--output=peak", *command.argv]
        result = self.run(Command(argv, command.status, command.digest))
        return result, int((self.folder / "peak").read_text()) * BYTES_PER_KB

    def remove(self, name: str) -> None:
        with contextlib.suppress(FileNotFoundError):
            shutil.rmtree(self.folder / name)

    def _time(self, argv: Sequence[str], cache: str) -> tuple[float, int]:
        environment = {
            "PATH": SEARCH_PATH, "HOME": str(self.folder), "TMPDIR": str(self.folder),
            "LC_ALL": "C.UTF-8", "PYTHONHASHSEED": "0",
            "CALLTRACE_CACHE_DIR": str(self.folder / cache),
        }
        with open(self.folder / "stdout", "wb") as out, open(self.folder / "stderr", "wb") as err:
            start = time.perf_counter()
            try:
                process = subprocess.Popen(argv, cwd=self.folder, env=environment, stdout=out,
                                           stderr=err, stdin=subprocess.DEVNULL,
                                           start_new_session=True)
            except FileNotFoundError:
                raise Failure("missing", f"{argv[0]} is not installed") from None
            has_ended = False
            try:
                has_ended = _ends_within(process, self.time_limit)
                seconds = time.perf_counter() - start
            finally:
                if not has_ended:
                    _stop_group(process)
                process.wait()
        if not has_ended:
            raise Failure(f"over {self.time_limit:g} s", " ".join(argv))
        return seconds, process.returncode
