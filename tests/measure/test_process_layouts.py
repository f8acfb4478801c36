"""Whole jobs on the fake framework, in each layout. Process n takes (n + 1) / 64 s for a step."""

import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import gpu_stand_in
from gresbench.core.interfaces import Layout
from gresbench.data.sources import Dataset
from gresbench.measure import device_processes
from gresbench.measure.job import run_job

# The layout, the devices on a node, the nodes, and the processes that these make.
SEVERAL = [
    (Layout.PER_NODE, 2, 2, 2),
    (Layout.PER_DEVICE, 3, 1, 3),
    (Layout.PER_DEVICE, 2, 2, 4),
    (Layout.INDEPENDENT, 3, 1, 3),
]


@pytest.mark.parametrize(
    ("layout", "devices", "nodes", "processes"),
    [*((layout, 1, 1, 1) for layout in Layout), (Layout.PER_NODE, 2, 1, 1), *SEVERAL],
)
def test_the_processes_make_one_record(fake_jobs, layout, devices, nodes, processes):
    fake_jobs.use_layout(layout)
    (record,) = fake_jobs.measure({"train_dir": "kept"}, kind="gpu", devices=devices, nodes=nodes)
    result, slowest_step = record.result, processes / 64
    assert record.throughput == 4 * devices * nodes / slowest_step
    assert [(metric.name, metric.value) for metric in record.metrics] == [
        ("latency", slowest_step),
        ("throughput", record.throughput),
        ("errors", processes),
    ]
    assert set(result["step_seconds"]) == {slowest_step}
    assert (result["build_seconds"], result["last_loss"]) == (0.5, (processes - 1) / 2)
    assert record.observed["devices"] == len(record.telemetry) == devices * nodes
    assert [len(node["gpus"]) for node in record.hardware] == [devices] * nodes
    steps = len(result["step_seconds"])
    if layout is Layout.INDEPENDENT:
        assert result["device_step_seconds"] == [[(n + 1) / 64] * steps for n in range(processes)]
    elif processes > 1:
        assert result["rank_elapsed_seconds"] == [steps * (n + 1) / 64 for n in range(processes)]
    assert [path.name for path in fake_jobs.folder.glob("kept/x/t/*/*")] == ["checkpoint-0"]


def test_each_rank_watches_its_own_gpu(fake_jobs, tmp_path, monkeypatch):
    (tmp_path / "lib").mkdir()
    for name, value in gpu_stand_in.environment(gpu_stand_in.build(tmp_path / "lib"), "21").items():
        monkeypatch.setenv(name, value)
    fake_jobs.use_layout(Layout.PER_DEVICE)
    (record,) = fake_jobs.measure({}, kind="gpu", devices=2)
    for gpus in (record.gpus, record.telemetry):
        assert [gpu["uuid"] for gpu in gpus] == [gpu_stand_in.uuid(n) for n in (2, 1)]
    first, second = (gpu["topology"]["links"] for gpu in record.gpus)
    assert (first[0], second[1], first[1]) == ("self", "self", second[0])
    assert first[1] is not None, "each still knows its link to the other"


@pytest.mark.parametrize(("layout", "devices", "nodes", "processes"), SEVERAL)
@pytest.mark.slow
def test_one_process_that_fails_or_dies_ends_the_attempt_and_no_other(
    fake_jobs, layout, devices, nodes, processes
):
    fake_jobs.use_layout(layout)
    endings = {
        "too_large": ("oom", "out of memory"),
        "nan": ("failed", "the metric latency was nan"),
        "killed": ("failed", "a rank died" if layout is Layout.PER_NODE else "killed by SIGKILL"),
        "plain": ("ok", ""),
    }
    entries = [{"model": model} for model in endings]
    found = fake_jobs.measure(*entries, kind="gpu", devices=devices, nodes=nodes, settles=False)
    for record, (status, message) in zip(found, endings.values(), strict=True):
        assert record.status == status
        assert message in (record.message or "")
        assert bool(record.throughput) == bool(record.metrics) == (status == "ok")
    assert (f"rank {processes - 1} on" in found[0].message) == (layout is not Layout.INDEPENDENT)


@pytest.mark.parametrize(
    ("model", "message"), [("drifts", "different weights"), ("quits", "status 0 and no result")]
)
def test_ranks_that_did_not_finish_as_one_give_no_figure(fake_jobs, model, message):
    fake_jobs.use_layout(Layout.PER_DEVICE)
    (record,) = fake_jobs.measure({"model": model}, devices=2, settles=False)
    assert (record.status, record.throughput, record.metrics) == ("failed", None, [])
    assert message in record.message


def test_independent_processes_do_not_span_nodes(fake_jobs):
    fake_jobs.use_layout(Layout.INDEPENDENT)
    (record,) = fake_jobs.measure({}, kind="gpu", nodes=2)
    assert (record.status, record.message) == ("unsupported", "independent processes use one node")


@pytest.mark.slow
def test_the_largest_batch_is_the_one_that_fits_every_rank(fake_jobs):
    fake_jobs.use_layout(Layout.PER_DEVICE)
    *_, record = fake_jobs.measure({"model": "to_8", "batch_size": [1, "max"]}, devices=2)
    assert (record.case.batch_size, record.throughput) == (8, 2 * 8 * 32)


def test_ranks_read_a_staged_copy_that_is_removed_afterwards(fake_jobs, sample_shards, tmp_path):
    fake_jobs.use_layout(Layout.PER_DEVICE)
    made = fake_jobs.plan({}, devices=2, stage_to=str(tmp_path / "local"))
    cases = {key: replace(case, data="images") for key, case in made.cases.items()}
    datasets = {"images": Dataset("images", str(sample_shards), str(tmp_path / "data"))}
    assert run_job(tmp_path, replace(made, cases=cases, datasets=datasets), made.job("t", "job"))
    (record,) = fake_jobs.records()
    assert (record.status, record.dataset["staged"]) == ("ok", True)
    assert Path(record.observed["read_from"]).is_relative_to(tmp_path / "local")
    assert not any((tmp_path / "local").iterdir())


def test_a_python_with_only_numpy_measures(fake_jobs, tmp_path):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path / "bare"], check=True)
    (packages,) = tmp_path.glob("bare/lib/*/site-packages")
    for path in Path(np.__file__).parent.parent.glob("numpy*"):
        (packages / path.name).symlink_to(path)
    (record,) = fake_jobs.measure({}, python=str(tmp_path / "bare/bin/python"))
    assert (record.status, list(record.software["packages"])) == ("ok", ["numpy"])


@pytest.mark.filterwarnings("ignore:.*fork")
def test_all_processes_stop_when_one_would():
    def work(index, mean):
        sys.exit(next(done for done in range(99) if mean(float(done < 5 + index)) < 1))

    assert sorted(device_processes.run(3, work)) == [(0, 5), (1, 5), (2, 5)]
