"""Recording and replay under a seccomp filter and capabilities like Docker's default."""
import os
import sys
from functools import partialmethod

import scenario_support
import support

# Tests that hold with address randomisation on, as it must be there.
SUITES = ("test_threads", "test_signals", "test_shared_memory", "test_generated_code",
          "test_faithful.IgnoredSignals", "test_faithful.OtherWays")


class Container(scenario_support.TestCase):
    time_limit = 300

    def setUp(self):
        super().setUp()
        self.container = self.compile("faithful/container.c")

    def inside(self, *words, **options):
        return self.command(self.container, support.CALLTRACE, *words, **options)

    def test_a_pipeline(self):
        recorded = self.inside("record", "sh", "-c", "echo hello | tr a-z A-Z")
        self.assertEqual(recorded.stdout, b"HELLO\n")
        self.assertRegex(recorded.stderr, rb"\Acalltrace: address randomisation stays on.*\n\Z")
        self.assertEqual(self.inside("replay", "--verify").stdout, b"HELLO\n")
        self.assertEqual(self.inside("tree").stdout, self.calltrace("tree").stdout)

    def test_a_program_that_changes_its_user(self):
        if os.geteuid():
            self.skipTest("it needs root")
        program = self.compile("faithful/ways.c", "-pthread")
        for words, output in ([], b"thread\nthread\nchild\nok\n"), (["."], b"thread\nthread\nok\n"):
            recorded = self.inside("record", "--aslr", *support.CHECKPOINTS, program,
                                   "change_user", *words)
            self.assertEqual((recorded.stdout, recorded.stderr), (output, b""))
            self.assert_verifies(recorded)
            self.assertNotIn(b'"kind":"jit"', self.calltrace("tree").stdout)

    def run_suite(self, suite):
        wrapper = self.write("calltrace", f"""#!/bin/sh
            [ "$1" = record ] && shift && set -- record --aslr "$@"
            exec '{support.CALLTRACE}' "$@"
            """)
        wrapper.chmod(0o755)
        self.command(self.container, sys.executable, "-m", "unittest", suite,
                     cwd=support.ROOT / "tests", env={"CALLTRACE": str(wrapper)})


for name in SUITES:
    setattr(Container, name.replace(".", "_"), partialmethod(Container.run_suite, name))
