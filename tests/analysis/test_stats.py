import math

import numpy as np
import pytest
from scipy import stats as reference

from gresbench.analysis import stats


def sample(rates):
    return rates if isinstance(rates, stats.Sample) else stats.Sample.of(rates)


def rate(rates):
    return stats.estimate(sample(rates))


def ratio(top, bottom):
    return stats.ratio(sample(top), sample(bottom))


def test_a_rate_is_the_total_work_over_the_total_time():
    assert rate([30, 60]).value == pytest.approx(40)


def test_fewer_than_three_repeats_give_no_interval():
    assert math.isnan(rate([99, 101]).low)
    assert math.isnan(ratio([99, 100, 101], [50, 51]).high)


def test_identical_repeats_give_a_point():
    assert rate([4, 4, 4]) == (4, 4, 4)


def test_a_ratio_has_the_width_of_welchs_interval():
    fast, slow = [190, 200, 215, 204], [99, 100, 101]
    low, high = reference.ttest_ind(
        np.log(fast), np.log(slow), equal_var=False
    ).confidence_interval()
    found = ratio(fast, slow)
    assert found.high / found.low == pytest.approx(math.exp(high - low))
    assert found.value == pytest.approx(reference.hmean(fast) / reference.hmean(slow))


@pytest.mark.parametrize("repeats", [3, 10])
def test_intervals_hold_the_true_rate_95_times_in_100(repeats):
    seconds = np.random.default_rng(0).normal(1, 0.05, (3000, repeats))
    found = [rate(list(1 / each)) for each in seconds]
    assert np.mean([one.low < 1 < one.high for one in found]) == pytest.approx(0.95, abs=0.012)


TRIALS = 20_000


def coverage(estimates, truth):
    return np.mean([each.low < truth < each.high for each in estimates])


def draws(seed, repeats, noise):
    return np.random.default_rng(seed).lognormal(0, noise, (TRIALS, repeats))


@pytest.mark.parametrize("repeats", [3, 5])
def test_intervals_over_jobs_cover_93_to_97_in_100(repeats):
    """Speedup and efficiency are this same ratio, times a constant."""
    fast, slow = (2 * draws(1, repeats, 0.03)).tolist(), draws(2, repeats, 0.01).tolist()
    alike = (2 * draws(3, repeats, 0.01)).tolist()
    assert 0.93 <= coverage(map(rate, fast), 2) <= 0.97
    assert 0.93 <= coverage(map(ratio, fast, slow), 2) <= 0.97
    assert 0.93 <= coverage(map(ratio, alike, slow), 2) <= 0.97


@pytest.mark.slow
@pytest.mark.parametrize("nodes", [3, 5])
def test_intervals_over_nodes_cover_the_partitions_true_figures(nodes):
    """Nodes differ by 3%, and each runs two jobs with 1% noise."""

    def samples(node_seed, seed):
        rates = np.tile(draws(node_seed, nodes, 0.03), 2) * draws(seed, 2 * nodes, 0.01)
        return [
            stats.Sample.of(each, [(node_seed, n) for n in range(nodes)] * 2)
            for each in rates.tolist()
        ]

    here, there, same_nodes = samples(1, 2), samples(3, 4), samples(1, 5)
    assert 0.93 <= coverage(map(rate, here), 1) <= 0.97
    assert 0.93 <= coverage(map(ratio, here, there), 1) <= 0.97
    assert 0.93 <= coverage(map(ratio, here, same_nodes), 1) <= 0.97
    assert coverage((rate(each.jobs) for each in here), 1) < 0.9, "over jobs it is too narrow"


@pytest.mark.parametrize(
    ("low", "high", "verdict", "mirrored"),
    [
        (1.06, 1.2, "faster", "slower"),
        (0.97, 1.04, "equivalent", "equivalent"),
        (1.01, 1.04, "equivalent", "equivalent"),
        (1.03, 1.09, "inconclusive", "inconclusive"),
        (math.nan, math.nan, None, None),
    ],
)
def test_a_verdict_needs_the_whole_interval(low, high, verdict, mirrored):
    assert stats.verdict(stats.Estimate(1, low, high), 0.05) == verdict
    assert stats.verdict(stats.Estimate(1, 1 / high, 1 / low), 0.05) == mirrored
