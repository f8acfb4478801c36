"""The main job on the installed SLURM, and on another release's (see unpack-slurm.sh)."""

import re
import subprocess

import pytest
import yaml

import clusters
from clusters import LENET, SNAKEMAKE, on_cpus
from gresbench.results import records
from helpers import run, table, tiny_imagenet, write_config
from http_server import serving

pytestmark = [pytest.mark.slurm, pytest.mark.slow]

NODES = """\
cpu-01 - 16 64000 nogpu
gpu-01 V100:2,T4:1 12 64000 volta
gpu-02 V100:2 16 64000 volta"""
PARTITIONS = """\
PartitionName=cpu Nodes=cpu-01 Default=YES
PartitionName=gpu Nodes=gpu-[01-02] MaxTime=1-00:00:00"""


@pytest.fixture(scope="module", params=["installed", "other"])
def cluster(request):
    other = {"UNPACKED": clusters.other_slurm()} if request.param == "other" else {}
    with clusters.started(accounting=False, NODES=NODES, PARTITIONS=PARTITIONS, **other) as started:
        client = started("sinfo", "--version").split()[-1]
        installed = subprocess.check_output(["/usr/sbin/slurmd", "-V"], text=True).split()[-1]
        assert (client != installed) == bool(other)
        assert f"Version={client}" in started("scontrol", "show", "node", "gpu-01")
        yield started


def test_plan_accepts_what_discover_gives_and_finds_what_could_not_run(cluster, folder):
    targets = yaml.safe_load(run(folder, "gresbench", "discover", env=cluster.env))["targets"]
    assert {name: (t["gpu_type"], t["devices_per_node"]) for name, t in targets.items()} == {
        "gpu-t4": ("T4", [1]),
        "gpu-v100": ("V100", [1, 2]),
    }
    targets["slow"] = on_cpus("gpu", time_limit="25h")
    targets["reserved"] = on_cpus("gpu", reservation="gone")
    write_config(folder, name="x", repeats=1, targets=targets, benchmarks=[LENET])
    shown = run(folder, "gresbench", "plan", env=cluster.env, expect=1)
    problems = dict(re.findall(r"(?m)^Problem: (\S+)(?: \(\d+ jobs\))?: (.*)", shown))
    assert problems.keys() == {"slow", "reserved"}, shown
    assert "1,440" in problems["slow"]
    assert "no reservation 'gone'" in problems["reserved"]


def test_a_conversion_and_cases_on_one_and_two_nodes_end_in_a_report(cluster, folder):
    with serving(tiny_imagenet()) as server:
        write_config(
            folder,
            name="x",
            repeats=1,
            targets={"t": on_cpus("gpu", nodes=[1, 2], cpus_per_device=2)},
            datasets={"imagenet": {"source": server.url}},
            benchmarks=[LENET | {"data": "imagenet"}],
        )
        printed = run(folder, *SNAKEMAKE, env=cluster.env)

    results = folder / "results/x"
    rows = table(results, "measurements")
    assert [(row["nodes"], row["status"], row["shared_node"]) for row in rows] == [
        ("1", "ok", "False"),
        ("2", "ok", "False"),
    ], printed
    ended = cluster("squeue", "-h", "--states=all", "-o", "%T").split()
    assert ended == ["COMPLETED"] * 3, "the conversion is a job too"
    by_nodes = {found[0].case.nodes: found[0] for found in records.read_run(results).values()}
    assert by_nodes[2].nodes == ["gpu-01", "gpu-02"]
    first, second = by_nodes[2].result["rank_weights_digests"]
    assert first == second
    assert all(row["queue_wait_seconds"].isdecimal() for row in rows), "squeue's times were read"
    assert "LeNet" in (results / "report.html").read_text()
