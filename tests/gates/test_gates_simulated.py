"""How often the gates are right. Run this file as a script for the figures in docs/gates.md."""

import sys
from collections import Counter

import numpy as np
import pandas as pd
import pytest

from gresbench.analysis import acceptance, regression
from gresbench.analysis.regression import Job

SAME, OTHER, UNKNOWN = "abcabc", "abcdef", [None] * 6  # the hosts of three repeats, twice


def compared(trials, hosts, *, slowdown=0.0, noise=0.01, spread=0.0, cases=50):
    """The share of each verdict. The first case is the one that slows."""
    random, verdicts = np.random.default_rng(1), Counter()
    for _ in range(trials):
        nodes = {host: random.normal(0, spread) for host in dict.fromkeys(hosts)}
        errors = random.normal(size=(cases, 6)) * np.reshape(noise, (-1, 1))
        rates = np.exp(errors + [nodes[host] for host in hosts])
        rates[0, 3:] *= 1 - slowdown
        jobs = [list(map(Job, each, hosts)) for each in rates.tolist()]
        differences = [regression.difference(each[:3], each[3:]) for each in jobs]
        found = {each.verdict for each in regression.judge(differences, ["gpu"] * cases, 0.05)}
        verdicts[next(each for each in ("regression", "undecided", "pass") if each in found)] += 1
    return Counter({verdict: count / trials for verdict, count in verdicts.items()})


def fleets(trials, nodes, *, cases=1, slow_cases=0, repeats=1, shared=True):
    """A target for each trial: 2% spread, for all cases or for each, and 1% noise on top."""
    random, shape = np.random.default_rng(2), (trials, nodes, cases, repeats)
    spread = random.normal(0, 0.02, (trials, nodes, 1 if shared else cases, 1))
    rates = np.exp(spread + random.normal(0, 0.01, shape))
    rates[:, 0, :slow_cases] *= 0.85
    names = ["target", "host", "case_id", "repeat"]
    table = pd.MultiIndex.from_product([list(map(str, range(n))) for n in shape], names=names)
    rows = table.to_frame(index=False)
    rows = rows.assign(case=rows["case_id"], device=acceptance.WHOLE_NODE, speed=rates.ravel())
    return rows.reindex(columns=acceptance.COLUMNS, fill_value="")


def accepted(trials, nodes, **options):
    """The shares of fleets in which the first node is slow, any is slow, and all pass."""
    units = acceptance.against_peers(fleets(trials, nodes, **options), 0.05)
    slow, held = units[units["verdict"] == "slow"], units[units["verdict"] != "pass"]
    counts = (
        (slow["host"] == "0").sum(),
        slow["target"].nunique(),
        trials - held["target"].nunique(),
    )
    return dict(zip(("found", "alarms", "passed"), np.divide(counts, trials).tolist(), strict=True))


@pytest.mark.parametrize(("hosts", "spread"), [(SAME, 0.03), (OTHER, 0), (UNKNOWN, 0)])
def test_compare_catches_one_slow_case_in_fifty_and_passes_an_unchanged_system(hosts, spread):
    assert compared(120, hosts, spread=spread, slowdown=0.1)["regression"] >= 0.9
    assert compared(120, hosts, spread=spread)["pass"] >= 0.9


@pytest.mark.parametrize("hosts", [OTHER, "aaabbb"])
def test_compare_seldom_blames_a_change_for_the_difference_between_nodes(hosts):
    assert compared(100, hosts, spread=0.03)["regression"] <= 0.05


def test_one_noisy_case_does_not_borrow_the_calm_of_the_rest():
    assert compared(100, SAME, noise=[0.05] + [0.003] * 49)["regression"] <= 0.05


@pytest.mark.parametrize("nodes", [8, 32])
@pytest.mark.parametrize("cases", [1, 6])
def test_accept_finds_a_slow_node_and_seldom_accuses_a_healthy_fleet(nodes, cases):
    assert accepted(400, nodes, cases=cases, slow_cases=cases)["found"] >= 0.95
    assert accepted(400, nodes, cases=cases)["alarms"] <= 0.05


def test_many_workloads_do_not_multiply_false_alarms():
    assert accepted(200, 16, cases=20, shared=False)["alarms"] <= 0.05


def standings(table):
    return acceptance.standings(acceptance.against_peers(table, 0.05))


def test_one_slow_node_is_found_in_ten_thousand_rows():
    found = standings(fleets(1, 100, cases=34, slow_cases=34, repeats=3))
    slow = [(unit, s.peers, s.cases) for unit, s in found.items() if s.verdict == "slow"]
    assert slow == [(("0", "0", None), 99, 34)]


def test_without_hosts_or_peers_no_unit_is_judged():
    table = fleets(1, 8, slow_cases=1)
    for rows in (acceptance.table_of([]), table.assign(host=""), table[:1]):
        assert standings(rows) == {}


if __name__ == "__main__":
    count = int(sys.argv[1])
    for hosts, options in [
        *((each, {}) for each in ("aaaaaa", OTHER)),
        *((each, {"spread": 0.03}) for each in (SAME, OTHER, "aaabbb")),
        (SAME, {"noise": 0.02}),
    ]:
        shares = (dict(compared(count, hosts, slowdown=each, **options)) for each in (0.1, 0))
        print(hosts, options, *shares, flush=True)
    for nodes in (8, 32):
        for cases, slow_cases in ((1, 1), (6, 6), (6, 1)):
            shares = (accepted(count, nodes, cases=cases, slow_cases=n) for n in (slow_cases, 0))
            print(nodes, cases, slow_cases, *shares, flush=True)
