"""The device-hours that `gresbench plan` expects."""

import re
import socket
from types import SimpleNamespace

import pytest

from gresbench.core.jobs import RESULTS
from gresbench.planning import pending_jobs
from gresbench.planning.estimate import Part, expected_times
from gresbench.results import records
from gresbench.snake import preview
from helpers import a_record, plan_of, write_config

V100 = {"partition": "gpu", "gpu_type": "V100", "devices_per_node": [2]}


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def planned(target=V100, repeats=1, **entry):
    config = {"targets": {"t": target}, "benchmarks": [{"model": "lenet"} | entry]}
    return plan_of("partition" in target, name="now", repeats=repeats, **config)


def measured(plan, run, seconds, case=0, **more):
    (target,), case = plan.targets.values(), list(plan.cases.values())[case]
    records.write(a_record(case, target=target, job_seconds=seconds, **more), RESULTS / run)


def parts(plan):
    attempts = records.read_run(RESULTS / plan.run)
    expected = expected_times(plan, pending_jobs(plan, attempts), attempts, RESULTS, None)
    return [part for job in expected.values() for part in job]


def test_this_runs_records_come_before_another_runs_and_those_before_an_estimate():
    plan = planned(repeats=4)
    assert {(part.source, part.detail) for part in parts(plan)} == {("estimate", "the V100 class")}
    measured(plan, "old", 500)
    assert parts(plan) == [Part(500, "records", "old")] * 4
    for repeat, seconds in enumerate((100, 900, 110), start=1):
        measured(plan, "now", seconds, repeat=repeat)
    measured(plan, "newer", 700)
    assert parts(plan) == [Part(110, "records", "now")]


def test_only_the_cases_that_are_left_count():
    plan = planned(batch_size=[1, 2])
    measured(plan, "now", 100)
    assert [part.source for part in parts(plan)] == ["estimate"]


def test_other_hardware_failures_and_damaged_records_tell_nothing():
    plan = planned()
    measured(planned(V100 | {"gpu_type": "A100"}), "other card", 5)
    measured(planned(batch_size=1), "other case", 5)
    measured(plan, "failed", 5, status="failed")
    measured(plan, "first release", None)
    measured(plan, "damaged", 5)
    records.paths(RESULTS / "damaged")[0].write_text("{")
    (RESULTS / "notes.txt").touch()
    assert [part.source for part in parts(plan)] == ["estimate"]


def test_this_machines_records_must_be_from_this_machine():
    plan = planned({"device_kind": "cpu", "devices_per_node": 1})
    measured(plan, "copied", 5, host="elsewhere")
    assert [(part.source, part.detail) for part in parts(plan)] == [("estimate", "CPUs")]
    measured(plan, "ours", 7, host=socket.gethostname())
    assert parts(plan) == [Part(7, "records", "ours")]


def test_a_card_matters_for_a_fixed_amount_of_work_and_not_for_a_fixed_time():
    def seconds(card, **entry):
        return max(part.seconds for part in parts(planned(V100 | {"gpu_type": card}, **entry)))

    assert seconds("T4") == seconds("H100")
    assert seconds("T4", steps=500) > seconds("V100", steps=500) > seconds("H100", steps=500)
    assert seconds("V100", steps=1000) > seconds("V100", steps=500)
    assert seconds("V100", batch_size="max") > seconds("V100")


def test_no_job_is_expected_to_outlast_its_time_limit():
    limited = V100 | {"time_limit": 30}
    assert parts(planned(limited, steps=10**6)) == [Part(1800, "time limit")]
    assert parts(planned(limited, epochs=1)) == [Part(1800, "time limit")]
    (unbounded,) = parts(planned({"device_kind": "cpu", "devices_per_node": 1}, epochs=1))
    assert unbounded.seconds is None


def test_plan_shows_the_expected_hours_beside_the_worst_and_names_each_source(
    tmp_path, monkeypatch, capsys
):
    target = V100 | {"time_limit": 120, "cost_per_device_hour": 10}
    measured(planned(target, batch_size=[1, 2]), "old", 1800)
    entry = {"model": "lenet", "batch_size": [1, 2]}
    write_config(tmp_path, name="now", repeats=3, targets={"t": target}, benchmarks=[entry])
    monkeypatch.setattr(preview, "shutil", SimpleNamespace(which=lambda _name: None))  # no sinfo
    preview.show([])
    shown = capsys.readouterr().out
    assert re.search(
        r"device-hours +cost +device-hours +cost *\n.* at most +expected +expected", shown
    )
    assert re.search(r"t +gpu: V100 +3 +12\.0 +120\.0 +3\.2 +31\.7", shown)
    assert (
        "Expected on t: 3.0 device-hours from the records of old; "
        "0.2 device-hours by a rough estimate for the V100 class, not measured\n"
    ) in shown
