"""What the link tests blame, on made-up records."""

import random

import pytest

from gresbench.results.measurement import of_record
from gresbench.suites.health.links import faults
from helpers import a_record
from made_up_links import link_case, of_node, of_pairs, with_node, with_pair

FIRST_PAIR = ("n00", "n07")  # of eight nodes


def found(made):
    every = faults.find(list(map(of_record, made)), 0.05)
    return sorted((f.verdict, f.kind, f.hosts, f.device) for f in every)


def nodes(test, usual, bad, count=4, wrong=None):
    rest = [of_node(f"n{number}", test, usual) for number in range(1, count)]
    return [of_node("n0", test, bad, wrong), *rest]


@pytest.mark.parametrize("count", [1, 2, 4])
def test_a_link_at_half_width_names_its_device_once_for_both_directions(count):
    tests = ("host_to_device", "device_to_host")
    made = [m for test in tests for m in nodes(test, [50] * 4, [50, 50, 25, 50], count)]
    verdict = "slow" if count > 1 else "undecided"
    assert found(made) == [(verdict, "slow_host_link", ("n0",), 2)]
    (fault,) = faults.find(list(map(of_record, made)), 0.05)
    assert "the host to device 2 ran at 25.0 GB/s, against 50.0" in fault.sentence
    assert len(fault.cases) == 2


@pytest.mark.parametrize(
    ("bad", "device"),
    [
        ([200, 90, 90, 200], 2),
        ([90, 200, 200, 90], 0),
        ([200, 90, 200, 200], None),
        ([90] * 4, None),
    ],
)
def test_a_ring_names_a_device_only_if_just_its_two_links_are_slow(bad, device):
    made = nodes("device_to_device", [200] * 4, bad)
    assert found(made) == [("slow", "slow_device_link", ("n0",), device)]


@pytest.mark.parametrize("count", [2, 4])
def test_a_slot_that_is_narrow_on_every_node_is_only_noted(count):
    made = nodes("host_to_device", [50, 50, 50, 25], [50, 50, 50, 25], count)
    assert found(made) == []
    said = " ".join(faults.untested(list(map(of_record, made))))
    assert "On every node, copies from the host to device 3 were far slower" in said


@pytest.mark.parametrize("count", [1, 4])
@pytest.mark.parametrize("design", [[200, 20, 200, 20], [25, 25, 25, 10, 25, 25, 25, 10]])
def test_links_that_differ_by_design_are_no_fault(design, count):
    assert found(nodes("device_to_device", design, design, count)) == []


@pytest.mark.parametrize(
    ("test", "wrong", "device"),
    [
        ("host_to_device", [0, 3, 0, 0], 1),
        ("device_to_device", [3, 3, 0, 0], 1),
        ("device_to_device", [0, 3, 0, 0], None),
        ("all_reduce", [3, 0, 0, 0], None),
    ],
)
def test_wrong_values_fail(test, wrong, device):
    made = nodes(test, [50] * 4, [50] * 4, wrong=wrong)
    assert found(made) == [("failed", "wrong_results", ("n0",), device)]


@pytest.mark.parametrize("count", [3, 4, 5, 16])
@pytest.mark.parametrize(
    ("outcome", "fault"),
    [
        (0.5, ("slow", "slow_network")),
        ("timeout", ("failed", "slow_network")),
        ("wrong", ("failed", "wrong_results")),
        ("missing", ("undecided", "no_pair")),
        ("wrong_device", ("undecided", "no_pair")),
    ],
)
def test_only_the_node_that_is_bad_with_every_partner_is_named(count, outcome, fault):
    assert found(of_pairs(count, with_node("n01", outcome))) == [(*fault, ("n01",), None)]


@pytest.mark.parametrize(("outcome", "verdict"), [(0.5, "slow"), ("failed", "failed")])
def test_one_bad_pair_is_a_path(outcome, verdict):
    made = of_pairs(8, with_pair(FIRST_PAIR, outcome))
    assert found(made) == [(verdict, "slow_path", FIRST_PAIR, None)]


def test_wrong_values_in_one_pair_clear_neither_node():
    assert found(of_pairs(8, with_pair(FIRST_PAIR, "wrong"))) == [
        ("failed", "wrong_results", FIRST_PAIR, None),
        *(("undecided", "wrong_results", (node,), None) for node in FIRST_PAIR),
    ]


def test_a_node_with_only_one_measured_pair_is_undecided():
    made = of_pairs(8, lambda p: 0.5 if p == FIRST_PAIR else "missing" if "n00" in p else 1)
    assert found(made) == [("undecided", "slow_network", ("n00",), None)]


def test_if_every_pair_fails_no_node_is_blamed():
    assert {fault[0] for fault in found(of_pairs(4, lambda _: "failed"))} == {"undecided"}


def test_a_node_near_the_floor_is_not_taken_for_a_path():
    made = of_pairs(8, lambda p: 0.89 if p == FIRST_PAIR else 0.92 if "n00" in p else 1, noise=0)
    assert found(made) == [("undecided", "slow_path", FIRST_PAIR, None)]


def test_what_was_not_tested_is_said():
    said = faults.untested(list(map(of_record, of_pairs(8, with_node("n01", "missing")))))
    assert said == [
        "Of the link tests, host_to_device, device_to_host, device_to_device and all_reduce "
        "were not planned.",
        "Of 21 paths between nodes, 9 were measured.",
        "3 planned pairs of nodes gave no figure.",
    ]


def test_a_link_test_that_failed_is_told_from_one_that_was_not_planned():
    failed = a_record(link_case("all_reduce"), status="failed")
    assert faults.untested(list(map(of_record, [*of_pairs(4), failed]))) == [
        "Of the link tests, all_reduce gave no figure.",
        "Of the link tests, host_to_device, device_to_host and device_to_device were not planned.",
    ]


def simulated(count, seed, noise, fault):
    """The places that were blamed, and the place that is bad. A bad one is 30% slower."""
    chance = random.Random(seed)
    pair = tuple(chance.choice(of_pairs(count)).on_pair.split(","))
    node, down = chance.sample([f"n{number:02}" for number in range(count)], 2)
    bad, outcome = {
        "none": (None, lambda _: 1),
        "node": ((node,), with_node(node, 0.7)),
        "path": (pair, with_pair(pair, 0.7)),
        "node beside one that is down": (
            (node,),
            lambda p: "missing" if down in p else with_node(node, 0.7)(p),
        ),
    }[fault]
    every = found(of_pairs(count, outcome, noise=noise, seed=seed))
    return {hosts for verdict, _, hosts, _ in every if verdict != "undecided"}, bad


@pytest.mark.slow
@pytest.mark.parametrize("count", [4, 5, 16, 33])
@pytest.mark.parametrize("fault", ["none", "node", "path", "node beside one that is down"])
def test_at_2_percent_noise_the_bad_place_is_named_and_no_other(count, fault):
    trials = [simulated(count, seed, 0.02, fault) for seed in range(100)]
    if count == 4 and "down" in fault:  # one sound pair is left, which may just be a lucky one
        assert not any(blamed for blamed, _ in trials)
    else:
        assert sum(blamed == {bad} - {None} for blamed, bad in trials) >= 97


@pytest.mark.slow
@pytest.mark.parametrize("count", [4, 5, 16, 33])
def test_at_8_percent_noise_a_sound_node_is_seldom_blamed(count):
    trials = [simulated(count, seed, 0.08, "none")[0] for seed in range(100)]
    assert sum(any(len(hosts) == 1 for hosts in blamed) for blamed in trials) <= 5
