"""The link tests on CPU devices: they move what they count, and notice what does not arrive."""

import json

import pytest

from gresbench.core.collectives import all_reduce_bus_bytes
from gresbench.core.timing import Lengths
from gresbench.results import records
from gresbench.suites.health.links import catalog, join, work
from helpers import ROOT, run, table, write_config
from made_up_links import link_case

IN_ONE_NODE = [*catalog.COPIES, catalog.ALL_REDUCE]


@pytest.fixture
def built(runner, monkeypatch):
    """In TensorFlow, on two devices, with one step in each window."""
    monkeypatch.setattr(work.trials, "blocking_repeats", lambda *_: 2)

    def build(test):
        benchmark = runner(link_case(test, 2, "tensorflow"))
        benchmark.harness.benchmark.lengths = Lengths(timed_seconds=0, fewest_timed_steps=1)
        return benchmark

    return build


def joined(benchmark):
    result = benchmark.timed()
    result, metrics = join.join(benchmark.case, result, [result])
    return result, {metric.name: metric.value for metric in metrics}


def test_bus_bytes_are_those_of_nccl_tests():
    assert [all_reduce_bus_bytes(800, devices) for devices in (2, 8, 16)] == [800, 1400, 1500]


def test_the_pattern_sums_exactly_on_many_devices():
    pattern = work.Pattern(link_case("node_pair", 72), "gpu")
    assert pattern.bytes == 2**30 == 4 * pattern.shape[0] * pattern.shape[1]
    assert 144 * (pattern.rows.max() + pattern.columns.max() + 144) < 2**24


@pytest.mark.slow
@pytest.mark.parametrize("test", IN_ONE_NODE)
def test_sound_links_give_rates_and_no_wrong_value(built, test):
    result, metrics = joined(built(test))
    assert metrics.pop("wrong_results") == 0
    if test == catalog.ALL_REDUCE:
        assert result["samples"] == pytest.approx(3 * 2 * 2**20 / 1e9)
        assert metrics == {"bus_bandwidth": result["samples"] / result["elapsed_seconds"]}
    else:
        assert result["link_wrong_results"] == [0, 0]
        assert metrics == {"bandwidth": min(result["link_bandwidth"])}


@pytest.mark.slow
@pytest.mark.parametrize("test", IN_ONE_NODE)
def test_transfers_that_move_nothing_are_wrong(built, monkeypatch, test):
    from gresbench.frameworks.tensorflow import exchange, transfers

    monkeypatch.setattr(transfers, "copies", lambda *_: lambda: None)
    monkeypatch.setattr(exchange, "collective_sum", lambda values, _devices: values)
    assert joined(built(test))[1]["wrong_results"] == 3 * 2 * 2**18  # windows, devices, values


@pytest.mark.slow
def test_in_pytorch_a_slow_link_and_wrong_values_are_traced_to_their_devices(folder):
    entry = {"suite": "health", "framework": "pytorch", "seconds": 1}
    entry["test"] = ["host_to_device", "device_to_device", "all_reduce"]
    targets = {"here": {"device_kind": "cpu", "devices_per_node": 2}}
    write_config(folder, name="x", repeats=1, targets=targets, benchmarks=[entry])
    faults = [
        {"kind": "slow", "device": 1, "call": "copy_"},
        {"kind": "wrong", "device": 0, "call": "recv"},
    ]
    injected = json.dumps({"links": {"pace": 0.02, "faults": faults}})
    env = {"PYTHONPATH": str(ROOT / "tests/health_faults"), "HEALTH_FAULTS": injected}
    run(folder, "gresbench", "run", env=env)

    results = folder / "results/x"
    assert {row["link"]: row["wrong_results"] for row in table(results, "links")} == {
        **dict.fromkeys(("the host to device 0", "the host to device 1", ""), "0"),
        "device 0 to device 1": "0",
        "device 1 to device 0": "3",
    }
    stored = map(records.counted, records.read_run(results).values())
    (copies,) = (r.result for r in stored if r.case.options["test"] == "host_to_device")
    assert copies["link_bandwidth"][1] <= 2**20 / 0.08 / 1e9 < copies["link_bandwidth"][0]
    printed = run(folder, "gresbench", "accept", "results/x", expect=1)
    assert "Copies from the host to device 1 ran at" in printed
    assert "Copies from device 1 to device 0 delivered 3 wrong values" in printed
