"""What all benchmarks share."""

import contextlib
import os
import re
import statistics
import time
from dataclasses import dataclass
from pathlib import Path

from support.process import BINARY, Mock


@dataclass
class Effort:
    """How much to measure. A quick run shows only that the benchmarks work."""

    is_quick: bool

    def of(self, full, quick):
        return quick if self.is_quick else full

    def medians(self, *measures):
        """They take turns, and each counts relative to its round, so that a slow spell cancels out."""
        # The first round warms up.
        rounds = [[measure() for measure in measures] for _ in range(self.of(26, 2))][1:]
        paces = [statistics.geometric_mean(values) for values in rounds]
        shares = [[value / pace for value in values] for values, pace in zip(rounds, paces, strict=True)]
        return [statistics.median(paces) * statistics.median(values) for values in zip(*shares, strict=True)]


@dataclass
class Row:
    work: str
    own: str
    peer: str
    figure: float
    unit: str
    target: float
    is_least: bool = True

    def __str__(self):
        is_met = self.figure >= self.target if self.is_least else self.figure <= self.target
        figure = f"{self.figure:,.0f}" if self.figure >= 100 else f"{self.figure:.3g}"
        target = f"{'at least' if self.is_least else 'at most'} {self.target:,}"
        cells = [self.work, self.own, self.peer, f"{figure} {self.unit}", target, "yes" if is_met else "**no**"]
        return f"| {' | '.join(cells)} |"


def server(*options):
    return Mock([BINARY, *options, "--port", 0])


def cpu_s(mock):
    """Of all its threads. Linux gives each process a clock."""
    return time.clock_gettime(~mock.process.pid << 3 | 2)


def cpu_of(mock, work):
    before_s = cpu_s(mock)
    work()
    return cpu_s(mock) - before_s


def timed(work, clock=time.perf_counter):
    before_s = clock()
    work()
    return clock() - before_s


def resident_mb(mock, key="VmRSS"):
    return int(re.search(rf"{key}:\s+(\d+)", Path(f"/proc/{mock.process.pid}/status").read_text())[1]) * 1.024 / 1000


def peak_mb(mock):
    return resident_mb(mock, "VmHWM")


@contextlib.contextmanager
def on_one_core():
    """This process, and those that it starts meanwhile."""
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(cores)})
    try:
        yield
    finally:
        os.sched_setaffinity(0, cores)
