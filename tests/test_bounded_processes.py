"""--max-size with several processes, of which some only wait."""
import checkpoint_support
import support

LIMIT = 8 << 20


class Bounded(checkpoint_support.TestCase):
    def outgrow(self, mode, stream, script='exec "$@"', limit=LIMIT):
        """The program fails unless that stream is dropped while it runs."""
        program = self.compile("outgrow.c", "-O0", "-static")
        return self.record("sh", "-c", script, "sh", program, mode, f"trace.dir/streams/{stream}",
                           flags=["--max-size", str(limit), "--checkpoint-every", "1000s"])

    def check(self, recorded, *threads):
        """Checks that it is bounded and whole, and that these threads say their last words."""
        info = self.info()
        self.assertEqual((info["dropped"], info["complete"]), (True, True))
        if not info["warnings"]:
            self.assertLessEqual(info["bytes"]["streams"] + info["bytes"]["files"], LIMIT * 1.01)
        for flags in [], ["--verify"]:
            replayed = self.calltrace("replay", *flags)
            self.assertEqual(replayed.stdout, recorded.stdout)
            self.assertIn(b"--max-size dropped", replayed.stderr)
        tree = self.tree()
        names = [thread["thread"] for thread in tree["threads"]]
        self.assertEqual(len(names), len(set(names)))
        self.assertEqual({thread["thread"] for thread in tree["threads"]
                          if support.find_calls(thread, "last_words")}, set(threads))
        self.calltrace("stack")
        return names

    def test_a_program_under_a_waiting_shell(self):
        recorded = self.outgrow("alone", 1, 'echo before; "$@" && echo after')
        self.assertIn("1", self.check(recorded, "1.1.1"))
        self.assertIn(b"every process only from", self.calltrace("replay").stderr)
        self.assertIn(b"every process only from", self.calltrace("info").stdout)

    def test_a_forked_worker_under_a_waiting_parent(self):
        self.check(self.outgrow("worker", 2), "1.1.1")

    def test_a_busy_parent_with_a_sleeping_child(self):
        self.check(self.outgrow("sleeper", 1), "1.1", "1.1.1")

    def test_many_short_children(self):
        self.assertNotIn("1.1.1", self.check(self.outgrow("children", 2), "1.1"))

    def test_the_program_does_not_make_way_for_its_shell(self):
        recorded = self.outgrow("alone", 1, '"$@" && echo after', limit=1 << 20)
        self.assertIn(b"more than --max-size", recorded.stderr)
        self.assertIn(b"after", self.calltrace("replay").stdout)
        self.assertIn("1.1.1", [thread["thread"] for thread in self.tree()["threads"]])

    def test_a_stream_that_is_lost_and_not_dropped_makes_the_trace_partial(self):
        self.outgrow("alone", 1, '"$@" && echo after')
        (self.folder / f"trace.dir/streams/{self.info()['images'] - 1}").unlink()
        self.assertRegex(self.info(status=1)["problems"][0], "is missing")
        self.calltrace("replay", status=1)
