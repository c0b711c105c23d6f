"""The command line of record, replay, tree and stats: options, statuses and bad input."""
from __future__ import annotations

from pathlib import Path

import support

READERS = ("replay", "tree", "stats")
FAILURE = {"record": 125, "replay": 2, "tree": 2, "stats": 2}


class BadInput(support.TestCase):
    def assert_refused(self, *words: str, status: int, says: str) -> None:
        finished = self.calltrace(*words, status=status)
        self.assertRegex(finished.stderr.decode(), says)
        self.assertEqual(finished.stdout, b"")

    def test_a_program_that_cannot_start_leaves_the_earlier_trace(self):
        recorded = self.record("echo", "earlier")
        self.write("plain", "text")
        self.assert_refused("record", "./absent", status=127, says="absent")
        self.assert_refused("record", "no-such-program", status=127, says="no-such-program")
        self.assert_refused("record", "./plain", status=126, says="plain.*Permission denied")
        self.assert_replays(recorded)
        self.assertFalse((self.folder / "trace.dir.old").exists())

    def test_a_32_bit_program(self):
        source = self.write("old.s", ".globl _start\n_start: mov $1, %eax\nint $0x80\n")
        self.compile(source, "-m32", "-nostdlib", "-static")
        finished = self.calltrace("record", "./old", status=None)
        self.assertIn(finished.returncode, (125, 126))
        # A kernel without 32-bit support refuses it first.
        self.assertRegex(finished.stderr.decode(), "old.*(32-bit|x86-64|Exec format)")

    def test_record_needs_a_program_and_a_numeric_seed(self):
        self.assert_refused("record", status=125, says="needs a program")
        self.assert_refused("record", "--seed", "many", "true", status=125, says="--seed.*many")
        self.assert_refused("record", "-o", status=125, says="-o")

    def test_record_replaces_only_a_trace(self):
        notes = self.write("mine/notes", "keep")
        self.assert_refused("record", "-o", "mine", "echo", "ran", status=125, says="mine")
        self.assertEqual(notes.read_text(), "keep")

    def test_not_a_trace(self):
        self.write("folder/notes", "text")
        for command in READERS:
            for path in ("absent", "folder", "folder/notes"):
                with self.subTest(command=command, path=path):
                    self.assert_refused(command, path, status=2, says=path)

    def test_unknown_options(self):
        for command, status in FAILURE.items():
            with self.subTest(command):
                self.assert_refused(command, "--bogus", status=status, says="--bogus")


class Options(support.TestCase):
    def chances(self, *runs: list[str]) -> list[list[bytes]]:
        """What chance.c prints under each list of flags."""
        program = self.compile("chance.c", "-fPIE", "-pie")
        printed = []
        for flags in runs:
            recorded = self.record(program, flags=flags)
            self.assert_replays(recorded)
            printed.append(recorded.stdout.split())
        return printed

    def test_help_has_an_example(self):
        for command in FAILURE:
            with self.subTest(command):
                self.assertRegex(self.calltrace(command, "--help").stdout.decode(),
                                 f"(?s)^usage: calltrace {command}.*example")

    def test_status_and_streams_are_the_programs(self):
        recorded = self.record("sh", "-c", "read x; echo out $x; echo err >&2; exit 7",
                               input=b"in\n", status=7)
        self.assertEqual((recorded.stdout, recorded.stderr), (b"out in\n", b"err\n"))
        self.assert_replays(recorded)
        self.assertEqual(self.tree()["exit"], {"status": 7})

    def test_an_earlier_trace_moves_aside(self):
        first, second = self.record("echo", "first"), self.record("echo", "second")
        self.assert_replays(first, trace="trace.dir.old")
        self.assert_replays(second)

    def test_only_the_same_seed_gives_the_same_bytes(self):
        one, again, *others = self.chances(["--seed", "1"], ["--seed", "1"], ["--seed", "2"],
                                           [], [])
        self.assertEqual(one, again)
        for source in range(3):
            self.assertEqual(len({run[source] for run in (one, *others)}), 4, source)

    def test_addresses_vary_only_with_aslr(self):
        if Path("/proc/sys/kernel/randomize_va_space").read_text().strip() == "0":
            self.skipTest("the kernel does not randomise addresses")
        runs = [run[-1] for run in self.chances([], [], ["--aslr"], ["--aslr"])]
        self.assertEqual(runs[0], runs[1])
        self.assertEqual(len(set(runs)), 3)
