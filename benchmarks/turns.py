"""What the benchmarks share: taking turns, ratios of paired measurements, the machine's name."""

import math
import os
import signal
import statistics
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from scipy import stats

from gresbench.machine import cpus

PLAYERS = Path(__file__).with_name("players")


class Player:
    """A program that computes only during its turn. `cpus` confines it."""

    def __init__(self, *command, cpus=None, **environment):
        self.process = subprocess.Popen(
            list(map(str, command)),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            text=True,
            env=os.environ | {"PYTHONUNBUFFERED": "1"} | environment,
            preexec_fn=cpus and (lambda: os.sched_setaffinity(0, cpus)),
        )

    def until(self, is_last):
        """Let it run until it prints such a line, and return that."""
        self.process.send_signal(signal.SIGCONT)
        if (line := next(filter(is_last, self.process.stdout), None)) is None:
            sys.exit(f"ended early; run it alone to see why: {' '.join(self.process.args)}")
        self.process.send_signal(signal.SIGSTOP)  # or its idle threads would spin
        return line

    def turn(self, request=""):
        """Of a program that answers each line of input with a time."""
        print(request, file=self.process.stdin, flush=True)
        return float(self.until(bool))

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()


@dataclass(frozen=True)
class Outcome:
    """A row of the table. A target is a floor for the ratio, or with `at_most` a cap."""

    measure: str
    ratios: list[float]
    figures: str = ""
    must: float | None = None
    aim: float | None = None
    at_most: bool = False

    def _against(self, target):
        if target is None:
            return ""
        mean, low, high = interval(self.ratios)
        is_met = mean <= target if self.at_most else mean >= target
        doubt = ", within noise" if low < target < high else ""
        bound = "at most " * self.at_most
        return f"{bound}{target:g}x: {'met' if is_met else '**missed**'}{doubt}"

    def __str__(self):
        targets = map(self._against, (self.must, self.aim))
        cells = [self.measure, self.figures, describe_ratios(self.ratios), *targets]
        return f"| {' | '.join(cells)} |"


def paired(measure, pairs, unit, **targets):
    """Of pairs of rates, ours and then the other's."""
    ours, other = (statistics.harmonic_mean(side) for side in zip(*pairs, strict=True))
    figures = " against ".join(
        f"{rate:,.0f}" if rate >= 100 else f"{rate:#.3g}" for rate in (ours, other)
    )
    return Outcome(measure, [rate / rival for rate, rival in pairs], f"{figures} {unit}", **targets)


def interval(ratios):
    """The geometric mean of paired ratios, and the ends of its 95% interval."""
    logs = [math.log(ratio) for ratio in ratios]
    half = stats.t.ppf(0.975, len(logs) - 1) * statistics.stdev(logs) / math.sqrt(len(logs))
    mean = statistics.fmean(logs)
    return math.exp(mean), math.exp(mean - half), math.exp(mean + half)


def describe_ratios(ratios):
    return "{:.2f}x ({:.2f} to {:.2f})".format(*interval(ratios))


def machine():
    return f"{cpus.model_name()}, {sum(map(len, cpus.usable_cores()))} CPUs"
