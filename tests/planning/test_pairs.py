"""The jobs of the health suite: one for each node, and rounds of pairs."""

from collections import Counter

import pytest

from gresbench.config.load import validate
from gresbench.core.errors import InputError
from gresbench.planning import jobs, make_plan, pairs, pending_jobs
from gresbench.results import records
from gresbench.slurm.cluster import Node
from helpers import a_record

PAIRS_ONLY = {"suite": "health", "test": "node_pair"}


def planned(count, entry=PAIRS_ONLY, repeats=1, **target):
    nodes = [
        Node(f"n{number}", "gpu", {"A100": 4}, 64, 500_000, frozenset(), "idle", 600, "up")
        for number in range(count)
    ]
    targets = {"t": {"partition": "gpu", "devices_per_node": 4, "each_node": True} | target}
    config = {"targets": targets, "repeats": repeats, "benchmarks": [entry]}
    return make_plan(validate(config, "config.yaml"), on_slurm=True, survey=lambda: nodes)


@pytest.mark.parametrize("repeats", [1, 3, 6])
def test_every_node_meets_three_partners_and_is_in_one_pair_of_a_round(repeats):
    for count in range(2, 40):
        nodes = [f"n{number:02}" for number in range(count)]
        rounds = list(pairs.rounds(nodes, repeats))
        for of_round in rounds:
            assert len({node for pair in of_round for node in pair}) == count // 2 * 2
        partners = Counter(node for pair in set().union(*rounds) for node in pair)
        assert min(partners[node] for node in nodes) >= min(max(3, repeats), count - 1)
        assert sum(map(len, rounds)) == pairs.count(count, repeats)
        assert pairs.count(count, repeats) <= count * (max(3, repeats) + 1) / 2


@pytest.mark.parametrize("target", [{}, {"nodes": [1, 2]}, {"nodes": [2]}, {"each_device": False}])
def test_each_pair_is_a_pinned_job_with_a_key_of_its_own(target):
    plan = planned(5, **target)
    (case,) = plan.cases.values()
    assert (case.devices, case.nodes) == (8, 2)
    assert len({key for job in plan.jobs.values() for key in job.keys}) == len(plan.jobs) == 8
    assert jobs.count([case], 1, dict.fromkeys("abcde", 4)) == 8
    for job in plan.jobs.values():
        assert (job.on_pair, job.on_node, job.devices) == (",".join(job.hosts), None, 8)


def test_a_node_gets_one_health_job_for_each_repeat_and_the_pairs_come_last():
    plan = planned(4, {"suite": "health", "framework": "pytorch"}, repeats=2)
    found = list(plan.jobs.values())
    assert [job.on_node for job in found] == 2 * ["n0", "n1", "n2", "n3"] + 6 * [None]
    cases = [plan.cases[case] for case in found[0].case_ids]
    assert {case.model for case in cases} == {"burn", "links", "storage"}
    assert len({case.precision for case in cases}) > 2


def test_a_run_resumes_with_the_pairs_that_have_no_record(tmp_path):
    plan = planned(4)
    done, *rest = plan.jobs.values()
    (case,) = plan.cases.values()
    place = {"target": plan.targets["t"], "repeat": done.repeat, "on_pair": done.on_pair}
    records.write(a_record(case, **place), tmp_path)
    assert records.is_finished(tmp_path, done)
    assert not any(records.is_finished(tmp_path, job) for job in rest)
    assert pending_jobs(plan, records.read_run(tmp_path)) == rest


def test_without_each_node_a_pair_goes_anywhere():
    (job,) = planned(4, each_node=False, nodes=[1, 2]).jobs.values()
    assert (job.nodes, job.hosts, job.on_pair) == (2, [], None)


@pytest.mark.parametrize(
    ("count", "target", "message"),
    [(1, {}, "t has one node"), (4, {"each_node": False}, "node_pair, which needs `each_node`")],
)
def test_the_plan_says_why_there_are_no_pairs(count, target, message):
    with pytest.raises(InputError, match=message):
        planned(count, **target)
    notes = planned(count, {"suite": "health", "model": "links"}, **target).notes
    assert any(message in note for note in notes)
