"""Stacks that explain a hang: what is suspended, forked children, and blocked system calls."""
from __future__ import annotations

import json
import os
from collections import Counter

import python_support
import support
from python_support import FLAGS, SYSTEM, Python

OFTEN = ["--checkpoint-every", "20ms"]
HANGS = support.PROGRAMS / "hangs"
STUCK = """\
import asyncio, signal, threading
async def stuck(): await asyncio.Event().wait()
threading.Thread(target=asyncio.run, args=[stuck()]).start()
signal.alarm(1)
asyncio.run(stuck())
"""
GEVENT = """\
import gevent, gevent.event, os
def waits(event): event.wait()
def aborts(): gevent.sleep(0.01); os.abort()
event = gevent.event.Event()
gevent.joinall([gevent.spawn(waits, event), gevent.spawn(waits, event), gevent.spawn(aborts)])
"""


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

    def test_fibers_have_their_own_locals(self):
        for compiler in ("gcc", "clang"):
            self.need(compiler)
            self.record(self.compile("hangs/fibers.c", "-g", "-O0", compiler=compiler), status=None)
            paused = self.suspended("fiber", "--values")[:2]
            values = [[frame["locals"] for frame in fiber["frames"][1:]] for fiber in paused]
            self.assertEqual(values, [[{"number": 0}] * 2, [{"number": 1}] * 2])
        self.assertIn("    number = 1\n  run  at ", self.text("--values"))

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

    def check_tasks(self, python: Python, *words: str) -> None:
        recorded = self.record(python.path, *FLAGS, HANGS / "tasks.py", *words, status=None)
        wanted = json.loads(recorded.stdout)
        tasks = {task["id"]: task for task in self.suspended("task")}
        self.assertEqual(tasks.keys(), wanted.keys())
        for name in tasks.keys() - {"consumer"}:
            self.assertEqual([frame["src"] for frame in tasks[name]["frames"]], wanted[name], name)
        self.assertEqual(names(tasks["consumer"])[-3:], ["Event.wait", "ticks", "consume"])
        self.assertEqual(names(tasks["taker0"])[-1], "Shop.take")
        waits = [tasks[name]["waits_for"] for name in ("taker0", "joiner", "gatherer", "new")]
        self.assertEqual(waits, ["a future", "task taker0", "tasks taker0, taker1", "its turn"])

    def each_tasks_have_the_lines_that_python_gives(self, python: Python):
        self.check_tasks(python)
        self.assertIn("\n7 tasks (taker0, taker1, taker2, taker3, taker4, …), "
                      "waiting for a future\n", self.text())
        takers = [task for task in self.suspended("task", "--values") if "taker" in task["id"]]
        self.assertEqual([task["frames"][-1]["locals"]["item"] for task in takers], [*range(7)])

    @python_support.only_if(lambda python: python.minor in (8, 14))
    def each_tasks_written_in_python_are_shown(self, python: Python):
        self.check_tasks(python, "pure")

    @python_support.only_if(lambda python: python.minor >= 13)
    def each_idle_loops_in_all_threads_have_their_tasks(self, python: Python):
        self.record(python.path, *FLAGS, "-c", STUCK, status=None)
        self.assertEqual([names(task) for task in self.suspended("task")],
                         [["Event.wait", "stuck"]] * 2)
        self.assertRegex(self.report()["threads"][0]["syscall"], "^epoll_")

    def test_greenlets_that_have_started_and_not_finished_are_shown(self):
        self.need_modules("greenlet")
        self.record(SYSTEM, "-B", HANGS / "greenlets.py", status=None)
        stacks = self.suspended("greenlet", "--values")
        self.assertCountEqual([(stack["type"], names(stack)) for stack in stacks],
                              [*[("greenlet", ["pause", "plain"])] * 2, ("greenlet", ["<module>"]),
                               ("Worker", ["pause", "Worker.run"])])
        self.assertEqual(stacks[-1]["id"], "main")
        self.assertCountEqual([stack["frames"][0]["locals"]["item"] for stack in stacks[:-1]],
                              ["tea", "tea", 1])
        self.assertIn("\n      item = 'tea'\n", self.text("--values"))

    def test_gevents_greenlets_are_shown(self):
        self.need_modules("gevent")
        self.record(SYSTEM, "-Bc", GEVENT, status=None)
        self.assertCountEqual([(stack["type"], names(stack)[-1])
                               for stack in self.suspended("greenlet")],
                              [*[("Greenlet", "waits")] * 2, ("Hub", "Hub.run"),
                               ("greenlet", "<module>")])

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
