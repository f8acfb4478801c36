"""The llm suite's config keys, its time limits and its preset."""

import pytest

from gresbench.config.load import validate
from gresbench.core.capacity import GIB
from gresbench.core.errors import InputError
from gresbench.core.jobs import RESULTS
from gresbench.planning import make_plan
from gresbench.planning.estimate import expected_times
from gresbench.results import records
from gresbench.suites.llm import memory
from gresbench.suites.llm.options import LlmOptions, shape_of
from helpers import a_record
from llm_plans import gpus, llm_cases, planned, queued, stored


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(
    ("entry", "said"),
    [
        ({"model": "llama8b"}, "did you mean 'llama_8b'"),
        ({"model": "meta-llama/Llama-3.1-8B"}, "does not download"),
        ({"model": "."}, "cannot read config.json"),
        ({"mode": "inference", "output_tokens": 1}, "output_tokens: must be at least 2"),
        ({"mode": "inference", "sharding": "none"}, "needs mode: training"),
        ({"sharding": "nodes"}, "did you mean 'node'"),
        ({"only_targets": "her"}, "only_targets: no target 'her'; did you mean 'here'"),
    ],
)
def test_a_bad_key_is_explained(entry, said):
    with pytest.raises(InputError, match=said):
        llm_cases(**entry)


def test_yamls_own_words_turn_sharding_and_checkpointing_on_and_off():
    cases = llm_cases(sharding=[None, False, "none"], activation_checkpointing=[True, False])
    found = [(o.sharding, o.activation_checkpointing) for o in map(LlmOptions.of, cases)]
    assert found == [("none", "full"), ("none", "none")]


def test_a_replica_stays_on_one_node():
    target = gpus("h100", 1, 2, nodes=[1, 2])
    plan = planned({"tensor_parallel": [2, 4], "gradient_accumulation": 3}, t=target)
    assert [(c.devices, c.global_batch_size) for c in plan.cases.values()] == [(2, 3), (4, 6)]
    assert ["must be on one node" in note for note in plan.notes] == [True]


SITE = {"h100": gpus("h100", 1, 2, 4, 8), "l40s": gpus("l40s", 1, 2, 3), "t4": gpus("t4")}


def largest(cases, mode):
    return max(
        (shape_of(case).parameters // 10**9 for case in cases if case.mode == mode), default=0
    )


def test_the_preset_finds_each_targets_largest_model_in_cases_that_they_share():
    plan = planned("llm", h100=SITE["h100"], l40s=SITE["l40s"])
    h100, l40s = queued(plan, "h100"), queued(plan, "l40s")
    assert [largest(h100, mode) for mode in ("training", "inference")] == [8, 70]
    assert [largest(l40s, mode) for mode in ("training", "inference")] == [8, 8]
    shared = {(case.model, case.mode) for case in set(h100) & set(l40s)}
    assert shared >= {
        (m, mode) for m in ("llama_1b", "llama_3b") for mode in ("training", "inference")
    }
    refused = {(each.target, plan.cases[each.case_id].mode) for each in plan.too_large}
    assert refused == {("h100", "training"), ("l40s", "inference")}  # 8B on three is in doubt
    assert {case.precision for case in plan.cases.values()} == {"bf16"}
    assert all(LlmOptions.of(case).compile for case in plan.cases.values())
    assert not any("skips" in note for note in plan.notes)
    expected = expected_times(plan, list(plan.jobs.values()), {}, RESULTS, None)
    seconds = (plan.jobs[job].devices * p.seconds for job, parts in expected.items() for p in parts)
    assert sum(seconds) < 10 * 3600
    again = make_plan(validate(plan.config, "resolved"), on_slurm=True, survey=list)
    assert (again.jobs, again.too_large) == (plan.jobs, plan.too_large)


def test_the_preset_leaves_room_on_a_card_or_else_takes_the_leanest_layout():
    def of(model, mode, *counts):
        cases = queued(planned("llm", t=gpus("h200", *counts, device_memory="140G")), "t")
        return [c for c in cases if (c.model, c.mode, c.batch_size) == (model, mode, 1)]

    for model, mode in (("llama_70b", "inference"), ("llama_8b", "training")):
        (roomy,), (tight,) = of(model, mode, 1, 2), of(model, mode, 1)
        assert (roomy.devices, tight.devices) == (2, 1)
        assert memory.bytes_per_device(roomy) < 0.85 * 140 * GIB < memory.bytes_per_device(tight)
    assert LlmOptions.of(tight).activation_checkpointing != "none"


@pytest.mark.parametrize(
    ("entry", "notes"),
    [
        ({"precision": ["bf16", "fp8"], "batch_size": [1, 2]}, 1),
        ({"precision": "fp8", "mode": "inference", "compile": False}, 1),
        ({"precision": "fp8", "mode": "inference"}, 0),
        ({"precision": "fp8", "compile": True}, 0),
        ({"precision": "bf16"}, 0),
    ],
)
def test_the_plan_warns_of_fp8_that_is_not_compiled(entry, notes):
    assert sum("`compile: true`" in note for note in planned(entry, t=gpus("h100")).notes) == notes


def test_the_preset_minds_old_cards_and_cpus():
    cpu = {"partition": "cpu", "device_kind": "cpu"}
    plan = planned("llm", t4=SITE["t4"], p100=gpus("p100"), l4=gpus("l4"), cpu=cpu)
    assert {case.precision for case in queued(plan, "l4")} == {"fp16"}
    assert not any(LlmOptions.of(case).compile for case in plan.cases.values())
    assert set(queued(plan, "t4")) & set(queued(plan, "p100")) & set(queued(plan, "l4"))
    assert {case.model for case in queued(plan, "cpu")} == {"llama_tiny"}


def test_what_a_runs_own_records_tell_brings_no_new_cases():
    first = planned("llm", t=gpus("a100", 1, 2))
    stored(first, RESULTS / "now")
    hardware = [{"name": "n1", "gpus": [{"memory_bytes": 80 * GIB}]}]
    records.write(a_record(target=first.targets["t"], hardware=hardware), RESULTS / "now")
    assert planned("llm", t=gpus("a100", 1, 2)).jobs == first.jobs
    assert planned("llm", {"name": "next"}, t=gpus("a100", 1, 2)).jobs != first.jobs


def test_the_time_limit_grows_with_the_work_and_is_longer_on_cpus():
    cpu = {"partition": "cpu", "device_kind": "cpu", "mem_per_device": "64G"}

    def minutes(target, **entry):
        plan = planned(entry, t=target)
        return plan.time_limit(next(iter(plan.jobs.values())))

    assert minutes(gpus("h100"), model="llama_tiny") == 20
    assert minutes(gpus("h100"), gradient_accumulation=256) > 60
    assert minutes(cpu) > 120
