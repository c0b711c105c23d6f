"""Threads and fibers: the programs of programs/threads, and the race of examples/race."""
import support
import thread_support

# Enough that missing the race every time is far less likely than one in a million.
CHAOS_TRIES = 200


class Threads(thread_support.SelfChecking):
    pass


Threads.add_programs("threads")


class Race(support.TestCase):
    def test_chaos_finds_the_lost_update_and_replay_keeps_it(self):
        program = self.compile(support.ROOT / "examples/race/race.c", "-O0", "-pthread")
        for _ in range(CHAOS_TRIES):
            recorded = self.record(program, flags=["--chaos"], status=None)
            if recorded.returncode != 0:
                break
        self.assertEqual(recorded.returncode, 1, recorded.stderr)
        self.assertIn(b"lost", recorded.stdout)
        for _ in range(3):
            self.assert_replays(recorded)
        self.assertEqual(support.count_calls(self.tree())["report_loss"], 1)
