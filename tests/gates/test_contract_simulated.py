"""How often a contract is judged rightly, by seeded simulation with log-normal noise.

`python tests/gates/test_contract_simulated.py 1000` prints the table of docs/accepting.md.
"""

import sys
from collections import Counter

import numpy as np
import pytest

from gresbench.analysis import stats, thresholds
from gresbench.analysis.thresholds import Readings


def judged(rates):
    """`rates` has a row for each node. The limit is 1."""
    peers = [Readings(n, stats.harmonic_mean(row), row) for n, row in enumerate(rates.tolist())]
    return thresholds.verdicts(thresholds.trials(peers, 1, at_least=True))


def shares(trials, nodes, repeats, level, *, noise=0.01, spread=0.0):
    """Of the deliveries' verdicts."""
    chance, found = np.random.default_rng(0), Counter()
    for _ in range(trials):
        true = level * chance.lognormal(0, spread, (nodes, 1))
        each = set(judged(true * chance.lognormal(0, noise, (nodes, repeats))))
        found["fail" if "fail" in each else "pass" if each == {"pass"} else "undecided"] += 1
    return {verdict: found[verdict] / trials for verdict in ("pass", "fail", "undecided")}


@pytest.mark.slow
@pytest.mark.parametrize(("nodes", "repeats"), [(16, 1), (16, 3), (1, 3)])
def test_a_short_delivery_fails_and_one_just_at_its_figure_seldom_does(nodes, repeats):
    assert shares(100, nodes, repeats, 0.92, spread=0.02)["fail"] >= 0.95
    assert shares(300, nodes, repeats, 1)["fail"] <= 0.075


@pytest.mark.parametrize(
    ("nodes", "repeats", "noise"), [(1, 3, 1), (3, 1, 1), (8, 3, 1), (8, 3, 5)]
)
def test_a_node_just_short_seldom_passes_even_if_it_is_the_noisy_one(nodes, repeats, noise):
    chance, passes = np.random.default_rng(0), 0
    for _ in range(400):
        logs = chance.normal(0, 0.01, (nodes, repeats))
        logs[0] *= noise
        passes += judged(0.9999 * np.exp(logs))[0] == "pass"
    assert passes / 400 <= 0.09


def test_the_repeats_asked_for_usually_decide():
    chance, decided = np.random.default_rng(0), []
    for _ in range(60):
        rates = 1.02 * chance.lognormal(0, 0.03, (8, 3))
        peers = [Readings(n, stats.harmonic_mean(row), row) for n, row in enumerate(rates.tolist())]
        trial = thresholds.trials(peers, 1, at_least=True)[0]
        needed = thresholds.repeats_needed(trial, 8)
        if needed and trial.value > 1 and judged(rates)[0] == "undecided":
            again = trial.value * chance.lognormal(0, 0.03, (8, needed))
            decided.append(judged(again)[0] == "pass")
    assert len(decided) > 10
    assert np.mean(decided) >= 0.6


if __name__ == "__main__":
    count = int(sys.argv[1])
    for size in ((1, 1), (1, 3), (2, 3), (16, 1), (16, 3)):
        short, exact = shares(count, *size, 0.92, spread=0.02), shares(count, *size, 1)
        near, good = shares(count, *size, 0.999), shares(count, *size, 1.08, spread=0.02)
        cells = (short["fail"], near["pass"], exact["fail"], good["pass"])
        print("|", " | ".join([*map(str, size), *(f"{cell:.1%}" for cell in cells)]), "|")
