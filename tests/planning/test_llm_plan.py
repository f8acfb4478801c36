"""The llm suite's config keys, models from files, cases that are too large, and the preset."""

import json
import os
from dataclasses import replace

import pytest

from gresbench import cli
from gresbench.config.load import load, validate
from gresbench.core.capacity import GIB
from gresbench.core.errors import InputError
from gresbench.core.jobs import RESULTS, Target
from gresbench.environments import cards
from gresbench.planning import capacity, make_plan, rerun
from gresbench.planning.estimate import expected_times
from gresbench.results import plan as plans
from gresbench.results import records, run
from gresbench.slurm.cluster import Node
from gresbench.snake import preview
from gresbench.suites.llm import catalog, hugging_face, memory
from gresbench.suites.llm.options import LlmOptions, shape_of
from helpers import a_record, cases_of, table, write_config
from helpers import run as run_module

LLAMA_8B = {
    "model_type": "llama",
    "num_hidden_layers": 32,
    "hidden_size": 4096,
    "num_attention_heads": 32,
    "num_key_value_heads": 8,
    "intermediate_size": 14336,
    "vocab_size": 128256,
}


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def gpus(name, *counts, **more):
    return {"partition": "gpu", "gpu_type": name, "devices_per_node": list(counts or [1])} | more


def planned(benchmarks, more=None, **targets):
    if isinstance(benchmarks, dict):
        benchmarks = [{"suite": "llm"} | benchmarks]
    config = {"name": "now", "targets": targets, "benchmarks": benchmarks} | (more or {})
    return make_plan(validate(config, "config.yaml"), on_slurm=True, survey=list)


def queued(plan, target):
    ids = (key for job in plan.jobs.values() if job.target == target for key in job.case_ids)
    return [plan.cases[case_id] for case_id in dict.fromkeys(ids)]


def llm_cases(devices=1, **entry):
    return cases_of({"suite": "llm", "model": "llama_tiny"} | entry, devices=devices)


def a_model(folder, config=LLAMA_8B, name="config.json", encoding="utf-8", **changes):
    folder.mkdir(parents=True, exist_ok=True)
    (folder / name).write_text(json.dumps(config | changes), encoding=encoding)
    return str(folder / name)


def stored(plan, folder):
    plans.store(plan.following(plans.latest(folder)), folder)


def test_the_catalog_has_the_published_parameter_counts():
    counts = [catalog.MODELS[f"llama_{size}b"].parameters for size in (1, 3, 8, 70)]
    assert counts == [1_235_814_400, 3_212_749_824, 8_030_261_248, 70_553_706_496]


def test_a_file_its_folder_and_the_hubs_cache_give_the_same_case(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("MODELS", str(tmp_path))
    a_model(tmp_path / "Llama-8B", encoding="utf-8-sig")
    cache = tmp_path / "models--meta--Llama-8B"
    for folder in ("snapshots/0a1b", "snapshots/ffff", "refs"):
        (cache / folder).mkdir(parents=True)
    (cache / "refs/main").write_text("0a1b")
    (cache / "snapshots/0a1b/config.json").symlink_to(a_model(cache / "blobs", name="9f"))
    nested = a_model(tmp_path, {"model_type": "llava", "text_config": LLAMA_8B}, "Llama-8B.json")
    paths = ["Llama-8B", "~/Llama-8B/", "$MODELS/Llama-8B/config.json", nested, str(cache)]
    (case,) = llm_cases(model=[*paths, f"{cache}/snapshots/0a1b/config.json"])
    assert (case.model, shape_of(case)) == ("Llama-8B", catalog.MODELS["llama_8b"])


def test_two_files_with_one_name_stay_apart_and_from_the_catalog(tmp_path):
    files = [a_model(tmp_path / str(n) / "llama_tiny", num_hidden_layers=n) for n in (1, 2)]
    cases = llm_cases(model=[*files, "llama_tiny"])
    assert [LlmOptions.of(case).sequence_length for case in cases] == [4096, 4096, 128]
    assert [shape_of(case).layers for case in cases] == [1, 2, 2]


@pytest.mark.slow
@pytest.mark.parametrize("kind", hugging_face.DEFAULTS)
def test_omitted_keys_give_the_model_that_transformers_builds(kind, tmp_path):
    import torch
    import transformers

    required = {"head_dim": 64} if kind == "ministral" else {}
    a_model(tmp_path, {"model_type": kind}, num_hidden_layers=1, **required)
    ours = hugging_face.read(tmp_path)
    config = transformers.AutoConfig.from_pretrained(tmp_path)
    with torch.device("meta"):
        theirs = transformers.AutoModelForCausalLM.from_config(config)
    assert ours.shape.parameters == theirs.num_parameters()
    assert ours.window == getattr(config, "sliding_window", None)
    assert hugging_face.DEFAULTS[kind]["num_hidden_layers"] == type(config)().num_hidden_layers


@pytest.mark.parametrize(
    ("changes", "said"),
    [
        ({"model_type": "mixtral", "num_local_experts": 8}, "mixtral model is a mixture of exp"),
        ({"model_type": "qwen2"}, "qwen2 model has biases"),
        ({"mlp_bias": True}, "has biases .`mlp_bias`"),
        ({"model_type": "gemma", "hidden_act": "gelu"}, "the activation gelu"),
        ({"model_type": "falcon"}, "falcon model is none of the types llama"),
        ({"quantization_config": {"bits": 4}}, "is quantised"),
        ({"model_type": "mistral", "sliding_window": 4095}, "`sequence_length` at most 4095"),
        ({"num_hidden_layers": 10**9}, "the limit is 1,000"),
        ({"hidden_size": "4096"}, "`hidden_size` must be a whole number"),
        ({"num_key_value_heads": 5}, "5 KV heads do not divide"),
        ({"head_dim": 15}, "needs an even one"),
    ],
)
def test_a_model_that_is_no_llama_is_refused_with_the_cause(tmp_path, changes, said):
    with pytest.raises(InputError, match=said):
        llm_cases(model=a_model(tmp_path, **changes))


@pytest.mark.parametrize(
    ("text", "said"), [("{", "not JSON"), ("[]", "no keys"), ('{"dim": 4096}', "no `model_type`")]
)
def test_another_kind_of_file_is_refused(tmp_path, text, said):
    (tmp_path / "params.json").write_text(text)
    with pytest.raises(InputError, match=f"params.json: .*{said}"):
        llm_cases(model="params.json")


def test_a_sliding_window_that_covers_the_sequence_changes_nothing(tmp_path):
    assert llm_cases(model=a_model(tmp_path, model_type="mistral"), sequence_length=4096)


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


def test_a_rerun_finds_the_file_or_says_what_to_copy(tmp_path):
    a_model(tmp_path / "mine")
    plan = planned({"model": ["mine", "llama_1b"]}, t=gpus("h100", 8))
    stored(plan, RESULTS / "now")
    rerun.set_up(tmp_path / "again", RESULTS / "now")
    (entry,) = load([tmp_path / "again/config.yaml"]).config.benchmarks
    assert entry.model == [str(tmp_path / "mine"), "llama_1b"]
    (tmp_path / "mine").rename("gone")
    assert "mine is not beside the run; copy" in rerun.set_up(tmp_path / "b", RESULTS / "now")[0]


@pytest.mark.parametrize(
    ("name", "sizes"),
    [
        ("a100", [40, 80]),
        ("NVIDIA_A100-SXM4-40GB", [40]),
        ("tesla_v100-32g", [32]),
        ("nvidia_a100_80gb_pcie_3g.40gb", [40]),
        ("1g.10gb", [10]),
        ("gh200_480gb", [96, 144]),
        ("gh200_120gb", [96, 144]),
        ("a40", [48]),
        ("ampere", []),
    ],
)
def test_a_name_tells_the_sizes_that_a_device_may_have(name, sizes):
    assert cards.sizes_in_gb(name) == sizes


def a_node(name, gpu_type, *features):
    return Node(name, "gpu", {gpu_type: 4}, 8, 64 * 1024, frozenset(features), "idle", 60, "up")


def most_gib(target, *nodes):
    found = capacity.of_target(target, lambda: list(nodes), RESULTS)
    return found and found.at_most / GIB


def test_the_config_comes_before_records_and_those_before_the_name():
    target = Target("t", "gpu", [1], "gpu", "a100")
    small, large = a_node("n1", "a100", "small"), a_node("n2", "a100", "large")
    assert most_gib(target, small) == 80
    hardware = [{"name": "n1", "gpus": [{"memory_bytes": 40 * GIB}]}]
    records.write(a_record(target=target, host="n1", hardware=hardware), RESULTS / "old")
    assert most_gib(target, small) == 40
    assert most_gib(target, small, large) == 80  # no record is of that kind of node
    assert most_gib(replace(target, gpu_type="h200")) == 141
    assert most_gib(replace(target, device_memory=20 * 1024), small) == 20


def test_a_target_without_a_type_has_its_largest_card_unless_one_is_unknown():
    target, nodes = Target("t", "gpu", [1], "gpu"), [a_node("n1", "t4"), a_node("n2", "", "l40s")]
    assert most_gib(target, *nodes) == 48
    assert most_gib(target, *nodes, a_node("n3", "next")) is None


def test_this_machines_gpus_tell_their_memory(tmp_path, monkeypatch):
    (tmp_path / "nvidia-smi").write_text("#!/bin/sh\necho '16384 MiB'; echo '24576 MiB'\n")
    (tmp_path / "nvidia-smi").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    assert most_gib(Target("t", "gpu", [1])) == 24


def test_cpu_devices_share_the_host_or_have_what_they_ask_for():
    (case,) = llm_cases(devices=2)
    target = Target("t", "cpu", [2], "gpu", mem_per_device="site")
    whole = capacity.of_target(target, lambda: [a_node("n", "")], RESULTS)
    assert whole.for_case(case).at_most == 32 * GIB
    assert most_gib(replace(target, mem_per_device=2048)) == 2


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
