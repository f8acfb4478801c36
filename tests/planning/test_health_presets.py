"""What `benchmarks: acceptance` and `benchmarks: weekly` plan, on a made-up cluster."""

from collections import Counter
from dataclasses import replace

import pytest

from gresbench.config.load import validate
from gresbench.config.models import Site
from gresbench.core.errors import InputError
from gresbench.planning import make_plan
from gresbench.planning.estimate import expected_times
from gresbench.slurm import cluster, preflight, resources
from gresbench.snake import node_time_preview

SINFO = [
    *(f"h{n:02}|new|gpu:H100:8|128|2000000||idle|infinite|up" for n in range(1, 17)),
    *(f"h{n:02}|debug|gpu:H100:8|128|2000000||idle|infinite|up" for n in range(1, 3)),
    *(f"t{n}|old|gpu:T4:2|32|256000||idle|infinite|up" for n in range(1, 4)),
    "c1|cpu|(null)|32|256000||idle|infinite|up",
]
NEW = {"new": {"partition": "new"}}


def survey():
    return cluster.parse("\n".join(SINFO), "")


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def planned(preset, site=None, on_slurm=True, **config):
    loaded = validate({"benchmarks": preset, **config}, "config.yaml")
    site = site and Site.model_validate({"source": "a test", "date": "today", **site})
    return make_plan(replace(loaded, site=site), on_slurm=on_slurm, survey=survey)


def times(plan, tmp_path):
    return expected_times(plan, list(plan.jobs.values()), {}, tmp_path, survey)


@pytest.mark.parametrize(
    ("preset", "fewest", "most", "most_jobs"), [("acceptance", 20, 30, 10), ("weekly", 2, 4.5, 1)]
)
def test_a_preset_alone_covers_each_whole_node_once_within_its_budget(
    preset, fewest, most, most_jobs, tmp_path
):
    plan = planned(preset)
    assert "debug-h100 is left out: new-h100 has all of its GPUs" in plan.notes
    assert not [note for note in plan.notes if "skips" in note or "smoke" in note]
    minutes, jobs, expected = Counter(), Counter(), times(plan, tmp_path)
    for job in plan.jobs.values():
        request = resources.for_measuring(plan, job)
        assert (request.exclusive, request.gres) in ((True, "gpu:H100:8"), (True, "gpu:T4:2"))
        assert {part.source for part in expected[job.id]} == {"estimate"}
        length = sum(part.seconds for part in expected[job.id]) / 60
        assert 2 * length <= request.minutes <= 30
        minutes.update(dict.fromkeys(job.hosts, length))
        jobs.update(job.hosts)
    assert len(minutes) == 19
    assert fewest <= min(minutes.values()) <= max(minutes.values()) <= most
    assert max(jobs.values()) <= most_jobs
    assert {case.framework for case in plan.cases.values()} == {"pytorch"}


def test_acceptance_has_three_repeats_of_a_figure_that_contracts_name():
    plan = planned("acceptance", targets=NEW)
    assert {case.model for case in plan.cases.values()} == {"burn", "links", "storage", "resnet50"}
    (resnet,) = (case for case in plan.cases.values() if case.suite == "cnn")
    assert (resnet.precision, resnet.devices) == ("fp16", 8)
    assert sum(resnet.id in job.case_ids for job in plan.jobs.values()) == 3 * 16

    plan = planned("acceptance", targets=NEW, target_defaults={"each_device": True})
    assert {case.devices for case in plan.cases.values() if case.suite == "cnn"} == {1, 8}


def test_the_users_keys_override_the_sites_and_those_the_presets():
    site = {
        "target_defaults": {"time_limit": 7, "exclusive": False},
        "targets": {"new": {"partition": "new", "devices_per_node": [1, 2]}},
    }
    plan = planned("weekly", site, repeats=2, deadline="1h", target_defaults={"time_limit": 9})
    target = plan.targets["new"]
    assert (target.time_limit, target.exclusive, target.each_node) == (9, False, True)
    assert (len(plan.jobs), plan.config["deadline"]) == (2 * 16, 60)
    assert any("up to 8 GPUs, and `devices_per_node` lets only 2" in note for note in plan.notes)


def test_the_presets_deadline_cuts_no_max_wait_short():
    assert planned("weekly", targets=NEW).config["deadline"] == 4 * 60
    patient = planned("weekly", targets=NEW, target_defaults={"max_wait": "12h"})
    assert patient.config["deadline"] == 12 * 60


@pytest.mark.parametrize("preset", ["acceptance", "weekly"])
def test_the_resolved_config_plans_the_same_without_the_preset(preset):
    plan = planned(preset, target_defaults={"stage_to": "$TMPDIR"})
    assert {case.folder for case in plan.cases.values() if case.model == "storage"} == {"$TMPDIR"}
    again = make_plan(validate(plan.config, "resolved"), on_slurm=True, survey=survey)
    assert (again.jobs, again.config["deadline"]) == (plan.jobs, plan.config["deadline"])


@pytest.mark.parametrize("preset", ["acceptance", "weekly"])
def test_on_this_machines_cpus_it_is_called_a_smoke_test(preset):
    plan = planned(preset, on_slurm=False, targets={"here": {"device_kind": "cpu"}})
    assert any("on CPU devices (here) it is a smoke test" in note for note in plan.notes)
    assert all(case.options.get("seconds", 0) <= 2 for case in plan.cases.values())
    assert "deadline" not in plan.config


def test_what_cannot_work_is_refused_with_the_cause():
    with pytest.raises(InputError, match="`deadline` is for jobs that wait in SLURM's queue"):
        planned("weekly", on_slurm=False, deadline=5)
    with pytest.raises(InputError, match="give the count in `devices_per_node`"):
        planned("weekly", targets={"t": {"partition": "cpu", "gpus_by_node": True}})


def test_the_plan_gives_the_minutes_a_node_and_says_if_the_cap_on_jobs_holds_nodes_back(tmp_path):
    plan = planned("weekly", targets=NEW)
    jobs, expected = list(plan.jobs.values()), times(plan, tmp_path)
    minutes = round(sum(part.seconds for part in expected[jobs[0].id]) / 60)
    time, cap, deadline = node_time_preview.lines(plan, jobs, expected, 10)
    assert time == f"Time on new: about {minutes} minutes a node, in 1 job, on 16 nodes"
    assert "Only 10 of 16 nodes" in cap
    assert "240 minutes" in deadline
    assert list(node_time_preview.lines(plan, jobs, expected, 50)) == [time, deadline]


def test_the_node_that_the_driver_holds_is_refused_and_not_waited_for(monkeypatch):
    monkeypatch.setenv("SLURMD_NODENAME", "h03")
    monkeypatch.setattr(preflight.sbatch, "refusal", lambda _request: "")
    monkeypatch.setattr(preflight.Limits, "excess", lambda *_, **__: "")
    monkeypatch.setattr(preflight.Guarantees, "broken", lambda *_: "")
    plan = planned("weekly", targets=NEW)
    ((job, cause),) = preflight.obstacles(plan, list(plan.jobs.values()), survey()).items()
    assert job.endswith("@h03")
    assert "where gresbench itself runs as a job" in cause
