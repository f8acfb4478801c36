"""Training across nodes, and where jobs are placed, on a real SLURM with accounting."""

import itertools
import os
import shutil
import signal
import sys
from pathlib import Path

import numpy as np
import pytest

import clusters
from clusters import LENET, SNAKEMAKE, on_cpus
from gresbench import bundle
from gresbench.results import plan, records
from helpers import ROOT, run, running, table, wait_until, write_config

pytestmark = [pytest.mark.slurm, pytest.mark.slow]
BOTH = ["v100-01", "v100-02"]


@pytest.fixture(scope="module")
def cluster():
    with clusters.started(accounting=True) as started:
        yield started


def measured(results):
    found = (records.counted(attempts) for attempts in records.read_run(results).values())
    return sorted(found, key=lambda record: record.attempt)


def test_two_nodes_train_together_and_end_with_identical_weights(cluster, folder):
    target = on_cpus("v100", devices_per_node=2, nodes=[1, 2], account="bench", qos="high")
    target["stage_to"] = str(folder / "local disk")
    benchmarks = [
        LENET | {"data": "sample", "train_dir": "kept"},
        {"suite": "rnn", "shape": "1x2x8x8"},
    ]
    write_config(folder, name="x", repeats=1, targets={"t": target}, benchmarks=benchmarks)
    printed = run(folder, *SNAKEMAKE, env=cluster.env)
    assert "skips 2 nodes, since this suite uses one node" in printed

    results = folder / "results/x"
    (record,) = (each for each in measured(results) if each.case.nodes == 2)
    first, second = record.result["rank_weights_digests"]
    assert first == second
    assert [node["name"] for node in record.hardware] == record.nodes == BOTH
    assert (record.observed["replicas_in_sync"], record.observed["transport"]) == (4, "TCP")
    assert record.result["samples"] == 3 * 4 * 4, "steps x devices x batch, counted once"
    assert record.dataset["staged"]
    assert not any((folder / "local disk").iterdir())
    assert len(list(folder.glob(f"kept/x/t/*{record.case.id}*/ckpt-5.index"))) == 1
    granted = cluster.job(record.slurm_job_id)
    assert [granted[key] for key in ("NumTasks", "NumCPUs", "Account", "QOS")] == [
        "2",
        "4",
        "bench",
        "high",
    ]
    assert [
        (row["devices"], row["nodes"], row["host_list"]) for row in table(results, "measurements")
    ][1] == ("4", "2", "v100-01,v100-02")
    assert [(row["devices"], row["nodes"]) for row in table(results, "scaling")] == [
        ("2", "1"),
        ("4", "2"),
    ]


def test_a_transformer_and_the_all_reduce_ceiling_span_nodes(cluster, folder):
    brief = {"warmup_steps": 0, "steps": 2}
    benchmarks = [
        {"suite": "transformer", "model": "gpt2_tiny", "xla": False, "devices": 2} | brief,
        {"suite": "hardware", "model": ["gemm", "all_reduce"], "size": "16M"} | brief,
    ]
    target = on_cpus("v100", devices_per_node=1, nodes=[1, 2], account="bench")
    write_config(folder, name="x", repeats=1, targets={"t": target}, benchmarks=benchmarks)
    run(folder, *SNAKEMAKE, env=cluster.env)
    rows = {row["model"]: row for row in table(folder / "results/x", "summary")}
    assert {model: (row["nodes"], row["unit"]) for model, row in rows.items()} == {
        "gpt2_tiny": ("2", "tokens/s"),
        "gemm": ("1", "GFLOP/s"),
        "all_reduce": ("2", "GB/s"),
    }
    assert rows["gpt2_tiny"]["ceiling_gflops"] == rows["gemm"]["throughput"]
    assert "Share of the ceiling" in (folder / "results/x/report.html").read_text()
    for record in measured(folder / "results/x"):
        assert record.measuring_share == record.result["elapsed_seconds"] / record.job_seconds


def test_one_config_trains_resnet_in_both_frameworks_and_pytorch_across_nodes(cluster, folder):
    resnet = {"model": "resnet50", "data": "sample", "batch_size": 2, "warmup_steps": 0, "steps": 1}
    benchmarks = [
        resnet | {"framework": ["tensorflow", "pytorch"], "devices": [1, 2]},
        resnet | {"framework": "pytorch", "devices": 4},
    ]
    target = on_cpus("v100", devices_per_node=[1, 2], nodes=[1, 2], account="bench")
    write_config(folder, name="x", repeats=1, targets={"t": target}, benchmarks=benchmarks)
    run(folder, *SNAKEMAKE, env=cluster.env)

    results = folder / "results/x"
    rows = table(results, "summary")
    assert sorted((row["framework"], row["devices"], row["nodes"]) for row in rows) == [
        *(("pytorch", "1", "1"), ("pytorch", "2", "1"), ("pytorch", "4", "2")),
        *(("tensorflow", "1", "1"), ("tensorflow", "2", "1")),
    ]
    work = ("parameters", "flops_per_sample", "data_fingerprint")
    assert len({tuple(row[key] for key in work) for row in table(results, "measurements")}) == 1
    assert [row["devices"] for row in table(results, "frameworks")] == ["1", "2"]
    (record,) = (each for each in measured(results) if each.case.nodes == 2)
    digests = record.result["rank_weights_digests"]
    assert (len(digests), len(set(digests)), record.result["samples"]) == (4, 1, 4 * 2)
    assert [node["name"] for node in record.hardware] == BOTH
    assert (record.observed["exchange"], record.observed["transport"]) == ("gloo", "TCP")


def test_two_ranks_make_the_update_of_two_devices_on_one_node(cluster, tmp_path):
    """On the same two batches. Identical weights alone would not show that the sum is right."""
    script = ROOT / "tests" / "one_update.py"
    cluster("srun", "-p", "v100", "-N2", "-n2", sys.executable, str(script), str(tmp_path), "2")
    cluster("srun", "-p", "v100", "-N1", "-n1", sys.executable, str(script), str(tmp_path), "1")
    alone, *ranks = (np.load(tmp_path / f"{name}.npy") for name in ("1-0", "2-0", "2-1"))
    assert np.abs(alone).max() > 1e-4
    assert np.array_equal(*ranks)
    np.testing.assert_allclose(ranks[0], alone, atol=1e-6)


def test_a_dead_rank_ends_the_job_promptly(cluster, folder):
    targets = {"t": on_cpus("v100", nodes=2, time_limit="1h")}
    write_config(
        folder, name="x", repeats=1, targets=targets, benchmarks=[LENET | {"steps": 10**8}]
    )

    def second_rank():
        for process in Path("/proc").glob("[0-9]*"):
            try:
                if (
                    b"SLURM_PROCID=1\0" in (process / "environ").read_bytes()
                    and (process / "cwd").resolve() == folder
                ):
                    is_training = len(list((process / "task").iterdir())) > 20
                    return is_training and int(process.name)
            except OSError:
                continue
        return None

    with running(folder, *SNAKEMAKE, env=cluster.env) as snakemake:
        os.kill(wait_until(second_rank), signal.SIGKILL)
        snakemake.communicate(timeout=90)
    (row,) = table(folder / "results/x", "measurements")
    assert (snakemake.returncode, row["status"], row["throughput"]) == (1, "failed", "")
    assert "rank" in row["message"]
    assert not cluster.queue()


def test_repeats_spread_and_keep_apart_and_a_rerun_finds_their_hosts(cluster, folder):
    targets = {"t": on_cpus("v100")}
    write_config(folder, name="old", repeats=3, targets=targets, benchmarks=[LENET])
    other = cluster.occupy("v100-02", cpus=1)
    run(folder, *SNAKEMAKE, env=cluster.env)
    cluster("scancel", other)
    old = sorted(measured(folder / "results/old"), key=lambda record: record.repeat)
    assert sorted(record.host for record in old[:2]) == BOTH
    for one, another in itertools.combinations(old, 2):
        assert one.host != another.host or one.ended <= another.started
    for row in table(folder / "results/old", "measurements"):
        assert row["shared_node"] == str(row["host"] == "v100-02")
        assert ("other jobs ran on the same node" in row["notes"]) == (row["host"] == "v100-02")
        assert int(row["queue_wait_seconds"]) >= 0

    # Left to itself, the first repeat would now take the other node.
    other = cluster.occupy(old[0].host, cpus=1)
    write_config(
        folder,
        name="new",
        repeats=1,
        targets=targets,
        benchmarks=[LENET],
        same_hosts_as="results/old",
    )
    run(folder, *SNAKEMAKE, env=cluster.env)
    cluster("scancel", other)
    assert [record.host for record in measured(folder / "results/new")] == [old[0].host]


def test_a_queued_job_moves_to_a_node_that_has_come_free(cluster, folder):
    others = [cluster.occupy(node) for node in BOTH]
    benchmarks = [LENET | {"precision": ["fp32", "tf32"]}]
    write_config(folder, name="x", repeats=1, targets={"t": on_cpus("v100")}, benchmarks=benchmarks)
    with running(folder, *SNAKEMAKE, env=cluster.env) as snakemake:
        wait_until(lambda: len(cluster("squeue", "-ht", "pending").splitlines()) == 2)
        cluster("scancel", others[1])
        printed, _ = snakemake.communicate(timeout=180)
    cluster("scancel", others[0])
    assert [record.host for record in measured(folder / "results/x")] == ["v100-02"] * 2, printed


def test_each_device_of_each_node_is_measured_and_a_drained_node_is_named(cluster, folder):
    wait_until(lambda: not cluster.queue())
    cluster.set_state("drain", "v100-02")
    target = on_cpus("v100", devices_per_node=[1, 2], each_device=True, exclusive=True)
    write_config(
        folder, name="x", repeats=1, targets={"t": target}, benchmarks=[LENET | {"devices": 1}]
    )
    try:
        printed = run(folder, *SNAKEMAKE, env=cluster.env, expect=1)
    finally:
        cluster.set_state("resume", "v100-02")
    results = folder / "results/x"
    assert [
        (r["on_node"], r["on_device"], r["status"], r["message"])
        for r in table(results, "measurements")
    ] == [
        ("v100-01", "0", "ok", ""),
        ("v100-01", "1", "ok", ""),
        ("v100-02", "0", "missing", "not submitted: v100-02 is drained"),
        ("v100-02", "1", "missing", "not submitted: v100-02 is drained"),
    ], printed
    first, second = (record.observed["device_cpus"] for record in measured(results))
    assert first != second
    assert table(results, "summary")[0]["repeats"] == "1", "one job, however many devices"


def test_a_clone_with_an_odd_path_runs_and_an_edit_changes_no_queued_job(cluster, tmp_path):
    clone = tmp_path / "my clone's $(touch sprung)"
    bundle.init(clone)
    shutil.copytree(ROOT / "workflow", clone / "workflow")
    (clone / ".venv").symlink_to(sys.prefix)
    trap = "$(touch sprung) `touch sprung` '\";touch sprung"
    targets = {"t": on_cpus("cpu", constraint="(nogpu|ib)&nogpu")}
    benchmarks = [LENET | {"data": "sample", "train_dir": f"kept {trap}"}]
    write_config(
        clone, name="x", repeats=1, data_dir=f"data {trap}", targets=targets, benchmarks=benchmarks
    )
    other, env = cluster.occupy("cpu-01"), cluster.env | {"PYTHONPATH": str(clone / "workflow")}
    arguments = (*SNAKEMAKE, "--configfile", "config.yaml", "--config", f"cost_unit=SU {trap}")
    with running(clone, *arguments, env=env, python=clone / ".venv/bin/python") as snakemake:
        wait_until(lambda: "t" in cluster.queue())
        (clone / "config.yaml").write_text("benchmarks: [{model: vgg16, steps: [broken")
        cluster("scancel", other)
        printed, _ = snakemake.communicate(timeout=180)
    assert snakemake.returncode == 0, printed
    (record,) = measured(clone / "results/x")
    assert (record.status, record.case.model, len(record.result["step_seconds"])) == (
        "ok",
        "lenet",
        3,
    )
    assert (clone / f"kept {trap}/x").is_dir()
    assert plan.latest(clone / "results/x").config["cost_unit"] == f"SU {trap}"
    assert not list(tmp_path.rglob("sprung"))
