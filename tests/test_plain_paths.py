"""One trace gives the same bytes with fast paths on and with CALLTRACE_PLAIN switching them off."""
from __future__ import annotations

import json
from functools import partialmethod

import python_support
import support
from test_calls import header

NATIVE = ("calls/tail_calls.c", "calls/jumps_not_calls.c", "calls/cold_part.c", "calls/plt_lazy.c",
          "calls/retpoline.c", "calls/deep_recursion.c", "calls/longjmp_regrow.c",
          "calls/throw_rethrow.cc", "signals/altstack.c", "signals/edit_context.c",
          "signals/jump_from_altstack.c", "threads/condition_barrier.c", "threads/cancel.c",
          "threads/fiber_resume.c", "calls/frames_by_hand.c")

# A shortcut is learnt the first time that a site runs, so this does each thing many times.
REPEATED = """
#include <csetjmp>
#include <csignal>
#include <thread>
#include <ucontext.h>
#define KEEP extern "C" __attribute__((noipa))
static ucontext_t home, fiber;
static jmp_buf back;
static char stack[1 << 16];
KEEP int odd(int n);
KEEP int even(int n) { return n ? odd(n - 1) : 1; }
KEEP int odd(int n) { return n ? even(n - 1) : 0; }
KEEP void escape(int n) { if (n % 2) longjmp(back, 1); }
KEEP void thrower(int n) { if (n % 3) throw n; }
KEEP void handler(int n) { even(n); }
KEEP void body() { for (;;) { even(3); swapcontext(&fiber, &home); } }
KEEP void turn(int n) {
    even(n);
    if (!setjmp(back)) escape(n);
    try { thrower(n); } catch (int) { odd(2); }
    raise(SIGUSR1);
    swapcontext(&home, &fiber);
    std::thread(even, n).join();
}
int main() {
    signal(SIGUSR1, handler);
    getcontext(&fiber);
    fiber.uc_stack = { stack, 0, sizeof stack };
    makecontext(&fiber, body, 0);
    for (int n = 0; n < 40; n++) turn(n);
}
"""


@python_support.on_each_python
class Shortcuts(support.TestCase):
    def output(self, plain: str, *words: str) -> bytes:
        return self.calltrace(*words, env={"CALLTRACE_PLAIN": plain}).stdout

    def assert_same(self, function: str, *words: str) -> None:
        """`function` is one that the output must name."""
        fast, plain = self.output("", *words), self.output("shortcuts,bindings,inlining", *words)
        self.assertIn(json.dumps(function).encode(), plain)
        for number, lines in enumerate(zip(fast.splitlines(), plain.splitlines()), 1):
            self.assertEqual(*lines, f"line {number} of {words}")
        self.assertEqual(len(fast), len(plain))

    def assert_same_calls(self, function: str) -> None:
        """Shortcuts have one loop that stores calls, and another that only counts them."""
        self.assert_same(function, "tree", "--format", "jsonl")
        self.assert_same(function, "stats", "--json")

    def check_native(self, name: str) -> None:
        self.record(self.compile(name, *header(support.PROGRAMS / name, "build").split()))
        self.assert_same_calls("main")

    def test_every_kind_of_transfer_repeated(self):
        self.record(self.compile(self.write("repeated.cc", REPEATED), "-O2", "-pthread"))
        self.assert_same_calls("body")

    def each_generators_and_exceptions(self, python):
        script = self.write("script.py", "def count(n):\n"
                                         "    yield from range(n)\n"
                                         "    raise KeyError(n)\n"
                                         "for n in range(40):\n"
                                         "    try:\n"
                                         "        sorted(count(n), key=lambda x: abs(-x))\n"
                                         "    except KeyError:\n"
                                         "        len(str(n))\n")
        self.record(python.path, *python_support.FLAGS, script)
        self.assert_same_calls("count")
        self.assert_same("count", "stats", "--json", "--internals")


for program in NATIVE:
    setattr(Shortcuts, f"test_{(support.PROGRAMS / program).stem}",
            partialmethod(Shortcuts.check_native, program))


class Switches(support.TestCase):
    def check_threads(self, count):
        program = self.compile("cliffs/relay.c", "-O2", "-pthread", "-lm")
        recorded = self.record(program, str(count))
        self.assertEqual(recorded.stdout, self.command(program, str(count)).stdout)
        for words in ["replay"], ["tree"], ["stats", "--blocks", "--json"], ["stack", "--json"]:
            fast, plain = (self.calltrace(*words, env={"CALLTRACE_PLAIN": plain}).stdout
                           for plain in ("", "switches"))
            self.assertTrue(fast)
            self.assertEqual(fast, plain, words)

    def test_a_few_threads(self):
        self.check_threads(4)

    def test_more_threads_than_the_runtime_keeps(self):
        self.check_threads(300)


class ReadAhead(support.TestCase):
    def test_a_stream_of_many_chunks_whole_and_cut_short(self):
        self.record(self.compile("cliffs/clocks.c", "-O1"), env={"CALLTRACE_PLAIN": "clocks"})
        stream = self.folder / "trace.dir/streams/0"
        for status in 0, 1:
            fast, plain = (self.calltrace("tree", env={"CALLTRACE_PLAIN": plain}, status=status)
                           for plain in ("", "read-ahead"))
            self.assertIn(b"nanoseconds", fast.stdout)
            self.assertEqual((fast.stdout, fast.stderr), (plain.stdout, plain.stderr))
            stream.write_bytes(stream.read_bytes()[:stream.stat().st_size * 3 // 4])


class Variable(support.TestCase):
    def test_an_unknown_name_is_an_error_that_lists_the_known_ones(self):
        self.record("true")
        for names in ("shortcut", "all,shortcut", "shortcuts,shortcut"):
            failed = self.calltrace("stats", env={"CALLTRACE_PLAIN": names}, status=2)
            self.assertRegex(failed.stderr,
                             rb"CALLTRACE_PLAIN: .* 'shortcut'; choose from all, shortcuts")
