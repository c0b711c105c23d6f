"""Stacks read with no history: the stack command, and the frames that a window starts with."""
from __future__ import annotations

import json
import re
import struct
from collections import Counter

import checkpoint_support
import python_support
import support
from python_support import FLAGS, Python

OFTEN = ["--checkpoint-every", "20ms"]
WINDOWS_MAX = 8
PT_GNU_EH_FRAME = 0x6474e550
DW_EH_PE_OMIT = 0xff
ABORTS = """\
import os
class Shelf:
    def weigh(self, item):
        def inner():
            yield 1

            os.abort()
        for _ in inner():
            pass
def rank():
    items = [1, 2]
    return sorted(items, key=Shelf().weigh)
rank()
"""
BUSY = """\
import functools, threading, time
def logged(function):
    @functools.wraps(function)
    def wrapper(*args): return function(*args)
    return wrapper
class Shelf:
    def __init__(self): self.scale = lambda n: n * 2
    @logged
    def weigh(self, n): return sum(self.scale(i) for i in range(n))
def rank():
    end = time.monotonic() + 0.15
    while time.monotonic() < end:
        sorted(range(40), key=Shelf().weigh)
thread = threading.Thread(target=rank)
thread.start()
rank()
thread.join()
"""
COLLECTED = """\
import gc, time
class Last:
    def __del__(self):
        end = time.monotonic() + 0.15
        while time.monotonic() < end:
            self.shelf.weigh()
def litter():
    names = {}
    exec("class Shelf:\\n def weigh(self): pass", names)
    last = Last()
    last.shelf, last.cycle = names["Shelf"](), last
litter()
gc.collect()
"""
GUESTS = """\
import sys, threading
interpreters = __import__("_interpreters" if sys.version_info >= (3, 13) else "_xxsubinterpreters")
guest = interpreters.create()
def visit(): interpreters.run_string(guest, {code!r})
def host(): visit(); back_home()
def back_home(): pass
if {in_thread}:
    thread = threading.Thread(target=host)
    thread.start()
    thread.join()
else:
    host()
interpreters.destroy(guest)
"""
GUEST_ABORTS = """\
import posix
def inner(item): posix.abort()
def outer(): sorted([1], key=inner)
outer()
"""
GUEST_IS_BUSY = """\
import time
def inner(): pass
def outer():
    end = time.monotonic() + 0.15
    while time.monotonic() < end: inner()
outer()
"""
LATE = """\
#include <time.h>
#include <unistd.h>
volatile int calls;
void leaf(void) { calls++; }
void in_child(void) { calls--; }
void middle(void) { leaf(); calls++; }
void outer(void)
{
    while (clock() < CLOCKS_PER_SEC / 10) continue;
    leaf();
    middle();
    if (!fork()) in_child();
    calls++;
}
int main(void) { outer(); return 0; }
"""
NO_TABLES = ("-fno-asynchronous-unwind-tables", "-fno-unwind-tables")


@python_support.on_each_python
class Stack(python_support.TestCase):
    def stacks(self, *flags: str) -> dict[str, list[support.Json]]:
        threads = self.calltrace_json("stack", "--json", *flags)["threads"]
        return {thread["thread"]: thread["frames"] for thread in threads}

    def crash(self, how: str, *flags: str) -> list[list[support.Json]]:
        program = self.compile("stack/crash.c", "-O1", "-g", "-fomit-frame-pointer", "-pthread",
                               *flags)
        self.record(program, how, status=None)
        return list(self.stacks().values())

    def assert_calls(self, frames: list[support.Json], *wanted: str) -> None:
        self.assertEqual(tuple(frame["fn"] for frame in frames if frame["fn"] in wanted), wanted)

    def checkpoints(self) -> list[str]:
        return [str(point["id"]) for point in self.calltrace_json("info", "--json")["checkpoints"]]

    def counts(self, *window: str) -> Counter[str]:
        counts: Counter[str] = Counter()
        for row in self.calltrace_json("stats", "--json", *window)["functions"]:
            counts[support.name_of(row)] += row["calls"]
        return counts

    def test_a_crash_has_every_thread_and_its_lines(self):
        source = (support.PROGRAMS / "stack/crash.c").read_text().splitlines()
        for flags in ([], ["-static"]):
            crashed, waiting = self.crash("plain", *flags)
            self.assert_calls(crashed, "store", "work", "main", "_start")
            self.assert_calls(waiting, "wait_forever")
            for frame, mark in zip(crashed, ("the fault", "the call")):
                self.assertIn(mark, source[int(frame["src"].rpartition(":")[2]) - 1])
        self.assertRegex(self.calltrace("stack").stdout,
                         rb"^thread 1\n  store  at .*crash.c:\d+  \| .*the fault.*\n")

    def test_a_failure_is_named_and_its_moment_leads_back(self):
        self.crash("plain")
        report = self.calltrace_json("stack", "--json", "--at", "failure")
        self.assertEqual(report["failure"], "SIGSEGV")
        self.assert_calls(report["threads"][0]["frames"], "store", "work", "main")
        again = self.calltrace_json("stack", "--json", "--at", report["moment"])
        self.assertEqual((again["moment"], again["threads"]), (report["moment"], report["threads"]))
        self.assertTrue(self.calltrace("stack", "--at", "failure").stdout.decode().startswith(
            f"SIGSEGV\nat {report['moment']}\n\nthread 1\n  store  at "))
        self.assertEqual(self.calltrace("stack", "--at", "end").stdout,
                         self.calltrace("stack").stdout)

    def test_the_moments_thread_comes_first(self):
        self.crash("plain")
        for flags in (["--at", "wait_forever"], ["--thread", "1.1"]):
            stacks = self.stacks(*flags)
            self.assertEqual(list(stacks), ["1.1", "1"])
            self.assert_calls(stacks["1.1"], "wait_forever")
        self.assertEqual([len(frames) for frames in self.stacks("--at", "start").values()], [1])
        for flags in (["--at", "store#2"], ["--at", "store", "--thread", "1.1"], ["--thread", "7"],
                      ["--at", "start", "--checkpoint", "0"]):
            self.assertEqual(self.calltrace("stack", *flags, status=2).stdout, b"")

    def test_a_late_moment_has_whole_stacks_without_tables(self):
        source = self.write("late.c", LATE)
        self.record(self.compile(source, "-O1", "-fno-inline", *NO_TABLES), flags=OFTEN)
        for where, inner in (("leaf#1", ["leaf"]), ("leaf#2", ["leaf", "middle"]),
                             ("in_child", ["in_child"])):
            [frames] = self.stacks("--at", where).values()
            self.assertEqual([frame["fn"] for frame in frames[:len(inner) + 1]], [*inner, "outer"])
            if where != "in_child":
                self.assert_calls(frames, "main", "_start")

    def test_every_linkers_tables_are_found(self):
        self.need("ld.lld", "ld.gold")
        for flag in ("-fuse-ld=lld", "-fuse-ld=gold", "-static-pie", "-Wl,--no-eh-frame-hdr"):
            with self.subTest(flag):
                self.assert_calls(self.crash("handler", flag)[0],
                                  "store", "handle", "<signal>", "work", "main", "_start")

    def test_a_header_with_no_table_is_unwound(self):
        """A linker writes such an .eh_frame_hdr when it cannot sort the entries."""
        program = self.compile("stack/crash.c", "-O1", "-fomit-frame-pointer", "-pthread")
        elf = bytearray(program.read_bytes())
        start, size, count = struct.unpack_from("<32xQ14xHH", elf)
        segments = (struct.unpack_from("<I4xQ", elf, start + i * size) for i in range(count))
        header, = (offset for kind, offset in segments if kind == PT_GNU_EH_FRAME)
        elf[header + 2] = elf[header + 3] = DW_EH_PE_OMIT
        program.write_bytes(elf)
        self.record(program, status=None)
        self.assert_calls(self.stacks()["1"], "store", "work", "main", "_start")

    def test_the_programs_file_may_change_or_go(self):
        before = self.crash("handler")
        self.assert_calls(before[0], "store", "handle", "work", "main", "_start")
        program = self.compile("stack/clone.c", output="crash")
        self.assertEqual(list(self.stacks().values()), before)
        program.unlink()
        self.assertEqual(list(self.stacks().values()), before)

    def test_the_traces_path_may_have_any_character(self):
        before = self.crash("plain")
        moved = (self.folder / "trace.dir").rename(self.folder / "two\nlines and spaces")
        self.assertEqual(list(self.stacks(str(moved)).values()), before)

    def test_a_handler_lies_on_what_it_interrupted(self):
        self.assert_calls(self.crash("handler")[0], "store", "handle", "<signal>", "work", "main")

    def test_a_null_call_has_its_callers(self):
        self.assertEqual([frame["fn"] for frame in self.crash("null")[0][:3]],
                         ["0", "work", "main"])

    def test_a_thread_in_clone_has_its_callers(self):
        program = self.compile("stack/clone.c", "-O1", "-fomit-frame-pointer")
        self.record(program, status=None)
        self.assert_calls(self.stacks()["1"], "main", "_start")

    def test_musl_has_whole_stacks(self):
        for how, calls in ("plain", ()), ("null", ()), ("handler", ("handle", "<signal>", "raise")):
            for flags in ([], ["-static"]):
                program = self.compile("stack/crash.c", "-O1", *flags, compiler="musl-gcc")
                self.record(program, how, status=None)
                crashed, waiting = self.stacks().values()
                self.assert_calls(crashed, *calls, "work", "main")
                self.assert_calls(waiting, "wait_forever")
                self.assertNotIn("gap", [frame.get("kind") for frame in crashed + waiting])

    def test_a_frame_pointer_that_skips_a_caller_is_corrected(self):
        source = self.write("leaf.c", "void leaf(void) { *(volatile int *)0 = 0; }\n")
        leaf = self.compile(source, "-c", "-O1", *NO_TABLES)
        main = self.write("main.c", "void leaf(void);\nvoid work(void) { leaf(); }\n"
                                    "int main(void) { work(); }\n")
        self.record(self.compile(main, "-O0", str(leaf)), status=None)
        self.assert_calls(self.stacks()["1"], "leaf", "work", "main", "_start")

    def record_late(self, *words: str) -> None:
        program = self.compile("stack/late.c", "-O1", "-static", compiler="musl-gcc")
        self.record(program, checkpoint_support.until_checkpoint(6)[-1], *words,
                    flags=support.CHECKPOINTS, status=None)

    def test_calls_from_before_the_checkpoints_are_found(self):
        for words in ((), ("fork",)):
            self.record_late(*words)
            points = self.calltrace_json("info", "--json")["checkpoints"]
            *_, crashed, waiting = self.stacks().values()
            self.assert_calls(crashed, "abort", "give_up", "work", "main")
            self.assert_calls(waiting, "wait_forever", "begin")
            last = max(points, key=lambda point: (point["process"], point["id"]))
            working, _ = self.stacks("--checkpoint", str(last["id"])).values()
            self.assert_calls(working, "work", "main")

    def test_a_window_says_which_callers_it_lacks(self):
        self.record_late()
        start = self.checkpoints()[-3]
        thread = self.tree("--from", start)["threads"][0]
        root, = thread["calls"]
        self.assertEqual((root["fn"], root["kind"]), ("<unknown callers>", "gap"))
        self.assertIn(b"work;give_up;abort",
                      self.calltrace("tree", "--from", start, "--format", "folded").stdout)

    def ruin(self, how: str) -> list[support.Json]:
        program = self.compile("stack/ruin.c", "-O1", "-fno-stack-protector")
        self.record("sh", "-c", f"ulimit -s 512; exec {program} {how}", status=None)
        frames, = self.stacks().values()
        return frames

    def test_overwritten_return_addresses_are_known(self):
        for how in ("zeros", "letters", "return"):
            with self.subTest(how):
                self.assert_calls(self.ruin(how), "overwrite", "work", "main", "_start")

    def test_an_overflow_is_folded_in_text_and_whole_in_json(self):
        wanted = Counter(frame["fn"] for frame in self.ruin("recursion"))
        self.assertGreater(wanted["value"], 10000)
        text = self.calltrace("stack").stdout.decode()
        self.assertLess(text.count("\n"), 150)
        found: Counter[str] = Counter()
        for times, name in re.findall(r"(?m)^ +(?:(\d+) of )?(\S+)  (?:in|at) ", text):
            found[name] += int(times or 1)
        self.assertEqual(found, wanted)

    def test_the_first_checkpoint_is_the_entry_point(self):
        self.crash("plain", "-static")
        self.assertEqual([frame["fn"] for frame in self.stacks("--checkpoint", "0")["1"]],
                         ["_start"])
        self.assertIn(b"no checkpoint 99",
                      self.calltrace("stack", "--checkpoint", "99", status=2).stderr)

    def test_a_program_that_was_replaced_has_no_stack(self):
        self.record("sh", "-c", "exec true")
        frames, = [thread["frames"] for thread in self.calltrace_json("stack", "--json")["threads"]]
        self.assertIn("exit", json.dumps(frames))

    def test_an_interpreter_outside_python_code_is_not_folded(self):
        self.need(str(python_support.SYSTEM))
        self.record(python_support.SYSTEM, *FLAGS, "-c", "pass")
        self.assert_calls(self.stacks()["1"], "exit", "_start")

    def each_python_frames_are_merged_and_have_lines(self, python: Python) -> None:
        script = self.write("aborts.py", ABORTS)
        self.record(python.path, *FLAGS, script, status=None)
        self.assertEqual(
            [(frame["fn"], frame["src"] if frame["kind"] == "python" else None)
             for frame in self.stacks()["1"] if "kind" in frame],
            [("posix.abort", None), ("Shelf.weigh.<locals>.inner", f"{script}:7"),
             ("Shelf.weigh", f"{script}:8"), ("sorted", None), ("rank", f"{script}:12"),
             ("<module>", f"{script}:13")])

    def python_names(self, frames: list[support.Json]) -> list[str]:
        return [frame["fn"] for frame in frames if "kind" in frame]

    @python_support.only_if(lambda python: python.minor >= 12)
    def each_perf_trampolines_change_nothing(self, python: Python) -> None:
        script = self.write("aborts.py", "import os; os.remove(f'/tmp/perf-{os.getpid()}.map')\n"
                            + ABORTS)
        if not python.config.get("PY_HAVE_PERF_TRAMPOLINE"):
            self.skipTest(f"{python.path} has no trampolines")
        self.record(python.path, *FLAGS, "-X", "perf", script, status=None, env={"PYTHON_JIT": "0"})
        self.assertEqual(self.python_names(self.stacks()["1"]),
                         ["posix.abort", "Shelf.weigh.<locals>.inner", "Shelf.weigh", "sorted",
                          "rank", "<module>"])

    def each_subinterpreters_lie_on_their_hosts(self, python: Python) -> None:
        for thread in ("1", "1.1"):
            script = GUESTS.format(code=GUEST_ABORTS, in_thread=thread != "1")
            self.record(python.path, *FLAGS, self.write("guests.py", script), status=None)
            stacks = self.stacks()
            names = [name.rpartition(".")[2] for name in self.python_names(stacks[thread])]
            self.assertEqual(names[:8], ["abort", "inner", "sorted", "outer", "<module>",
                                         "run_string", "visit", "host"])
            if thread != "1":
                self.assertNotIn("inner", self.python_names(stacks["1"]))

    def each_windows_add_up_in_a_subinterpreter(self, python: Python) -> None:
        self.assert_windows_add_up(python, GUESTS.format(code=GUEST_IS_BUSY, in_thread=False))

    def each_windows_add_up(self, python: Python) -> None:
        self.assert_windows_add_up(python, BUSY)

    def each_windows_add_up_during_a_collection(self, python: Python) -> None:
        self.assert_windows_add_up(python, COLLECTED)

    def assert_windows_add_up(self, python: Python, script: str) -> None:
        self.record(python.path, *FLAGS, self.write("busy.py", script), flags=OFTEN)
        ids = self.checkpoints()
        self.assertGreater(len(ids), 2)
        ids = ids[::-(-len(ids) // WINDOWS_MAX)]
        parts = self.counts("--from", ids[-1])
        for start, stop in zip(ids, ids[1:]):
            parts += self.counts("--from", start, "--to", stop)
        whole = self.counts()
        self.assertEqual((whole - parts, parts - whole), ({}, {}))
