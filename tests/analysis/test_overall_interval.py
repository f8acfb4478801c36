"""The intervals of the overall ratio and of costs."""

import math

import pytest

from gresbench.core.jobs import Target
from helpers import a_case, a_record

LENET, VGG = a_case(), a_case("vgg16")


def on(target, case, rates):
    return [a_record(case, target=target, repeat=n, rate=r) for n, r in enumerate(rates, 1)]


def test_the_overall_interval_is_the_geometric_mean_of_the_workloads_ends(store):
    store(*on("a", LENET, [99, 100, 101]), *on("a", VGG, [10, 11, 12]))
    built = store(*on("b", LENET, [190, 200, 210]), *on("b", VGG, [30, 31, 32]))
    ratios, overall = built.comparison.query("target == 'b'"), built.overall.iloc[0]
    for end in ("ci_low", "ci_high"):
        assert overall[end] == pytest.approx(math.sqrt(ratios[end].prod()))
    assert overall.ci_low < overall.geometric_mean < overall.ci_high


def test_one_workload_with_two_jobs_leaves_the_overall_ratio_without_an_interval(store):
    store(*on("a", LENET, [99, 100, 101]), *on("a", VGG, [10, 11, 12]))
    built = store(*on("b", LENET, [190, 200, 210]), *on("b", VGG, [30, 31]))
    assert built.overall[["ci_low", "ci_high"]].isna().all(axis=None)


def test_the_lowest_cost_comes_from_the_highest_rate(store):
    built = store(*on(Target("a", "gpu", [1], cost_per_device_hour=3.6), LENET, [90, 100, 110]))
    rate = built.summary.iloc[0]
    for row in (rate, built.advice.iloc[0]):
        assert [row.cost_ci_low, row.cost_per_million, row.cost_ci_high] == pytest.approx(
            [1000 / rate.ci_high, 1000 / rate.throughput, 1000 / rate.ci_low]
        )
