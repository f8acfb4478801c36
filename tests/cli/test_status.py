"""`gresbench status` and `stop`, on made-up and stored runs."""

import getpass
import json
import os
import shutil
import subprocess
import sys
from dataclasses import replace

import pytest

from following import counts
from gresbench import cli
from gresbench.core import locks
from gresbench.core.jobs import log_of
from gresbench.core.record import timestamp
from gresbench.results import plan, records
from gresbench.slurm.job_states import JobState
from gresbench.snake import internals, launch
from gresbench.snake.driver import live, progress, state_file
from gresbench.snake.driver.state_file import DriverState
from gresbench.snake.failures import FailureLog
from helpers import ROOT, a_record, plan_of

STORED = ROOT / "tests/stored"
EARLIER, LATER = "2026-01-01T10:00:00+00:00", "2026-01-01T11:00:00+00:00"


class MadeUpRun:
    """Four local jobs, of two cases each."""

    def __init__(self, folder, name="x"):
        cases = [{"model": "lenet", "precision": "fp32", "batch_size": [4, 8]}]
        targets = {"here": {"device_kind": "cpu", "devices_per_node": 1}}
        self.plan = plan_of(name=name, repeats=4, targets=targets, benchmarks=cases).following(None)
        self.folder, self.jobs = folder / "results" / name, list(self.plan.jobs.values())
        plan.store(self.plan, self.folder)
        (self.folder / ".work").mkdir()

    def attempt(self, number, *statuses, **more):
        job = self.jobs[number]
        log = self.folder / log_of(self.plan.id, job.target, job.name)
        log.parent.mkdir(parents=True, exist_ok=True)
        log.touch()
        for case_id, status in zip(job.case_ids, statuses, strict=False):
            case = self.plan.cases[case_id]
            made = a_record(case, repeat=job.repeat, status=status, plan=self.plan.id, **more)
            records.write(made, self.folder)

    def driver(self, **more):
        user, command = getpass.getuser(), "gresbench run"
        state = DriverState(self.plan.id, "login1", 42, user, command, None, timestamp(), **more)
        state_file.write(state, self.folder)

    def lock(self):
        return locks.acquire(state_file.lock_of(self.folder), wait=False)


@pytest.fixture
def made_up(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return MadeUpRun(tmp_path)


@pytest.fixture
def status(capsys):
    def status(*arguments):
        capsys.readouterr()
        assert cli.main(["status", "--json", *map(str, arguments)]) == 0
        return json.loads(capsys.readouterr().out)

    return status


def test_the_lock_tells_a_live_driver_from_a_dead_one(made_up, status, capsys):
    made_up.attempt(0, "ok", "ok", rate=1234.5)
    made_up.attempt(1, "failed", "ok", message="it broke", rate=1234.5)
    made_up.attempt(2, "failed", "incomplete", message="this too")
    made_up.driver()
    with made_up.lock():
        found = status()
    assert (found["state"], found["jobs"]) == (
        "running",
        counts(done=1, failed=1, running=1, left=1),
    )
    assert found["unfinished"][0]["detail"] == "failed: it broke"
    assert [figure["value"] for figure in found["latest"]] == [pytest.approx(1234.5)] * 3

    found = status()
    assert (found["state"], found["jobs"]) == ("stopped", counts(done=1, failed=2, left=1))
    cli.main(["status"])
    printed = capsys.readouterr().out
    assert "its driver, process 42 on login1, died" in printed
    assert "images/s on here: LeNet training, fp32, batch 8, 1 CPU device" in printed
    assert "To go on: gresbench run" in printed


def test_a_tracker_sees_new_records_and_a_job_that_died_without_one(made_up):
    made_up.driver()
    tracker = progress.Tracker(made_up.folder, made_up.plan)
    assert tracker.with_live_driver().counts == counts(left=4)
    made_up.attempt(0, "ok")
    assert tracker.with_live_driver().counts == counts(running=1, left=3)
    made_up.attempt(1, "ok", "oom")
    assert tracker.with_live_driver().counts == counts(failed=1, done=1, left=2)


def test_a_job_that_a_stop_cut_off_has_not_failed(made_up, status):
    made_up.attempt(0, "failed", ended=EARLIER)
    made_up.attempt(1, "ok", "failed", ended=LATER)
    FailureLog(made_up.folder, made_up.plan).close(made_up.jobs)
    made_up.driver(stopped=LATER, ended=LATER)
    found = status()
    assert (found["state"], found["jobs"]) == ("stopped", counts(failed=1, left=3))


def test_an_interrupted_run_of_an_earlier_release_is_stopped(made_up, status):
    made_up.attempt(0, "ok", "incomplete")
    FailureLog(made_up.folder, made_up.plan).close(made_up.jobs)
    found = status()
    assert (found["state"], found["jobs"], found["driver"]) == ("stopped", counts(left=4), None)


def test_a_run_is_not_finished_until_its_report_is_written(made_up, status):
    for number in range(4):
        made_up.attempt(number, "ok", "ok")
    made_up.driver()
    assert status()["state"] == "stopped"
    made_up.driver(ended=LATER)
    assert status()["state"] == "finished"


@pytest.mark.parametrize(
    ("name", "failed"),
    [("folder-0.1.0/results/released", 0), ("run-v1", 1), ("run-v3", 2), ("imports-v1", 0)],
)
def test_stored_runs_have_finished(name, failed, status):
    found, latest = status(STORED / name), plan.latest(STORED / name)
    total = len(latest.jobs) if latest else 0
    assert (found["state"], found["notes"]) == ("finished", [])
    assert found["jobs"] == counts(done=total - failed, failed=failed)


def test_a_queue_that_cannot_be_read_is_not_taken_for_an_empty_one(tmp_path, status):
    run = shutil.copytree(STORED / "run-v3", tmp_path / "run")
    shutil.rmtree(run / "records/endings")
    assert "may still be in SLURM's queue" in status(run)["notes"][0]
    assert cli.main(["stop", str(run)]) == 1


def test_which_run_is_meant(made_up, tmp_path, status, capsys, monkeypatch):
    newer = MadeUpRun(tmp_path, "newer")
    os.utime(next(made_up.folder.glob("records/plans/*")), (0, 0))
    assert [status(*given)["run"] for given in ([], ["x"], ["results/x/"])] == ["newer", "x", "x"]
    with made_up.lock():
        assert status()["run"] == "x"
        with newer.lock():
            assert cli.main(["stop"]) == 2
            assert "name one of: newer, x" in capsys.readouterr().err
    assert cli.main(["status", "newest"]) == 2
    assert "did you mean 'newer'?" in capsys.readouterr().err
    assert cli.main(["stop", "x"]) == 0
    assert "is not running" in capsys.readouterr().out
    monkeypatch.chdir(made_up.folder)
    assert status()["run"] == "x"
    monkeypatch.chdir("records")
    assert cli.main(["status"]) == 2


def test_status_loads_neither_snakemake_nor_pandas():
    command = [sys.executable, "-X", "importtime", "-m", "gresbench", "status", STORED / "run-v5"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    loaded = {row.rpartition("|")[2].strip() for row in done.stderr.splitlines()}
    assert "Latest figures" in done.stdout
    assert not loaded & {"matplotlib", "pandas", "pydantic", "snakemake", "tensorflow"}


def test_no_suites_labels_slow_status_down():
    files = sorted((ROOT / "workflow").glob("gresbench/suites/**/labels.py"))
    names = [".".join(path.relative_to(ROOT / "workflow").with_suffix("").parts) for path in files]
    script = f"import sys, {', '.join(names)}; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert "gresbench.suites.health.storage.labels" in loaded
    assert not {"pandas", "pydantic", "scipy", "snakemake"}.intersection(loaded)


@pytest.mark.parametrize(("width", "height"), [(200, 50), (80, 24), (30, 24), (12, 5)])
def test_the_view_never_outgrows_the_terminal(made_up, width, height):
    made_up.attempt(0, "ok", "ok")
    jobs = {
        f"a100/cnn-resnet50-fp16-8dev-{state}-r{number}": JobState(state, "7", "a\nlong cause " * 3)
        for state in progress.JOB_STATES
        for number in range(20)
    }
    found = replace(progress.of_run(made_up.folder), jobs=jobs)
    lines = live.render(found, width, height).plain.split("\n")
    assert len(lines) < height
    assert max(map(len, lines)) < width
    assert width < 30 or any("a100: a long cause" in line or width > 80 for line in lines)
    assert width < 80 or {"Running", "Queued", "Failed", "Latest figures"} <= set(lines)


def test_the_options_that_start_no_run_are_snakemakes_and_off_by_default():
    arguments = internals.parse_arguments(["--workflow-profile=none"])
    assert not any(getattr(arguments, option) for option in launch.NOT_A_RUN)
