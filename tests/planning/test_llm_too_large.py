"""Cases that cannot fit a device: in the plan, the gates and the report."""

import json
from dataclasses import replace

import pytest

from gresbench import cli
from gresbench.core.jobs import RESULTS
from gresbench.results import records, run
from gresbench.snake import preview
from gresbench.suites.llm import memory
from helpers import a_record, table, write_config
from helpers import run as run_module
from llm_plans import gpus, llm_cases, planned, queued, stored


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_only_what_is_certain_not_to_fit_is_left_out():
    need = memory.need(*llm_cases(model="llama_1b"))
    at_least = need.at_least // 2**20
    assert need.expected > 1.2 * need.at_least
    plan = planned(
        {"model": "llama_1b"},
        doubtful=gpus("x", device_memory=at_least + 1),
        small=gpus("x", device_memory=at_least - 1),
        unknown=gpus("x"),
    )
    assert {job.target for job in plan.jobs.values()} == {"doubtful", "unknown"}
    assert [each.target for each in plan.too_large] == ["small"]
    assert "targets.unknown: nothing tells how much memory" in plan.notes[-1]


@pytest.mark.parametrize(
    ("entry", "change"),
    [
        ({"model": "llama_8b", "devices": 1}, {"devices": 4}),
        ({"model": "llama_8b", "devices": 8, "sharding": "none"}, {"sharding": "full"}),
        ({"model": "llama_8b", "mode": "inference", "batch_size": 1024}, {"batch_size": 256}),
        ({"model": "llama_70b", "mode": "inference", "devices": 8}, {"tensor_parallel": 2}),
        ({"sequence_length": 2**22, "devices": 1}, {"sequence_length": 2048}),
        ({"sequence_length": 2**17, "devices": 1}, {"activation_checkpointing": "full"}),
    ],
)
def test_the_way_out_makes_it_fit(entry, change):
    target = gpus("x", 1, 4, 8, device_memory="80G")
    ((key, value),) = change.items()
    assert planned(entry, t=target).too_large[0].message.endswith(f"fit with `{key}: {value}`")
    assert not planned(entry | change, t=target).too_large


def test_the_largest_batch_is_judged_at_one():
    plan = planned({"model": ["llama_1b", "llama_8b"], "batch_size": "max"}, t=gpus("l4"))
    assert {case.model for case in queued(plan, "t") if case.largest_batch} == {"llama_1b"}
    assert "shard it over 5 or more such devices" in plan.too_large[-1].message


def test_plan_prints_the_estimates_and_what_is_too_large(tmp_path, capsys):
    entry = {"suite": "llm", "model": ["llama_1b", "llama_70b"], "mode": "inference"}
    target = {"device_kind": "cpu", "devices_per_node": 1, "device_memory": "8G"}
    write_config(tmp_path, targets={"t": target}, benchmarks=[entry])
    assert preview.show([]) == 0
    estimates, _, refused = capsys.readouterr().out.partition("Too large for t")
    assert "GiB of 8.0, fits: weights 2.3" in estimates
    assert "llama_70b" in refused
    assert "a device has 8.0 GiB by `device_memory`; choose a smaller model" in refused


def a_run(name, device_memory, models=("llama_1b", "llama_8b")):
    """All that is queued is measured, on three nodes."""
    entry = {"model": list(models), "mode": "inference"}
    plan = planned(entry, t=gpus("x", device_memory=device_memory))
    stored(plan, RESULTS / name)
    for job in plan.jobs.values():
        for host in ("a", "b", "c"):
            place = {"target": plan.targets["t"], "host": host, "on_node": host}
            case, rate = plan.cases[job.case_ids[0]], 100 + job.repeat / 10
            records.write(a_record(case, repeat=job.repeat, rate=rate, **place), RESULTS / name)
    stored(replace(plan, jobs={}), RESULTS / name)
    return str(RESULTS / name)


@pytest.mark.slow
def test_the_gates_neither_pass_a_case_that_has_become_too_large_nor_blame_a_node(tmp_path):
    roomy, small, also_small = a_run("roomy", "80G"), a_run("small", "8G"), a_run("also", "8G")
    (refused,) = (m for m in run.read(tmp_path / small).measurements if not m.ok)
    assert (refused.status, refused.case.model, refused.attempts) == ("too_large", "llama_8b", 0)
    assert cli.main(["compare", also_small, small]) == cli.main(["accept", small]) == 0
    assert cli.main(["compare", roomy, small]) == 3
    assert cli.main(["accept", small, "--baseline", roomy]) == 3
    units = json.loads((tmp_path / small / "accept.json").read_text())["units"]
    assert [unit["verdict"] for unit in units] == ["pass"] * 3


def test_a_case_that_was_measured_keeps_its_records_when_it_becomes_too_large(tmp_path):
    a_run("now", "80G", ["llama_8b"])
    folder = a_run("now", "8G", ["llama_8b"])
    assert {m.status for m in run.read(tmp_path / folder).measurements} == {"ok"}


@pytest.mark.slow
def test_a_run_with_nothing_that_fits_ends_well_and_says_so_also_in_public(folder):
    target = {"device_kind": "cpu", "devices_per_node": 1, "device_memory": "8G"}
    write_config(folder, targets={"t": target}, benchmarks=[{"suite": "llm", "model": "llama_70b"}])
    assert "too_large" in run_module(folder, "gresbench", "run")
    result = folder / "results/default"
    (row,) = table(result, "measurements")
    assert (row["status"], row["throughput"]) == ("too_large", "")
    assert "a device has 8.0 GiB" in row["message"]
    assert "a device has 8.0 GiB" in (result / "report.html").read_text()
    assert cli.main(["report", str(result), "--public", "--output", str(folder / "public")]) == 0
    assert [row["status"] for row in table(folder / "public", "measurements")] == ["too_large"]
