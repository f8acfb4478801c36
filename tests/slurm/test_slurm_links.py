"""Pairs of nodes on a real SLURM, with CPU devices and an injected slow path."""

import itertools
import json

import pytest

import clusters
from clusters import on_cpus
from helpers import ROOT, run, snapshot, table, write_config

pytestmark = [pytest.mark.slurm, pytest.mark.slow]

NODES = ["n1", "n2", "n3", "n4"]
LAYOUT = {
    "NODES": "\n".join(f"{name} - 4 16000 none" for name in NODES),
    "PARTITIONS": "PartitionName=new Nodes=n[1-4] Default=YES",
}
RUN = ["gresbench", "run", "--profile", "slurm", "--seconds-between-status-checks=1"]
PACE = 0.3  # seconds for an all-reduce of 1 MiB


def test_a_slow_pair_is_named_as_a_path_and_no_node_is_blamed(folder):
    entry = {"suite": "health", "test": "node_pair", "framework": "pytorch", "seconds": 1}
    targets = {"new": on_cpus("new", each_node=True)}
    write_config(folder, name="x", repeats=1, margin=0.15, targets=targets, benchmarks=[entry])
    faults = {"links": {"pace": PACE, "faults": [{"kind": "slow", "pair": ["n1", "n3"]}]}}
    paced = {"PYTHONPATH": str(ROOT / "tests/health_faults"), "HEALTH_FAULTS": json.dumps(faults)}
    results = folder / "results/x"
    with clusters.started(accounting=False, **LAYOUT) as cluster:
        run(folder, *RUN, env=cluster.env | paced)
        before = snapshot(results / "records/targets")
        run(folder, *RUN, env=cluster.env | paced)
        assert snapshot(results / "records/targets") == before

    rows = table(results, "measurements")
    every_pair = list(map(",".join, itertools.combinations(NODES, 2)))
    assert sorted(row["on_pair"] for row in rows) == every_pair
    assert all(row["status"] == "ok" and row["host_list"] == row["on_pair"] for row in rows)
    rates = {row["hosts"]: float(row["gb_per_s"]) for row in table(results, "links")}
    assert rates["n1,n3"] <= 2**20 / (4 * PACE) / 1e9 < rates["n2,n4"] <= 2**20 / PACE / 1e9

    printed = run(folder, "gresbench", "accept", "results/x", expect=1)
    found = json.loads((results / "accept.json").read_text())
    assert [(path["hosts"], path["verdict"]) for path in found["paths"]] == [(["n1", "n3"], "slow")]
    verdicts = {unit["host"]: unit["verdict"] for unit in found["units"]}
    assert verdicts == dict.fromkeys(NODES, "pass"), printed
    assert "between n1 and n3 (new): slow" in printed
    assert not found["drain"]
