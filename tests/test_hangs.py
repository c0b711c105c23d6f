"""Stacks that explain a hang: what is suspended, forked children, and blocked system calls."""
from __future__ import annotations

import os
from collections import Counter

import python_support
import support

OFTEN = ["--checkpoint-every", "20ms"]
HANGS = support.PROGRAMS / "hangs"


def names(stack: support.Json) -> list[str]:
    return [frame["fn"] for frame in stack["frames"]]


@python_support.on_each_python
class Hangs(python_support.TestCase):
    def report(self, *flags: str) -> support.Json:
        return self.calltrace_json("stack", "--json", *flags)

    def suspended(self, kind: str, *flags: str) -> list[support.Json]:
        stacks = self.report(*flags)["suspended"]
        self.assertLessEqual({stack["kind"] for stack in stacks}, {kind})
        return stacks

    def text(self, *flags: str) -> str:
        return self.calltrace("stack", *flags).stdout.decode()

    def last_checkpoint(self) -> str:
        return str(self.calltrace_json("info", "--json")["checkpoints"][-1]["id"])

    def assert_line(self, frame: support.Json, mark: str) -> None:
        path, _, line = frame["src"].rpartition(":")
        self.assertIn(mark, (HANGS / os.path.basename(path)).read_text().split("\n")[int(line) - 1])

    def test_children_forked_before_the_last_checkpoint_are_shown(self):
        program = self.compile("hangs/forks.c", "-g", "-pthread")
        self.record(program, flags=OFTEN, status=None)
        threads = self.report()["threads"]
        self.assertEqual([(thread["thread"], thread["process"], thread.get("syscall"))
                          for thread in threads],
                         [("1", "1", None), ("1.1", "1.1", "pause"), ("1.1.1", "1.1.1", "read"),
                          ("1.2", "1", "read")])
        self.assertEqual([thread["command"] for thread in threads], [[str(program)]] * 4)
        self.assertIn("child", names(threads[2]))
        self.assertRegex(self.text(), r"(?s)^== process 1: .*\nthread 1.2, blocked in read\n.*"
                                      r"\n== process 1.1: \S*forks\S*\n\nthread 1.1, blocked in pa")
        at_checkpoint = self.report("--checkpoint", self.last_checkpoint())["threads"]
        self.assertEqual(at_checkpoint[1]["syscall"], "read")

    def test_a_deadlock_is_in_futex(self):
        source = self.write("lock.c", "#include <pthread.h>\n#include <unistd.h>\n"
                            "pthread_mutex_t m;\nint main(void) { ualarm(200000, 0);"
                            " for (;;) pthread_mutex_lock(&m); }")
        self.record(self.compile(source), status=None)
        self.assertTrue(self.text().startswith("thread 1, blocked in futex\n"))
        self.assertEqual(self.report()["suspended"], [])

    def test_fibers_suspended_before_the_last_checkpoint_are_shown(self):
        for flags in ([], ["-static"]):
            self.record(self.compile("hangs/fibers.c", "-g", *flags), flags=OFTEN, status=None)
            *paused, home = self.suspended("fiber")
            self.assertEqual([names(fiber) for fiber in paused],
                             [["swapcontext", "pause_fiber", "run"]] * 2)
            self.assert_line(paused[0]["frames"][1], "pauses")
            self.assertEqual((home["id"], names(home)[1:3]), ("thread-1", ["start", "main"]))
        self.assertRegex(self.text(), r"\n2 fibers \(0x\w+, 0x\w+\)\n")
        earlier = self.suspended("fiber", "--checkpoint", self.last_checkpoint())
        self.assertEqual([names(fiber) for fiber in earlier[:2]], [names(paused[0])] * 2)

    def test_fibers_are_shown_at_a_moment(self):
        self.record(self.compile("hangs/fibers.c", "-g"), flags=OFTEN, status=None)
        for where, count in (("start#1", 0), ("start#2", 1), ("start#4", 2), ("run#4", 3)):
            self.assertEqual(len(self.suspended("fiber", "--at", where)), count)

    def test_boosts_finished_fibers_are_left_out(self):
        if not os.path.exists("/usr/include/boost/context/fiber.hpp"):
            self.skipTest("Boost.Context is not installed")
        for level in ("-O0", "-O2"):
            self.command("g++", level, HANGS / "boost.cc", "-lboost_context")
            self.record("./a.out", status=None)
            self.assertEqual(["waits" in names(fiber) for fiber in self.suspended("fiber")], [True])

    def test_any_switch_is_found_on_request(self):
        self.record(self.compile("hangs/own_switch.c", "-O0"), status=None)
        self.assertEqual([names(fiber) for fiber in self.suspended("fiber", "--fibers")],
                         [["hop", "pause_fiber", "run"]])

    def build_go(self, *flags: str) -> None:
        go = os.environ.get("GO", "go")
        self.need(go)
        self.command(go, "build", *flags, HANGS / "goroutines.go",
                     env={"GOCACHE": str(support.ROOT / "build/go-cache"), "CC": "gcc"})

    def test_goroutines_have_reasons_and_lines_even_when_stripped(self):
        for flags in ([], ["-ldflags=-s -w"], ["-ldflags=-s -w", "-buildmode=pie"]):
            self.build_go(*flags)
            self.record("./goroutines", status=2)
            stacks = self.suspended("goroutine")
            users = [next(frame for frame in stack["frames"] if frame["fn"].startswith("main."))
                     for stack in stacks]
            self.assertEqual(Counter(frame["fn"] for frame in users),
                             {"main.main": 1, "main.receive": 20, "main.lock": 1})
            self.assertEqual([(stack["id"] == "1", stack["waits_for"]) for stack in stacks[:2]],
                             [(True, "chan send"), (False, "chan receive")])
            self.assert_line(users[0], "sends")
            self.assert_line(users[1], "receives")
        self.assertRegex(self.text(),
                         r"\n20 goroutines \((\d+, ){5}…\), waiting for chan receive\n")
        self.assertEqual(self.text().count("  | <-c // receives\n"), 1)
        self.assertNotIn("| gopark", self.text())
        everything = self.suspended("goroutine", "--internals")
        self.assertTrue(any("runtime.bgsweep" in names(stack) for stack in everything))

    def test_a_goroutine_that_panics_is_shown(self):
        self.build_go()
        self.record("./goroutines", "panic", status=2)
        self.assertIn('  | panic("asked")\n', self.text())
