"""Runs programs that check themselves: natively, recorded and replayed.

They use the comments that test_calls.py describes, with a `// tree:` line for each thread that
runs the program's own code, and may print `calls NAME N`.
"""
from __future__ import annotations

import re
from collections import Counter
from functools import partialmethod
from pathlib import Path
from typing import Sequence

import support
from test_calls import COMPILER_FLAGS, STARTUP, header


class SelfChecking(support.TestCase):
    def build(self, source: Path, compiler: str = "gcc") -> Path:
        return self.compile(source, *header(source, "build").split(), *COMPILER_FLAGS[compiler],
                            compiler=compiler)

    def trace(self, program: Path, *words: str, flags: Sequence[str] = (),
              checkpoints: bool = False) -> tuple[support.Json, Counter[str]]:
        """The tree, and the counts that all processes printed, which it has been held to."""
        self.command(program, *words)
        record = self.record_with_checkpoints if checkpoints else self.record
        recorded = record(program, *words, flags=flags)
        self.assertEqual(recorded.stderr, b"")
        self.assert_replays(recorded)
        if checkpoints:
            self.assert_verifies(recorded)
        tree = self.tree()
        self.assertTrue(tree["complete"])
        printed: Counter[str] = Counter()
        for name, count in re.findall(r"^calls (\w+) (\d+)$", recorded.stdout.decode(), re.M):
            printed[name] += int(count)
        counts = support.count_calls(tree)
        self.assertEqual({name: counts[name] for name in printed}, dict(printed))
        return tree, printed

    def check(self, source: Path, compiler: str, flags: Sequence[str] = (),
              checkpoints: bool = False) -> None:
        program = self.build(source, compiler)
        tree, printed = self.trace(program, flags=flags, checkpoints=checkpoints)
        wanted = re.findall(r"^// tree: (.*)$", source.read_text(encoding="utf-8"), re.M)
        self.assertTrue(wanted or printed, "the program expects nothing")
        if wanted:
            names = {support.name_of(call) for call, _ in support.walk(tree)
                     if call.get("in") == program.name} - STARTUP
            self.assertEqual([support.outline(thread, names=names) for thread in tree["threads"]],
                             wanted)

    @classmethod
    def add_programs(cls, folder: str) -> None:
        """Two tests for each program. The second has another compiler, chaos and checkpoints."""
        for source in sorted((support.PROGRAMS / folder).glob("*.c")):
            compilers = header(source, "compilers", "gcc clang").split()
            setattr(cls, f"test_{source.stem}", partialmethod(cls.check, source, compilers[0]))
            setattr(cls, f"test_{source.stem}_chaos",
                    partialmethod(cls.check, source, compilers[-1], ["--chaos"], checkpoints=True))
