"""A job as a real process: how it ends, and what it leaves behind."""

import os
import signal
from contextlib import ExitStack
from pathlib import Path

import pytest

from gresbench.core.interfaces import Layout
from gresbench.measure import claims
from gresbench.results import plan, records
from helpers import plan_of, run, running, wait_until

ENDLESS, PLAIN = {"model": "endless"}, {"steps": 1}  # of the fake suite
BRIEF = {"model": "lenet", "batch_size": 2, "warmup_steps": 0, "steps": 1}
ONE_CPU = {"device_kind": "cpu", "devices_per_node": 1, "cpus_per_device": 1}


def command(folder, *benchmarks, target=ONE_CPU):
    """Store a plan of one job, and give the command that runs it."""
    stored = plan_of(targets={"t": target}, benchmarks=list(benchmarks), repeats=1).following(None)
    plan.store(stored, folder)
    (job,) = stored.jobs.values()
    return "gresbench.measure", folder, stored.id, "t", job.name


def attempts(folder):
    found = (record for each in records.read_run(folder).values() for record in each)
    return sorted(found, key=lambda record: record.attempt)


def child_of(job):
    children = Path(f"/proc/{job.pid}/task/{job.pid}/children")
    return int(wait_until(lambda: children.read_text().strip()))


def is_alive(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except (FileNotFoundError, ProcessLookupError):
        return False


def test_a_crash_loses_only_its_own_case(fake_jobs, tmp_path):
    with running(tmp_path, *fake_jobs.command(ENDLESS, PLAIN), env=fake_jobs.env) as job:
        os.kill(child_of(job), signal.SIGKILL)
        assert job.wait(300) == 1
    crashed, next_one = attempts(tmp_path)
    assert (crashed.status, crashed.throughput) == ("failed", None)
    assert "killed by SIGKILL" in crashed.message
    assert (next_one.status, next_one.observed["cpus"]) == ("ok", 1)
    assert crashed.measuring_share == 0
    assert next_one.job_seconds > next_one.result["compile_seconds"]
    assert next_one.measuring_share == next_one.result["elapsed_seconds"] / next_one.job_seconds


@pytest.mark.parametrize(
    ("number", "status"), [(signal.SIGTERM, "failed"), (signal.SIGKILL, "incomplete")]
)
def test_a_stopped_job_leaves_a_record_and_no_process(fake_jobs, tmp_path, number, status):
    with running(tmp_path, *fake_jobs.command(ENDLESS, PLAIN), env=fake_jobs.env) as job:
        child = child_of(job)
        job.send_signal(number)
        assert job.wait(60) != 0
    try:
        wait_until(lambda: not is_alive(child), seconds=30)
    finally:
        if is_alive(child):
            os.kill(child, signal.SIGKILL)
    assert [record.status for record in attempts(tmp_path)] == [status]


def test_a_case_that_was_suspended_gives_no_figure_and_the_next_one_does(fake_jobs, tmp_path):
    with running(tmp_path, *fake_jobs.command(ENDLESS, PLAIN), env=fake_jobs.env) as job:
        child_of(job)
        os.killpg(job.pid, signal.SIGSTOP)
        os.killpg(job.pid, signal.SIGCONT)
        assert job.wait(300) == 1
    paused, next_one = attempts(tmp_path)
    assert (paused.status, next_one.status) == ("failed", "ok")
    assert "suspended" in paused.message


def test_a_time_limit_ends_a_case(fake_jobs):
    (record,) = fake_jobs.measure(ENDLESS, time_limit=0.01, settles=False)
    assert (record.status, record.throughput) == ("timeout", None)


@pytest.mark.parametrize(
    ("target", "message"),
    [
        ({"device_kind": "gpu", "devices_per_node": 1}, "asked for 1 GPU but TensorFlow sees 0"),
        (ONE_CPU | {"cpus_per_device": 9999}, "asked for 1 x 9999 CPUs"),
    ],
)
@pytest.mark.slow
def test_devices_that_are_not_there_give_no_figure(tmp_path, target, message):
    run(tmp_path, *command(tmp_path, BRIEF, target=target), expect=1)
    (record,) = attempts(tmp_path)
    assert (record.status, record.throughput, record.environment) == ("wrong_device", None, None)
    assert message in record.message


@pytest.mark.parametrize("devices", [1, 2])
def test_a_train_dir_fails_before_the_devices_open_or_after_the_record(fake_jobs, devices):
    fake_jobs.use_layout(Layout.PER_DEVICE)
    (fake_jobs.folder / "file").touch()
    entries = PLAIN | {"train_dir": "file/below"}, {"steps": 2, "train_dir": "kept"}
    _, case_id = fake_jobs.plan(*entries, devices=devices).cases
    (fake_jobs.folder / f"kept/x/t/plain-{case_id}-r1/checkpoint-0").mkdir(parents=True)
    (unsaved,) = fake_jobs.measure(entries[1], devices=devices, settles=False)
    _, refused = fake_jobs.measure(entries[0], devices=devices, settles=False)
    assert (refused.status, refused.environment, unsaved.status) == ("failed", None, "ok")
    assert "train_dir: file/below/" in refused.message


@pytest.mark.slow
def test_a_checkpoint_is_saved_and_a_bad_train_dir_is_found_before_training(tmp_path):
    (tmp_path / "file").touch()
    bad, good = (BRIEF | {"train_dir": "file/below"}, BRIEF | {"train_dir": "kept", "steps": 2})
    run(tmp_path, *command(tmp_path, bad, good), expect=1)
    refused, trained = attempts(tmp_path)
    assert (refused.status, refused.environment, trained.status) == ("failed", None, "ok")
    assert refused.message.startswith("train_dir: file/below/")
    assert list(tmp_path.glob("kept/default/t/lenet-*-r1/ckpt-3.index"))


@pytest.mark.slow
def test_a_checkpoint_that_cannot_be_saved_fails_the_job_and_keeps_the_figure(tmp_path):
    arguments = command(tmp_path, BRIEF | {"train_dir": "kept"})
    (case_id,) = plan.latest(tmp_path).cases
    (tmp_path / f"kept/default/t/lenet-{case_id}-r1/ckpt-2.index/in the way").mkdir(parents=True)
    assert "gresbench: no checkpoint was saved" in run(tmp_path, *arguments, expect=1)
    assert [record.status for record in attempts(tmp_path)] == ["ok"]


@pytest.mark.slow
def test_a_batch_of_one_stays_off_onednns_reference_kernels(tmp_path):
    arguments = command(tmp_path, BRIEF | {"batch_size": [1, 2]})
    printed = run(tmp_path, *arguments, env={"ONEDNN_VERBOSE": "1"})
    assert "exec,cpu,convolution," in printed
    assert "exec,cpu,convolution,ref" not in printed
    assert [r.environment["libraries"]["onednn"] for r in attempts(tmp_path)] == ["off", "on"]


def test_a_job_waits_while_another_is_timed(fake_jobs, tmp_path):
    arguments = fake_jobs.command(PLAIN)
    with ExitStack() as other_job:
        other_job.enter_context(claims.claim(plan.latest(tmp_path).targets["t"], 1))
        with running(tmp_path, *arguments, env=fake_jobs.env) as job:
            assert "waiting for another timed job" in job.stdout.readline()
            assert attempts(tmp_path) == []
            other_job.close()
            assert job.wait(300) == 0
