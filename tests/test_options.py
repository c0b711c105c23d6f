"""Every command reads its options alike."""
import os

import support

COMMANDS = "record", "replay", "tree", "diff", "stats", "stack", "info"


def failure_of(command):
    return 125 if command == "record" else 2


class Options(support.TestCase):
    def test_the_unknown_option_is_the_one_that_is_named(self):
        known = {"record": "--chaos", "replay": "--verify", "tree": "--values"}
        for command in COMMANDS:
            flag = known.get(command, "--json")
            for word, named in (("-xy", "-x"), ("-x", "-x"), ("--what", "--what"),
                                (flag + "=1", flag + "=1")):
                with self.subTest(command=command, word=word):
                    refused = self.calltrace(command, flag, word, status=failure_of(command))
                    self.assertIn(f"unknown option {named};", refused.stderr.decode())

    def test_help_that_cannot_be_written_is_a_failure(self):
        for command in COMMANDS:
            with self.subTest(command), open("/dev/full", "wb") as full:
                refused = self.calltrace(command, "--help", stdout=full,
                                         status=failure_of(command))
                self.assertIn(b"No space", refused.stderr)

    def test_help_into_a_closed_pipe_is_not(self):
        reader, writer = os.pipe()
        os.close(reader)
        self.addCleanup(os.close, writer)
        for command in "tree", "diff", "info":
            self.assertEqual(self.calltrace(command, "--help", stdout=writer).stderr, b"")
