"""How often `trend` is right, on simulated histories. Run this file for the figures in the docs."""

import math
import sys
from collections import Counter
from functools import partial

import numpy as np
import pytest

from gresbench.analysis import trends
from gresbench.analysis.history import History
from gresbench.analysis.trends import Subject

CASES, WEEKLY = 50, math.log(0.98)
HIT = {"all cases": Subject(), "one case": Subject(0), "one node": Subject(None, 0)}


def simulated(seed, weeks, repeats, *, nodes=1, pool=0, shared=0, gaps=0, hit=None, steady=0):
    """Each of `nodes` runs all repeats; or else each repeat lands on any node of `pool`."""
    chance = np.random.default_rng([seed, weeks, repeats])
    jobs = np.full((weeks, CASES, pool or nodes), 0 if pool else repeats)
    for week in range(weeks if pool else 0):
        jobs[week, :, chance.choice(pool, repeats, replace=False)] = 1
    jobs[:-1] *= chance.random((weeks - 1, 1, jobs.shape[2])) >= gaps
    jobs[:-1] *= chance.random((weeks - 1, CASES, 1)) >= gaps
    cells = chance.normal(0, 0.01, jobs.shape) / np.sqrt(np.maximum(jobs, 1))
    cells += chance.normal(5, 1, (CASES, 1)) + chance.normal(0, 0.03, jobs.shape[2])
    cells += chance.normal(0, shared, (weeks, 1, 1))
    if hit is not None:
        case, place = (slice(None) if at is None else slice(at, at + 1) for at in hit)
        cells[:, case, place] += WEEKLY * np.maximum(np.arange(weeks) - steady, 0)[:, None, None]
    met = jobs.any((0, 1))
    return trends.of(History.of((cells * (jobs > 0))[:, :, met], jobs[:, :, met]), 0.05)


def verdicts(trials, weeks, repeats, **site):
    """`weeks` are the lengths of history, which the trials take in turn."""
    return Counter(
        simulated(seed, weeks[seed % len(weeks)], repeats, **site).verdict for seed in range(trials)
    )


@pytest.mark.slow
@pytest.mark.parametrize("repeats", [1, 3])
@pytest.mark.parametrize("weeks", [[3], range(4, 27)])
def test_a_steady_history_passes(weeks, repeats):
    assert verdicts(46, weeks, repeats, nodes=3)["pass"] >= 0.95 * 46


@pytest.mark.slow
@pytest.mark.parametrize("repeats", [1, 3])
@pytest.mark.parametrize("hit", HIT)
def test_two_percent_a_week_is_caught_by_week_six_and_blamed_rightly(hit, repeats):
    nodes = 3 if hit == "one node" else 1
    found = [simulated(seed, 6, repeats, nodes=nodes, hit=HIT[hit]) for seed in range(40)]
    blamed = [{e.subject for e in each.events if e.verdict == "fail"} for each in found]
    assert blamed.count({HIT[hit]}) >= 0.9 * 40


@pytest.mark.slow
@pytest.mark.parametrize("site", [{"pool": 8}, {"nodes": 4, "gaps": 0.2}, {"shared": 0.01}])
def test_other_nodes_gaps_and_slow_weeks_are_no_fall(site):
    found = verdicts(16, [6, 12], 3, **site)
    assert found["pass"] >= 15
    assert not found["fail"]


def after_falls(trials, shape, falls, *, repeats=3, noise=0.01):
    """`shape` is of weeks, cases and nodes. A fall is an index of those, and the speed there."""
    speeds, jobs = np.ones(shape), np.full(shape, repeats)
    for where, speed in falls:
        speeds[where] = speed
    found = Counter()
    for seed in range(trials):
        errors = np.random.default_rng(seed).normal(0, noise / math.sqrt(repeats), shape)
        found[trends.of(History.of(np.log(speeds) + errors, jobs), 0.05).verdict] += 1
    return found


ALL_FALL, SMALL = (np.s_[5:], 0.96), (8, 6, 4)
NEAR_THE_MARGIN = {
    "all 4%": partial(after_falls, shape=SMALL, falls=[ALL_FALL]),
    "all 4%, a case 7%": partial(after_falls, shape=SMALL, falls=[ALL_FALL, (np.s_[5:, 0], 0.93)]),
    "a node 4%, then 7%": partial(
        after_falls, shape=(10, 1, 4), falls=[(np.s_[5:, :, 0], 0.96), (np.s_[9, :, 0], 0.93)]
    ),
    "noisy, a case on a node 12%": partial(
        after_falls, shape=(8, 6, 8), falls=[(np.s_[7, 0, 0], 0.88)], repeats=1, noise=0.03
    ),
    "noisy, steady": partial(after_falls, shape=(8, 6, 8), falls=[], repeats=1, noise=0.03),
}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "passes"),
    [
        ("all 4%", range(18, 21)),
        ("all 4%, a case 7%", [0]),
        ("a node 4%, then 7%", [0]),
        ("noisy, a case on a node 12%", range(7)),
        ("noisy, steady", range(18, 21)),
    ],
)
def test_falls_near_the_margin(name, passes):
    assert NEAR_THE_MARGIN[name](20)["pass"] in passes


SITES = ({}, {"nodes": 4}, {"nodes": 4, "gaps": 0.2}, {"shared": 0.01}, {"pool": 8})


def show(count, site):
    for repeats in (3, 1):
        found = {"steady": verdicts(count, range(3, 27), repeats, **site)}
        found["steady for 3"] = verdicts(count, [3], repeats, **site)
        for name, hit in HIT.items():
            if name != "one node" or "nodes" in site:
                found[name] = verdicts(count, [6], repeats, hit=hit, **site)
        print(site, repeats, {name: dict(each) for name, each in found.items()}, flush=True)


if __name__ == "__main__":
    count = int(sys.argv[1])
    for at, each in enumerate(SITES):
        show(count if at < 2 else count // 3, each)
    for name, run in NEAR_THE_MARGIN.items():
        print(name, dict(run(count)))
