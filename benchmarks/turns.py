"""What the benchmarks share: ratios of paired measurements, and the machine's description."""

import math
import statistics

from scipy import stats

from gresbench.hardware import cpus


def describe_ratios(ratios):
    """The geometric mean of paired ratios, with its 95% interval."""
    logs = [math.log(ratio) for ratio in ratios]
    half = stats.t.ppf(0.975, len(logs) - 1) * statistics.stdev(logs) / math.sqrt(len(logs))
    mean = statistics.fmean(logs)
    return f"{math.exp(mean):.2f}x ({math.exp(mean - half):.2f} to {math.exp(mean + half):.2f})"


def machine():
    return f"{cpus.model_name()}, {sum(map(len, cpus.usable_cores()))} CPUs"
