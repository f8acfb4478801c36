import pytest

from gresbench.config.load import validate
from gresbench.core.errors import InputError
from gresbench.keys import limits
from gresbench.planning import cases, make_plan, size
from gresbench.slurm.cluster import Node

NODES = [
    Node(f"n{number}", "gpu", {"A100": 8}, 64, 500_000, frozenset(), "idle", 600, "up")
    for number in range(2000)
]
EVERY_DEVICE = {"each_device": True, "devices_per_node": [1, 2, 4, 8]}


def planned(target, nodes=NODES, **config):
    loaded = validate({"targets": {"t": {"partition": "gpu"} | target}, **config}, "config.yaml")
    return make_plan(loaded, on_slurm=True, survey=lambda: nodes)


def numbers(count):
    return list(range(1, count + 1))


@pytest.mark.parametrize(
    ("target", "config", "message"),
    [
        (
            {"devices_per_node": numbers(100), "nodes": numbers(101)},
            {"benchmarks": [{"batch_size": numbers(200)}]},
            "600 combinations at 200 device counts would bring the run to 120,000 cases",
        ),
        (EVERY_DEVICE, {"repeats": 200, "benchmarks": [{}]}, "13,200,000 measurements"),
        ({}, {"benchmarks": [{"suite": "rnn", "layers": numbers(2000)}]}, "rnn suite fills in"),
    ],
)
def test_cases_are_counted_before_any_is_made(monkeypatch, target, config, message):
    monkeypatch.setattr(cases, "_effective_settings", None)
    with pytest.raises(InputError) as error:
        planned(target, **config)
    assert message in str(error.value)


def test_too_many_jobs_are_refused_with_the_target_that_has_most():
    with pytest.raises(InputError, match=r"1,200,000 jobs \(1,200,000 on t\), and the limit is"):
        planned({"each_node": True}, repeats=200, benchmarks=[{}])


def test_the_counts_are_those_of_the_plan(monkeypatch):
    counted = {}
    monkeypatch.setattr(size, "_check_total", lambda n, _, unit, __: counted.update({unit: n["t"]}))
    entry = {"batch_size": [8, 16]}
    plan = planned(EVERY_DEVICE | {"nodes": [1, 2]}, NODES[:5], benchmarks=[entry])
    measurements = sum(len(job.keys) for job in plan.jobs.values())
    assert counted == {"jobs": len(plan.jobs), "measurements": measurements}


def test_the_standard_preset_fits_on_every_device_of_2000_nodes():
    plan = planned(EVERY_DEVICE, NODES[:1], benchmarks="standard")
    assert 2000 * len(plan.jobs) <= limits.JOBS
    assert 2000 * sum(len(job.keys) for job in plan.jobs.values()) <= limits.MEASUREMENTS


def test_a_pattern_that_never_finishes_is_stopped(monkeypatch):
    monkeypatch.setattr(limits, "PATTERN_SECONDS", 0.05)
    with pytest.raises(InputError, match=r"only: '\(\.\*\)\*!' takes over"):
        planned({}, only="(.*)*!")
