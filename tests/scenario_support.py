"""Runs self-checking programs natively, recorded and replayed, and talks to running ones."""
import os
import select
import subprocess
from collections import Counter

import support

PATIENCE = 60  # seconds of silence after which a program counts as stuck


class TestCase(support.TestCase):
    source = ""  # the file of tests/programs that holds the class's scenarios

    def round_trip(self, *argv, **options):
        """Checks that a command succeeds natively and recorded, with frequent checkpoints and
        without, and replays. Gives its output."""
        self.command(*argv, **options)
        self.assert_verifies(self.record_with_checkpoints(*argv, **options))
        recorded = self.record(*argv, **options)
        self.assert_replays(recorded)
        return recorded.stdout.decode()

    def scenario(self, name):
        output = self.round_trip(self.compile(self.source), name)
        self.assertRegex(output, r"ok\n\Z")
        return output

    def outlines(self, *names):
        """Each thread's calls of these names, by its id."""
        return {thread["thread"]: support.outline(thread, names=names)
                for thread in self.tree()["threads"]}

    def counts(self):
        """Calls by name, for runs whose tree is too large to load."""
        rows = self.calltrace_json("stats", "--json", "trace.dir")["functions"]
        counts = Counter()
        for row in rows:
            counts[support.name_of(row)] += row["calls"]
        return counts

    def start(self, *argv, **options):
        """Starts a command, on pipes by default. It is killed if it outlives the test."""
        pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
        process = self.enterContext(subprocess.Popen(argv, cwd=self.folder, **{**pipes, **options}))
        self.addCleanup(process.kill)
        return process

    def read_until(self, fd, wanted):
        """Reads up to the end of these bytes, and no further."""
        seen = b""
        while not seen.endswith(wanted):
            byte = os.read(fd, 1) if select.select([fd], [], [], PATIENCE)[0] else b""
            self.assertTrue(byte, f"no {wanted!r} after {seen!r}")
            seen += byte
        return seen
