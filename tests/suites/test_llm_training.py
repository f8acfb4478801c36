"""Training in the llm suite: against transformers, and each layout against one device."""

import json
import sys
from dataclasses import replace

import pytest

from gresbench.core.errors import CaseError
from gresbench.core.timing import Step, Timing
from gresbench.measure.harness import Harness
from gresbench.suites.llm.catalog import MODELS
from helpers import ROOT, run

pytestmark = pytest.mark.slow  # PyTorch's distributed packages alone take seconds to import

SPLIT = {"tensor_parallel": 2}
# By the count of devices.
LAYOUTS = {
    2: {
        "sharded": {},
        "sharded, tied, checkpointed": {"tied": True, "activation_checkpointing": "full"},
        "sharded, accumulated": {"gradient_accumulation": 2},
        "sharded, compiled": {"activation_checkpointing": "full", "compile": True},
        "replicated": {"sharding": "none"},
        "replicated, accumulated": {"sharding": "none", "gradient_accumulation": 2},
        "split": SPLIT,
        "split, tied": SPLIT | {"tied": True},
        "split, odd tokens": SPLIT | {"sequence_length": 15, "gradient_accumulation": 8},
        "split, selective": SPLIT | {"activation_checkpointing": "selective"},
        "split, compiled": SPLIT | {"activation_checkpointing": "selective", "compile": True},
        "sharded, bf16": {"precision": "bf16"},
        "split, fp16": SPLIT | {"precision": "fp16"},
        "sharded, fp8": {"precision": "fp8"},
    },
    4: {
        "hybrid": {"sharding": "node", "nodes": 2, "gradient_accumulation": 2},
        "split and sharded, tied": SPLIT | {"tied": True},
        "split and replicated": SPLIT | {"sharding": "none"},
    },
}
NAMED = {name: layout for layouts in LAYOUTS.values() for name, layout in layouts.items()}
TOLERANCES = {"fp32": 3e-6, "fp16": 1e-3, "bf16": 3e-3, "fp8": 2e-2}


@pytest.fixture(scope="module")
def llm():
    import llm_ranks

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(llm_ranks.update, "RAMP_STEPS", 1)
        yield llm_ranks


@pytest.fixture(scope="module")
def launched(tmp_path_factory):
    folder = tmp_path_factory.mktemp("ranks")
    (folder / "layouts.json").write_text(json.dumps(LAYOUTS))
    run(folder, "llm_ranks", folder, env={"PYTHONPATH": str(ROOT / "tests")})
    return lambda name: json.loads((folder / f"{name}.json").read_text())


@pytest.fixture(scope="module")
def ranks(launched):
    """What each rank found, by layout."""
    return {
        name: [launched(f"{devices}-{rank}")[name] for rank in range(devices)]
        for devices, layouts in LAYOUTS.items()
        for name in layouts
    }


def alone(llm, **layout):
    return llm.trained(llm.case_of(**layout), llm.on_cpu())


def in_transformers(shape, weights):
    import transformers

    config = transformers.LlamaConfig(
        vocab_size=shape.vocabulary,
        hidden_size=shape.width,
        intermediate_size=shape.ffn,
        num_hidden_layers=shape.layers,
        num_attention_heads=shape.heads,
        num_key_value_heads=shape.kv_heads,
        head_dim=shape.head_size,
        tie_word_embeddings=shape.tied,
        rms_norm_eps=1e-5,
        rope_parameters={"rope_type": "default", "rope_theta": 500_000.0},
    )
    state = {
        "model.embed_tokens": weights["embedding.weight"],
        "model.norm": weights["norm.weight"],
        "lm_head": weights["embedding.weight" if shape.tied else "head.weight"],
    }
    names = {
        "attention_norm": "input_layernorm",
        "feed_forward_norm": "post_attention_layernorm",
        "attention.out": "self_attn.o_proj",
        **{f"feed_forward.{part}": f"mlp.{part}_proj" for part in ("gate", "up", "down")},
    }
    for layer in range(shape.layers):
        for ours, theirs in names.items():
            state[f"model.layers.{layer}.{theirs}"] = weights[f"blocks.{layer}.{ours}.weight"]
        qkv = weights[f"blocks.{layer}.attention.qkv.weight"]
        groups = qkv.unflatten(0, (shape.kv_heads, -1, shape.head_size))
        parts = groups.split((shape.heads // shape.kv_heads, 1, 1), dim=1)
        for letter, part in zip("qkv", parts, strict=True):
            state[f"model.layers.{layer}.self_attn.{letter}_proj"] = part.flatten(0, 2)
    model = transformers.LlamaForCausalLM(config)
    model.load_state_dict({f"{name}.weight": weight for name, weight in state.items()})
    return model


@pytest.mark.parametrize("tied", [False, True])
def test_logits_equal_those_of_transformers(llm, tied):
    import torch

    from gresbench.suites.llm.pytorch.model import Llama

    torch.manual_seed(0)
    ours = Llama(shape := replace(llm.shape(tied), head_size=24))
    for weight in ours.parameters():  # large, so that positions and norms matter
        torch.nn.init.normal_(weight, std=0.3)
    tokens = torch.randint(shape.vocabulary, (2, 40))
    expected = in_transformers(shape, dict(ours.named_parameters()))(tokens).logits
    torch.testing.assert_close(ours.head(ours(tokens, torch.arange(40))), expected)


@pytest.mark.parametrize("tied", [False, True])
def test_steps_equal_those_of_transformers_with_adamw_and_clipping(llm, tied):
    import torch

    training = llm.Training(llm.case_of(tied=tied), llm.on_cpu())
    theirs = in_transformers(llm.shape(tied), training.model.weights())
    optimizer = torch.optim.AdamW(theirs.parameters(), 3e-4, (0.9, 0.95), weight_decay=0.1)
    for _ in range(4):
        (tokens,) = training.batches()
        (loss := theirs(tokens, labels=tokens).loss).backward()
        norm = torch.nn.utils.clip_grad_norm_(theirs.parameters(), 1.0)
        optimizer.step()
        optimizer.zero_grad()
        assert norm > 1, "so that it is clipped"
        torch.testing.assert_close(tuple(training.train()), (loss, norm), rtol=3e-6, atol=0)
    ours = training.model.weights()["blocks.0.feed_forward.up.weight"]
    torch.testing.assert_close(ours, theirs.model.layers[0].mlp.up_proj.weight, rtol=0, atol=3e-6)


@pytest.mark.parametrize(
    ("model", "published"),
    [
        ("llama_1b", 1_235_814_400),
        ("llama_3b", 3_212_749_824),
        ("llama_8b", 8_030_261_248),
        ("llama_70b", 70_553_706_496),
    ],
)
def test_parameter_counts_are_the_published_ones(llm, model, published):
    import torch

    built = llm.TrainedModel(llm.case_of(model=model), llm.on_cpu(), llm.Mesh(), torch.bfloat16)
    assert sum(each.numel() for each in built.parameters()) == MODELS[model].parameters == published


@pytest.mark.parametrize("model", MODELS)
def test_each_of_64_devices_holds_only_its_share(launched, model):
    shape = MODELS[model]
    norms = (2 * shape.layers + 1) * shape.width  # which a tensor group does not split
    assert launched("shares")[model] == (shape.parameters - norms) / 64 + norms / 16


@pytest.mark.parametrize("name", NAMED)
def test_every_layout_trains_as_one_device_does(llm, ranks, name):
    layout = NAMED[name]
    expected = alone(
        llm, **{key: layout[key] for key in layout.keys() & {"tied", "sequence_length"}}
    )
    tolerance = TOLERANCES[layout.get("precision", "fp32")]
    for rank in ranks[name]:
        assert rank["steps"] == ranks[name][0]["steps"]
        assert rank["steps"] == pytest.approx(expected["steps"], rel=tolerance)
        assert rank["tokens"] == expected["tokens"]
        assert rank["digest"] == ranks[name][0]["digest"]


def test_a_layout_holds_as_many_copies_as_it_says(llm, ranks):
    copies = {"sharded": 1, "split": 1, "replicated": 2, "hybrid": 2, "split and replicated": 2}
    for name, count in copies.items():
        held = sum(rank["held"] for rank in ranks[name])
        assert held == pytest.approx(count * llm.shape().parameters, rel=0.01), name


def test_16_bits_round_alike_on_one_device_and_on_many(llm, ranks):
    loss, norm = ranks["sharded, bf16"][0]["steps"][:2]
    expected = alone(llm, precision="bf16", gradient_accumulation=2)["steps"]
    assert loss == pytest.approx(expected[0], rel=3e-7)
    assert norm == pytest.approx(expected[1], rel=2e-5)
    assert norm != pytest.approx(alone(llm)["steps"][1], rel=2e-5)


def test_one_bad_weight_on_one_rank_is_noticed(ranks):
    for name in ("replicated", "hybrid", "split", "split and sharded, tied"):
        assert len({rank["damaged_digest"] for rank in ranks[name]}) == 2, name
    assert {rank["damaged_status"] for found in ranks.values() for rank in found} == {"diverged"}


def test_every_group_waits_as_long_as_the_default_one(launched, ranks):
    assert {minutes for found in ranks.values() for minutes in found[0]["timeouts"]} == {31}
    assert launched("4-0")["inference timeout"] == 31


def test_no_step_reads_a_value_back(ranks):
    operators = {name for found in ranks.values() for name in found[0]["operators"]}
    assert "_fused_adamw_" in operators
    assert not operators & {"_local_scalar_dense", "is_nonzero", "nonzero", "equal", "lift_fresh"}


def test_replicas_exchange_once_for_an_update_however_many_batches_it_has(ranks):
    once, accumulated = (ranks[name][0]["operators"] for name in NAMED if name.startswith("repl"))
    assert accumulated.count("mm") == 2 * once.count("mm")
    assert accumulated.count("allreduce_") == once.count("allreduce_") > 1


def test_checkpointing_computes_again_what_it_says_and_changes_nothing(llm):
    kinds = ("none", "selective", "full")
    none, selective, full = (alone(llm, activation_checkpointing=kind) for kind in kinds)
    assert none["steps"] == selective["steps"] == full["steps"]

    def again(found, operator):
        return (found["operators"].count(operator) - none["operators"].count(operator)) / 2

    attention = "_scaled_dot_product_flash_attention_for_cpu"
    assert (again(selective, "mm"), again(selective, attention)) == (2, 0)
    assert (again(full, "mm"), again(full, attention)) == (4, 1)


def test_a_compiled_step_equals_an_eager_one_and_is_not_compiled_in_the_window(llm):
    import torch

    training = llm.Training(llm.case_of(compile=True), llm.on_cpu())
    steps = [float(value) for _ in range(llm.STEPS) for value in training.train()]
    assert steps == pytest.approx(alone(llm)["steps"], rel=1e-5)
    shorter = torch.zeros((1, 8), dtype=torch.long)
    for _ in (windows := training.windows()):
        with pytest.raises(RuntimeError, match="fail_on_recompile"):
            training.model(shorter, shorter)
    windows.close()
    with torch.compiler.set_stance("force_eager"), pytest.raises(CaseError, match="not compile"):
        llm.Training(llm.case_of(compile=True), llm.on_cpu()).train()
    torch.compiler.reset()


def test_fp16_skips_a_step_that_overflows_and_halves_its_scale(llm):
    training = llm.Training(llm.case_of(precision="fp16"), llm.on_cpu())
    training._updater._scale.fill_(2.0**30)
    before = training.digest()
    assert training.step().skipped
    assert (training.digest(), training._updater._scale) == (before, 2.0**29)
    training._updater._scale.fill_(64)
    assert not training.step().skipped
    assert training.digest() != before


@pytest.mark.parametrize(("dtype", "tolerance"), [("float32", 1e-6), ("bfloat16", 1e-2)])
def test_the_loss_in_chunks_is_the_usual_one(monkeypatch, dtype, tolerance):
    import torch

    from gresbench.suites.llm.pytorch import loss
    from gresbench.suites.llm.pytorch.tensor_parallel import TensorGroup

    monkeypatch.setattr(loss, "_CHUNK_ON_CPU", 3 * 500)
    torch.manual_seed(0)
    hidden, weight = inputs = [  # large logits, whose plain exponentials would overflow
        (3 * torch.randn(rows, 32)).to(getattr(torch, dtype)).requires_grad_() for rows in (20, 500)
    ]
    labels = torch.randint(500, (20,))
    ours = loss.HeadLoss(weight, TensorGroup(), 0, loss.scores)(hidden, labels)
    usual = torch.nn.functional.cross_entropy((hidden @ weight.T).float(), labels)
    torch.testing.assert_close(ours, usual, rtol=1e-4, atol=0)
    gradients = (torch.autograd.grad(each, inputs) for each in (ours, usual))
    torch.testing.assert_close(*gradients, rtol=tolerance, atol=tolerance)


def test_kv_heads_are_repeated_for_a_kernel_that_takes_no_groups(llm, monkeypatch, request):
    """As in float32, and on a V100."""
    from torch.nn.attention import SDPBackend

    from gresbench.suites.llm.pytorch import attention

    def choice(queries, keys):
        is_grouped = queries.size(1) != keys.size(1)
        return SDPBackend.MATH if is_grouped else SDPBackend.EFFICIENT_ATTENTION

    expected = alone(llm)["steps"]
    assert llm.Training(llm.case_of(), llm.on_cpu()).observed()["kernel"] == "flash_attention"
    monkeypatch.setattr(attention, "_choice", choice)
    attention._choice_for_groups.cache_clear()
    request.addfinalizer(attention._choice_for_groups.cache_clear)
    assert llm.Training(llm.case_of(), llm.on_cpu()).observed()["kernel"] == "efficient_attention"
    assert alone(llm)["steps"] == pytest.approx(expected, rel=3e-6)


def test_tokens_are_fresh_and_even(llm):
    training = llm.Training(llm.case_of(sequence_length=256), llm.on_cpu())
    first = training.batches()
    training.train()
    assert (first == training.batches()).float().mean() < 0.03
    assert (
        0 < first.flatten().bincount(minlength=101).min() <= first.flatten().bincount().max() < 45
    )


def test_fp8_converts_the_blocks_but_not_the_head(llm, monkeypatch):
    monkeypatch.setattr(llm.fp8, "require_hardware", lambda _session: None)
    training = llm.Training(llm.case_of(precision="fp8"), llm.on_cpu())
    kinds = [type(module).__name__ for module in training.model.modules()]
    assert (kinds.count("Float8Linear"), kinds.count("Linear")) == (2 * 5, 0)
    steps, in_bf16 = (alone(llm, precision=name)["steps"] for name in ("fp8", "bf16"))
    assert steps == pytest.approx(in_bf16, rel=2e-2)
    assert steps != pytest.approx(in_bf16, rel=1e-3)
    with pytest.raises(CaseError, match="multiples of 16, but 120 is not"):
        llm.Training(llm.case_of(precision="fp8", sequence_length=15), llm.on_cpu())


@pytest.mark.parametrize(
    ("capability", "cause"), [(None, "no fp8"), ((8, 0), "no fp8"), ((8, 9), "needs torchao")]
)
def test_fp8_is_unsupported_without_the_card_or_torchao(llm, monkeypatch, capability, cause):
    import torch

    session = replace(llm.on_cpu(), device=torch.device("cuda" if capability else "cpu"))
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda _device: capability)
    monkeypatch.setitem(sys.modules, "torchao.float8", None)
    with pytest.raises(CaseError, match=cause) as error:
        llm.Training(llm.case_of(precision="fp8"), session)
    assert error.value.status == "unsupported"


@pytest.mark.parametrize(
    ("card", "precision", "peak"),
    [
        ("NVIDIA H100 80GB HBM3", "bf16", 989),
        ("NVIDIA H100 80GB HBM3", "fp8", 1979),
        ("NVIDIA L40", "fp8", None),
        ("NVIDIA H100 80GB HBM3 MIG 1g.10gb", "bf16", None),
        ("Made-up", "bf16", None),
    ],
)
def test_mfu_is_against_the_whole_cards_peak_in_that_precision(llm, card, precision, peak):
    import torch

    from gresbench.suites.llm.pytorch.figures import Peaks

    training = llm.Training(llm.case_of(), llm.on_cpu())
    training.session = gpu = replace(llm.on_cpu(total=8), device=torch.device("cuda"), model=card)
    training._peaks = Peaks.of(gpu, precision)
    # torchtitan's published run: 6667 tokens/s on each GPU, which is 39.0% in bf16.
    training._flops_per_token = MODELS["llama_8b"].training_flops_per_token(8192)
    training.samples_per_step = 8 * 6667
    metrics = training.metrics(Timing(steps=[Step()], elapsed_seconds=1.0))
    mfu = {metric.name: metric.value for metric in metrics}.get("mfu")
    assert mfu == (peak and pytest.approx(0.390 * 989 / peak, rel=2e-3))


def test_a_cpu_has_every_figure_but_mfu(llm):
    case = llm.case_of(model="llama_tiny", warmup_steps=0, steps=2, gradient_accumulation=2)
    result, metrics, _ = Harness(case, llm.on_cpu()).run()
    assert [metric.name for metric in metrics] == ["throughput", "tokens_per_device", "peak_memory"]
    assert result["samples"] == 2 * case.global_batch_size * 16
    assert result["flops_per_sample"] == MODELS["llama_tiny"].training_flops_per_token(16)
    assert result["peak_tflops"] is result["peak_gb_per_s"] is None
    assert result["used_memory_bytes"] == metrics[-1].value * 2**30 > 2**27
