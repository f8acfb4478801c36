"""The llm suite's models: from its catalog, and from Hugging Face's files."""

import json

import pytest

from gresbench.config.load import load
from gresbench.core.errors import InputError
from gresbench.core.jobs import RESULTS
from gresbench.planning import rerun
from gresbench.suites.llm import catalog, hugging_face
from gresbench.suites.llm.options import LlmOptions, shape_of
from llm_plans import gpus, llm_cases, planned, stored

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


def a_model(folder, config=LLAMA_8B, name="config.json", encoding="utf-8", **changes):
    folder.mkdir(parents=True, exist_ok=True)
    (folder / name).write_text(json.dumps(config | changes), encoding=encoding)
    return str(folder / name)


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


def test_a_rerun_finds_the_file_or_says_what_to_copy(tmp_path):
    a_model(tmp_path / "mine")
    plan = planned({"model": ["mine", "llama_1b"]}, t=gpus("h100", 8))
    stored(plan, RESULTS / "now")
    rerun.set_up(tmp_path / "again", RESULTS / "now")
    (entry,) = load([tmp_path / "again/config.yaml"]).config.benchmarks
    assert entry.model == [str(tmp_path / "mine"), "llama_1b"]
    (tmp_path / "mine").rename("gone")
    assert "mine is not beside the run; copy" in rerun.set_up(tmp_path / "b", RESULTS / "now")[0]
