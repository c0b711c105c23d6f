"""Threads, timers and forks at once, in an order that a seed picks.

STRESS_SEEDS="5 6 7" runs other seeds.
"""
from __future__ import annotations

import os
from functools import partialmethod

import support
import thread_support


class Stress(thread_support.SelfChecking):
    def mix(self, seed: str, flags: list[str]) -> None:
        program = self.build(support.PROGRAMS / "stress/mix.c")
        _, printed = self.trace(program, seed, flags=flags)
        for name in "add_locked", "in_child", "in_helper", "on_timer", "on_poke":
            self.assertGreater(printed[name], 0, name)


for each in os.environ.get("STRESS_SEEDS", "1 2 3").split():
    setattr(Stress, f"test_seed_{each}", partialmethod(Stress.mix, each, []))
    setattr(Stress, f"test_seed_{each}_chaos", partialmethod(Stress.mix, each, ["--chaos"]))
