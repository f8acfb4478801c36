"""What the benchmarks share: taking turns, ratios of paired measurements, the machine's name."""

import math
import os
import signal
import statistics
import subprocess
import sys

from scipy import stats

from gresbench.hardware import cpus


class Player:
    """A program that answers each line of input with a time, and is paused in between."""

    def __init__(self, *command, **environment):
        self.process = subprocess.Popen(
            list(map(str, command)),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            text=True,
            env=os.environ | environment,
        )

    def turn(self):
        self.process.send_signal(signal.SIGCONT)
        print(file=self.process.stdin, flush=True)
        if not (answer := self.process.stdout.readline()):
            sys.exit(f"ended early; run it alone to see why: {' '.join(self.process.args)}")
        self.process.send_signal(signal.SIGSTOP)  # or its idle threads would spin
        return float(answer)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()


def describe_ratios(ratios):
    """The geometric mean of paired ratios, with its 95% interval."""
    logs = [math.log(ratio) for ratio in ratios]
    half = stats.t.ppf(0.975, len(logs) - 1) * statistics.stdev(logs) / math.sqrt(len(logs))
    mean = statistics.fmean(logs)
    return f"{math.exp(mean):.2f}x ({math.exp(mean - half):.2f} to {math.exp(mean + half):.2f})"


def machine():
    return f"{cpus.model_name()}, {sum(map(len, cpus.usable_cores()))} CPUs"
