"""A language model trained across two nodes of a real SLURM."""

import pytest

import clusters
from clusters import on_cpus
from gresbench.results import records
from helpers import run, write_config

pytestmark = [pytest.mark.slurm, pytest.mark.slow]


def test_every_layout_across_two_nodes_reaches_the_loss_of_one_device(folder):
    # Enough steps that the ramp of the learning rate lets a wrong update show in the loss.
    tiny = {"suite": "llm", "model": "llama_tiny", "sequence_length": 16}
    tiny |= {"precision": "fp32", "warmup_steps": 10, "steps": 2}
    benchmarks = [
        tiny | {"devices": 1, "batch_size": 4},
        tiny | {"devices": 4, "batch_size": 1},
        tiny | {"devices": 4, "batch_size": 1, "sharding": "none"},
        tiny | {"devices": 4, "batch_size": 2, "tensor_parallel": 2},
    ]
    target = on_cpus("v100", devices_per_node=[1, 2], nodes=[1, 2])
    write_config(folder, name="x", repeats=1, targets={"t": target}, benchmarks=benchmarks)
    with clusters.started(accounting=False) as cluster:
        run(folder, "gresbench", "run", "--profile", "slurm", env=cluster.env)

    found = map(records.counted, records.read_run(folder / "results/x").values())
    alone, *across = sorted(found, key=lambda record: record.case.devices)
    assert sorted(record.observed["replicas_in_sync"] for record in across) == [2, 4, 4]
    for record in across:
        assert record.nodes == ["v100-01", "v100-02"]
        assert record.result["samples"] == alone.result["samples"] == 2 * 4 * 16
        for key in ("first_loss", "last_loss"):
            assert record.result[key] == pytest.approx(alone.result[key], rel=1e-6)
        assert record.result["rank_weights_digests"] == 4 * [record.result["weights_digest"]]
