"""record --chaos: the races that it brings out, and replaying its pauses in every flavour."""
import sys

import support

# Each race fails in one run of a hundred or more, so all of these pass less than once in a million.
SCHEDULES = range(1400)


class Chaos(support.TestCase):
    def hunt(self, *argv, fails=lambda run: run.returncode != 0):
        """The first run that fails, which is left in trace.dir and has been replayed."""
        for schedule in SCHEDULES:
            run = self.record(*argv, flags=["--schedule", str(schedule)], status=None)
            self.assertIn(run.returncode, (0, 1), run.stderr)
            if fails(run):
                self.assert_replays(run)
                self.assertEqual(self.calltrace_json("info", "--json")["schedule"], schedule)
                return run
        self.fail("no run failed")

    def lose_updates(self, *words):
        def loses_both(run):
            wide, narrow, *locked = map(int, run.stdout.split())
            self.assertEqual(locked, [200, 200, 200])
            return wide < 200 and narrow < 200

        program = self.compile("chaos/update.c", "-O1", "-g", "-pthread")
        return self.hunt(program, *words, fails=loses_both)

    def test_one_instruction_loses_updates_unless_it_is_locked(self):
        wide = self.lose_updates().stdout.split()[0].decode()
        self.assertEqual(support.count_calls(self.tree())["count"], 2)
        self.assertEqual(support.count_calls(self.tree("--lines", "--values"))["update.c:24"], 200)
        answer = self.calltrace_json("why", "--json", "--at", "update.c:48", "--value",
                                     "counters->wide")
        self.assertEqual(answer["steps"][1]["value"], wide)
        self.assertTrue(answer["steps"][1]["src"].endswith("update.c:24"))
        self.assertLessEqual({origin["kind"] for origin in answer["origins"]},
                             {"code", "uninitialised"})

    def test_processes_that_share_memory_lose_updates(self):
        self.lose_updates("fork")

    def test_a_window_of_two_loads(self):
        self.hunt(self.compile("chaos/window.c", "-O2", "-pthread"))

    def test_processes_and_a_file(self):
        self.hunt(self.compile("chaos/file.c"))

    def test_python_threads(self):
        run = self.hunt(sys.executable, "-IS", support.ROOT / "bench/programs/races/word_count.py")
        self.assertIn(b"AssertionError", run.stderr)

    def test_a_plain_trace_has_no_schedule(self):
        self.record("true")
        self.assertNotIn("schedule", self.calltrace_json("info", "--json"))
