"""`snakemake --profile slurm` on a real, private SLURM cluster whose GPUs are fake."""

import hashlib
import re
import shutil
from collections import Counter

import pytest

from clusters import LENET, SNAKEMAKE, submitted
from gresbench import bundle
from gresbench.results import records
from helpers import ROOT, flat, reuters_file, run, snapshot, table, tiny_imagenet, write_config
from http_server import serving

pytestmark = [pytest.mark.slurm, pytest.mark.slow]

CPU = {"partition": "cpu", "device_kind": "cpu", "devices_per_node": [1, 2]}
V100 = {
    "partition": "v100",
    "gpu_type": "V100",
    "devices_per_node": 2,
    "cpus_per_device": 3,
    "mem_per_device": "4G",
    "time_limit": "0:25:00",
    "constraint": "volta&ib",
}


@pytest.fixture(scope="module")
def two_partitions(cluster, tmp_path_factory):
    """From a download to the report: the run's folder, what it printed, and the sbatch lines."""
    folder = tmp_path_factory.mktemp("slurm") / "my bench"
    bundle.init(folder)
    env = cluster.recording_sbatch(folder)
    with serving(tiny_imagenet()) as server:  # which the nodes cannot reach
        write_config(
            folder,
            name="test",
            repeats=1,
            targets={"cpu": CPU, "v100": V100},
            datasets={"imagenet": {"source": server.url}},
            benchmarks=[LENET | {"data": "imagenet"}],
        )
        printed = run(folder, *SNAKEMAKE, env=env, expect=1)
    lines = submitted(folder)
    return folder / "results/test", printed, lines


def test_the_cpu_target_succeeds_on_a_node_of_its_partition(two_partitions):
    results, printed, _ = two_partitions
    rows = [row for row in table(results, "measurements") if row["target"] == "cpu"]
    assert [(r["devices"], r["status"], r["host"], r["device_kind"]) for r in rows] == [
        ("1", "ok", "cpu-01", "cpu"),
        ("2", "ok", "cpu-01", "cpu"),
    ], printed
    assert len(table(results, "scaling")) == 2


def test_fake_gpus_end_wrong_device_and_the_report_is_still_written(two_partitions):
    results, printed, _ = two_partitions
    (row,) = (row for row in table(results, "measurements") if row["target"] == "v100")
    assert (row["status"], row["throughput"], row["device_kind"]) == ("wrong_device", "", "")
    assert "asked for 2 GPUs but TensorFlow sees 0 (CUDA_VISIBLE_DEVICES=0,1)" in row["message"]
    assert flat(row["message"]) in flat(printed)
    assert row["message"] in (results / row["log"]).read_text()
    assert len(list(results.glob("figures/*"))) == 4


def test_the_gpu_job_is_one_task_that_holds_all_its_gpus(two_partitions, cluster):
    results, _, lines = two_partitions
    assert len(lines) == 4, "one conversion and three jobs; downloads and reports stay here"
    (line,) = (" ".join(line) for line in lines if "--partition=v100" in line)
    assert " --gres=gpu:V100:2 " in line
    (record,) = (
        attempts[0] for key, attempts in records.read_run(results).items() if key[0] == "v100"
    )
    granted = cluster.job(record.slurm_job_id)
    wanted = {
        "Partition": "v100",
        "NumNodes": "1",
        "NumTasks": "1",
        "NumCPUs": "6",
        "MinMemoryNode": "8G",
        "TimeLimit": "00:25:00",
        "Features": "volta&ib",
        "Requeue": "0",
    }
    assert {key: granted[key] for key in wanted} == wanted


def test_without_the_failing_target_nothing_more_is_submitted(two_partitions, cluster):
    results = two_partitions[0]
    folder, before = results.parent.parent, snapshot(results / "records/targets")
    config = folder / "config.yaml"
    config.write_text(re.sub(r"(?s)  v100:.*", "", config.read_text()))
    printed = run(folder, *SNAKEMAKE, "--forceall", env=cluster.env)
    assert "0 of 2 jobs to run" in printed
    assert "has been submitted" not in printed
    assert snapshot(results / "records/targets") == before


def test_a_job_that_the_site_moves_to_another_partition_gives_no_figure(cluster, folder):
    env = cluster.with_sbatch(folder, 'exec sbatch "${@:1:$#-1}" --partition=a100 "${@: -1}"')
    targets = {"cpu": CPU | {"devices_per_node": 1}}
    write_config(folder, name="test", repeats=1, targets=targets, benchmarks=[LENET])
    run(folder, *SNAKEMAKE, env=env, expect=1)
    (row,) = table(folder / "results/test", "measurements")
    assert (row["status"], row["throughput"]) == ("wrong_device", "")
    assert re.fullmatch(r"asked for partition cpu, but job \d+ is in a100", row["message"])


def test_an_sbatch_that_fails_after_slurm_took_the_job_runs_it_once(cluster, folder):
    error = "sbatch: error: Batch job submission failed: Socket timed out on send/recv operation"
    script = f'[[ $1 == --test-only ]] && exit; sbatch "$@" >>accepted; echo "{error}" >&2; exit 1'
    targets = {"cpu": CPU | {"devices_per_node": 1}}
    write_config(folder, name="test", repeats=1, targets=targets, benchmarks=[LENET])
    run(folder, *SNAKEMAKE, env=cluster.with_sbatch(folder, script))
    (row,) = table(folder / "results/test", "measurements")
    assert (row["status"], [row["slurm_job_id"]]) == (
        "ok",
        (folder / "accepted").read_text().split(),
    )


def test_a_job_that_sbatch_refuses_is_reported_with_its_cause(cluster, folder):
    refuse = '[[ $1 == --test-only ]] || { echo "sbatch: error: ask the help desk" >&2; exit 1; }'
    targets = {"h100": V100 | {"gpu_type": "H100"}, "v100": V100}
    write_config(folder, name="test", repeats=1, targets=targets, benchmarks=[LENET])
    printed = run(folder, *SNAKEMAKE, env=cluster.with_sbatch(folder, refuse), expect=1)
    rows = table(folder / "results/test", "measurements")
    assert [(row["status"], row["message"]) for row in rows] == [
        (
            "missing",
            "not submitted: partition v100 has no GPUs of the type 'H100'; did you mean 'V100'?",
        ),
        ("missing", "sbatch refused it: ask the help desk"),
    ]
    for row in rows:
        assert flat(row["message"]) in flat(printed)
        assert row["message"] in (folder / "results/test" / row["log"]).read_text()


def test_every_suite_runs_on_the_cluster_and_a_crash_loses_only_its_case(cluster, folder):
    shutil.copy(ROOT / "examples/autoencoder.py", folder / "my net.py")
    (folder / "crash.py").write_text(
        "import os, keras\n"
        "class Fragile(keras.layers.Dense):\n"
        "    def call(self, inputs, training=None):\n"
        "        return os.abort() if training else super().call(inputs)\n"
        "def build():\n"
        "    return keras.Sequential([keras.Input((2,)), Fragile(2)])\n"
    )
    (folder / "book.txt").write_text("the quick brown fox jumps over the lazy dog\n" * 100)
    short = {"warmup_steps": 0, "steps": 2}
    benchmarks = [
        LENET | {"devices": 1},
        {"suite": "keras", "model": "reuters_mlp", "data": "real", "global_batch_size": 4},
        {
            "suite": "rnn",
            "model": "gru",
            "mode": "inference",
            "shape": ["1x2x8x8", "1x4x8x8"],
            **short,
        },
        {
            "suite": "rnn",
            "model": "lstm_lm",
            "data": "book",
            "shape": "4x5x8x8",
            "layers": 2,
            "epochs": 2,
        },
        {"suite": "ai-benchmark", "model": "mobilenet_v2", "batch_size": 2, **short},
        {"suite": "custom", "model": "my net.py:build", "batch_size": 2, **short},
        {
            "suite": "custom",
            "model": "crash.py:build",
            "mode": ["training", "inference"],
            "devices": 1,
            **short,
        },
    ]
    with serving({"reuters.npz": reuters_file()}) as server:
        checksums = {"reuters.npz": hashlib.sha256(reuters_file()).hexdigest()}
        datasets = {
            "reuters": {"source": server.url, "checksums": checksums},
            "book": {"source": "book.txt"},
        }
        targets = {"cpu": CPU | {"time_limit": 20}}
        write_config(
            folder, name="all", repeats=1, targets=targets, datasets=datasets, benchmarks=benchmarks
        )
        printed = run(folder, *SNAKEMAKE, env=cluster.env, expect=1)

    results = folder / "results/all"
    rows = table(results, "measurements")
    (lost,) = (row for row in rows if row["status"] != "ok")
    assert (lost["model"], lost["mode"]) == ("crash.build", "training"), printed
    assert "SIGABRT" in lost["message"]
    assert Counter(row["suite"] for row in rows if row["host"] == "cpu-01") == {
        "cnn": 1, "keras": 2, "rnn": 6, "ai-benchmark": 4, "custom": 4
    }  # fmt: skip
    assert [(row["strategy"], row["epoch_examples"]) for row in table(results, "keras")] == [
        ("off", "16"),
        ("mirrored", "16"),
    ]
    assert [row["kernel"] for row in table(results, "rnn_ratios")] == ["xla"] * 3
    scores = table(results, "scores")
    assert [(row["devices"], row["device"]) for row in scores] == [
        ("1", "0"),
        ("2", "0"),
        ("2", "1"),
    ]
    assert all(row["partial_training_score"] and not row["ai_score"] for row in scores)
    drawn = {path.stem for path in results.glob("figures/*.png")}
    assert drawn == {"throughput", "scaling", "rnn_gru", "convergence", "scores", "ai_benchmark"}
