"""A program cannot tell that it is translated: it keeps its state, and dies as it would have."""
import signal
import sys
from functools import partialmethod
from pathlib import Path

import support

ROUNDS = 3000  # as in state.S
DEATHS = {"wild_jump": "SIGSEGV", "wild_return": "SIGSEGV", "null_call": "SIGSEGV",
          "noncanonical_call": "SIGSEGV", "unreadable_target": "SIGSEGV", "data_call": "SIGSEGV",
          "breakpoint": "SIGTRAP", "undefined": "SIGILL", "privileged": "SIGSEGV",
          "divide": "SIGFPE", "overflow": "SIGSEGV"}

sys.setrecursionlimit(20000)


class MachineState(support.TestCase):
    def check_state(self, *flags: str) -> None:
        if {"avx2", "bmi2"} <= set(Path("/proc/cpuinfo").read_text().split()):
            flags += ("-mavx2",)
        program = self.compile("machine/state.S", *flags)
        self.command(program)
        for recording, replaying in "01", "10":
            self.assert_replays(self.record(program, env={"CALLTRACE_QUICK_LOOP": recording}))
            stats = self.calltrace_json("stats", "--json", env={"CALLTRACE_QUICK_LOOP": replaying})
            self.assertEqual([row["calls"] for row in stats["functions"]
                              if row["fn"].startswith("check_") and row.get("in") == program.name],
                             [ROUNDS] * 8)

    def test_state_is_kept_in_a_pie(self):
        self.check_state("-pie")

    def test_state_is_kept_at_a_fixed_address(self):
        self.check_state("-no-pie")

    def check_death(self, way: str) -> None:
        number = signal.Signals[DEATHS[way]]
        program = self.compile("machine/crash.c")
        native = self.command(program, way, status=-number)
        recorded = self.record(program, way, status=128 + number)
        self.assertEqual(recorded.stdout, native.stdout)
        self.assert_replays(recorded)
        tree = self.tree()
        self.assertEqual((tree["exit"], tree["complete"]), ({"signal": number.name}, True))
        self.assertEqual({call.get("end") for call in support.find_calls(tree, way)}, {"open"})


for death in DEATHS:
    setattr(MachineState, f"test_dies_of_{death}", partialmethod(MachineState.check_death, death))
