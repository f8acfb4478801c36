"""How often the purchase intervals hold the true ratio, in seeded simulations."""

from pathlib import Path

import numpy as np
import pytest

from gresbench.analysis import stats
from gresbench.analysis.purchase.ranking import rank
from gresbench.analysis.purchase.terms import NodeRate, Offer, Part, Purchase, Terms, Workload

RATES = {"a": [100, 10, 50], "b": [300, 12, 90], "c": [150, 40, 60]}
SHARES, TRIALS = (3, 1, 2), 1000
TERMS = Terms(Path(), "", None, None, None, {}, [Offer(target, 1, 1) for target in RATES])


def ranked(samples):
    """`samples` has, by target, the jobs' rates of each workload."""

    def node_rate(jobs):
        return NodeRate(stats.harmonic_mean(jobs), stats.standard_error(jobs), len(jobs), None)

    parts = [
        Part("", share, [Workload("", {t: node_rate(s[at]) for t, s in samples.items()}, {})])
        for at, share in enumerate(SHARES)
    ]
    ranking = rank(Purchase(TERMS, parts, {}, "a", {}, {}, [], ""))
    return {standing.offer.target: standing for standing in ranking.ranked}


@pytest.mark.slow
@pytest.mark.parametrize("jobs", [(3, 3, 3), (3, 10, 5)])
@pytest.mark.parametrize(
    ("shared", "own", "most"), [(0.04, 0, 0.98), (0.03, 0.02, 1), (0, 0.04, 1)]
)
def test_the_intervals_hold_the_truth_about_95_times_in_100_or_more(jobs, shared, own, most):
    """`shared` is the noise that a job gives all its cases, and `own` that of each case."""
    chance = np.random.default_rng(19)
    truth = ranked({target: [[rate] * 3 for rate in rates] for target, rates in RATES.items()})
    assert list(truth) == ["b", "c", "a"]
    held = np.zeros(2)
    for _ in range(TRIALS):
        samples = {}
        for (target, rates), count in zip(RATES.items(), jobs, strict=True):
            noise = chance.normal(0, shared, count) + chance.normal(0, own, (len(rates), count))
            samples[target] = (np.array(rates)[:, None] * np.exp(noise)).tolist()
        found = ranked(samples)
        value, behind = found["b"].value, found["c"].against_first
        held += [
            value.low <= truth["b"].value.value <= value.high,
            bool(behind) and behind.low <= truth["c"].against_first.value <= behind.high,
        ]
    # Welch's interval is a little short when 3 jobs meet 10.
    assert all(0.92 <= share <= most for share in held / TRIALS)
