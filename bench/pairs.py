"""Compares two commands by running them in turn, so that a drifting machine affects both."""
from __future__ import annotations

from dataclasses import dataclass
from statistics import median

from .runner import Command, Runner


@dataclass(frozen=True)
class Comparison:
    ratios: list[float]  # one for each pair
    seconds: float
    baseline_seconds: float

    @property
    def ratio(self) -> float:
        return median(self.ratios)


def compare(runner: Runner, command: Command, baseline: Command, pairs: int) -> Comparison:
    """The caller warms up whatever should be warm."""
    times = [(runner.run(baseline).seconds, runner.run(command).seconds) for _ in range(pairs)]
    return Comparison(ratios=[own / base for base, own in times],
                      seconds=median(own for _, own in times),
                      baseline_seconds=median(base for base, _ in times))
