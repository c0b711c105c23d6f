"""What the command-line tests share: a scratch folder, running calltrace, and reading trees."""
from __future__ import annotations

import json
import os
import shlex
import shutil
import subprocess
import tempfile
import unittest
import zlib
from collections import Counter
from pathlib import Path
from typing import Any, Callable, Container, Iterator, Sequence, Union

ROOT = Path(__file__).resolve().parent.parent
PROGRAMS = ROOT / "tests/programs"
CALLTRACE = Path(os.environ.get("CALLTRACE", ROOT / "build/calltrace")).resolve()
CHECKPOINTS = ("--checkpoint-every", "10ms")
# For a run that is too short for those. With the last, one is due whenever the recorder looks.
SHORTER_INTERVALS = ("1ms", "1us")

# No test may ask another host for debug files.
os.environ.pop("DEBUGINFOD_URLS", None)

Json = dict[str, Any]
Word = Union[str, bytes, Path]
Finished = subprocess.CompletedProcess[bytes]


def name_of(call: Json) -> str:
    """The whole name, which `fn` may have had to shorten."""
    return call.get("sym", call["fn"])


def calls_of(node: Json) -> list[Json]:
    """The children of a call or a thread, or the roots of all of a tree's threads."""
    return [call for part in node.get("threads", [node]) for call in part.get("calls", [])]


def walk(node: Json) -> Iterator[tuple[Json, int]]:
    """Each call below a tree, a thread or a call, in order, and how often it happened."""
    pending = [(call, 1) for call in reversed(calls_of(node))]
    while pending:
        call, times = pending.pop()
        times *= call.get("repeat", 1)
        if not call.get("inherited"):
            yield call, times
        pending.extend((child, times) for child in reversed(calls_of(call)))


def find_calls(node: Json, name: str) -> list[Json]:
    return [call for call, _ in walk(node) if name_of(call) == name]


def count_calls(node: Json) -> Counter[str]:
    counts: Counter[str] = Counter()
    for call, times in walk(node):
        counts[name_of(call)] += times
    return counts


def outline(node: Json, module: str | None = None, names: Container[str] | None = None,
            label: Callable[[Json], str] = name_of) -> str:
    """The calls below a node as `main(f,f,g(h))`, with repeats written out.

    Given a module or some names, it keeps those calls alone, and the others' children move up.
    """
    def pieces(call: Json) -> list[str]:
        inside = [piece for child in calls_of(call) for piece in pieces(child)]
        if (not call.get("inherited") and (module is None or call.get("in") == module)
                and (names is None or name_of(call) in names)):
            inside = [label(call) + (f"({','.join(inside)})" if inside else "")]
        return inside * call.get("repeat", 1)

    return ",".join(piece for call in calls_of(node) for piece in pieces(call))


class TestCase(unittest.TestCase):
    """Each test has an empty folder, `self.folder`, where its commands run."""

    time_limit = 120  # seconds for each test of the class
    maxDiff = None

    def setUp(self) -> None:
        scratch = tempfile.TemporaryDirectory(prefix="test-")
        self.addCleanup(scratch.cleanup)
        self.folder = Path(scratch.name).resolve()
        # Half of the tests get the code that is meant for the other make of processor.
        os.environ["CALLTRACE_QUICK_LOOP"] = str(zlib.crc32(self.id().encode()) % 2)

    def need(self, *programs: str) -> None:
        """Skips the test unless all these are installed."""
        for program in programs:
            if shutil.which(program) is None:
                self.skipTest(f"{program} is not installed")

    def write(self, name: str, content: str | bytes) -> Path:
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    def command(self, *argv: Word, status: int | None = 0, env: dict[str, str] | None = None,
                **options: Any) -> Finished:
        """Runs a command to its end and checks its status, unless `status` is None.

        `env` adds to the environment, and other options go to subprocess.run.
        """
        defaults: dict[str, Any] = {"cwd": self.folder, "timeout": self.time_limit,
                                    "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        if "input" not in options:
            defaults["stdin"] = subprocess.DEVNULL
        finished = subprocess.run(argv, env={**os.environ, **(env or {})},
                                  **{**defaults, **options})
        if status is not None and finished.returncode != status:
            self.fail(f"{shlex.join(map(os.fsdecode, argv))} exited {finished.returncode}, "
                      f"not {status}:\n{(finished.stderr or b'').decode(errors='replace')}")
        return finished

    def calltrace(self, *words: Word, **options: Any) -> Finished:
        return self.command(CALLTRACE, *words, **options)

    def calltrace_json(self, *words: Word, **options: Any) -> Json:
        """Its output, which must be JSON in strict UTF-8."""
        return json.loads(self.calltrace(*words, **options).stdout.decode())

    def compile(self, source: str | Path, *flags: Word, compiler: str = "gcc",
                output: str | None = None) -> Path:
        """Builds a file of tests/programs, or any absolute path, in the folder.

        `compiler` is gcc or clang, and a .cc file gets its C++ driver.
        """
        path = PROGRAMS / source
        if path.suffix == ".cc":
            compiler = {"gcc": "g++", "clang": "clang++"}.get(compiler, compiler)
        self.need(compiler)
        program = self.folder / (output or path.stem)
        self.command(compiler, "-D_GNU_SOURCE", path, "-o", program, *flags)
        return program

    def record(self, *argv: Word, trace: str = "trace.dir", flags: Sequence[Word] = (),
               **options: Any) -> Finished:
        return self.calltrace("record", "-o", trace, *flags, "--", *argv, **options)

    def tree(self, *flags: Word, trace: str = "trace.dir", **options: Any) -> Json:
        return self.calltrace_json("tree", *flags, trace, **options)

    def assert_replays(self, recorded: Finished, trace: str = "trace.dir") -> None:
        """Checks that a replay prints what the recording did, on both streams."""
        replayed = self.calltrace("replay", trace)
        self.assertEqual(replayed.stdout, recorded.stdout)
        self.assertEqual(replayed.stderr, recorded.stderr)

    def checkpoints_to_compare(self, trace: str = "trace.dir") -> int:
        """How many checkpoints end a stretch. Those that `exec` makes only begin one."""
        return sum(checkpoint["image"] != checkpoint["process"] for checkpoint
                   in self.calltrace_json("info", "--json", trace)["checkpoints"])

    def record_with_checkpoints(self, *argv: Word, flags: Sequence[Word] = (),
                                **options: Any) -> Finished:
        """Records at ever shorter intervals, until the run has checkpoints to compare."""
        for interval in CHECKPOINTS[1], *SHORTER_INTERVALS:
            recorded = self.record(*argv, flags=[*flags, CHECKPOINTS[0], interval], **options)
            if self.checkpoints_to_compare(options.get("trace", "trace.dir")) > 1:
                break
        return recorded

    def assert_verifies(self, recorded: Finished, trace: str = "trace.dir") -> None:
        """Like assert_replays, with each stretch compared with the checkpoint that ends it."""
        self.assertTrue(self.checkpoints_to_compare(trace), "no checkpoint would be compared")
        replayed = self.calltrace("replay", "--verify", trace)
        self.assertEqual(replayed.stdout, recorded.stdout)
        self.assertEqual(replayed.stderr, recorded.stderr)
