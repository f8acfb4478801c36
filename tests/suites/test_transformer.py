"""The transformer suite: its models are the named ones, and they train on the tuned step."""

import numpy as np
import pytest

from gresbench.core.errors import InputError
from gresbench.suites.transformer.catalog import MODELS
from helpers import cases_of

pytestmark = pytest.mark.usefixtures("two_devices")
TINY = {
    "suite": "transformer",
    "model": "gpt2_tiny",
    "batch_size": 2,
    "warmup_steps": 0,
    "steps": 2,
}


def model_of(size):
    import functools

    import keras

    from gresbench.suites.transformer.tensorflow.layers import attention
    from gresbench.suites.transformer.tensorflow.models import FAMILIES

    keras.config.set_dtype_policy("float32")
    return FAMILIES[size.family](size, functools.partial(attention, causal=size.family == "gpt2"))


@pytest.mark.parametrize(
    ("name", "published"),
    [
        ("gpt2_124m", 124_439_808),
        ("gpt2_355m", 354_823_168),
        ("bert_base", 109_514_298),
        ("vit_b16", 86_567_656),
    ],
)
def test_it_has_the_published_number_of_parameters(name, published):
    import keras

    with keras.StatelessScope(initialize_variables=False):
        assert model_of(MODELS[name]).count_params() == published


@pytest.mark.parametrize(("family", "sees_ahead"), [("gpt2", False), ("bert", True)])
def test_only_the_decoder_cannot_see_later_tokens(family, sees_ahead):
    from dataclasses import replace

    model, tokens = model_of(replace(MODELS["gpt2_tiny"], family=family)), np.ones((2, 64), int)
    before = model(tokens).numpy().reshape(2, model.size.predictions, -1)
    tokens[0, 5] = 9
    after = model(tokens).numpy().reshape(before.shape)
    assert (before[0, :5] != after[0, :5]).any() == sees_ahead
    assert (before[0, 6] != after[0, 6]).any()
    assert (before[1] == after[1]).all()


def test_attention_is_that_of_keras():
    import keras

    from gresbench.suites.transformer.tensorflow.layers import attention

    inputs = np.random.default_rng(0).standard_normal((3, 2, 4, 6, 8), np.float32)
    wanted = keras.ops.dot_product_attention(*inputs.swapaxes(2, 3), is_causal=True)
    found = attention(*inputs, causal=True)
    np.testing.assert_allclose(found, wanted.numpy().swapaxes(1, 2), atol=1e-5)


@pytest.mark.parametrize(
    ("more", "devices"),
    [
        ({"xla": False}, 2),
        ({"xla": False, "precision": "fp16"}, 1),
        ({"xla": False, "precision": "bf16"}, 1),
        ({}, 1),
    ],
)
@pytest.mark.slow
def test_it_trains_and_counts_tokens_and_arithmetic(runner, more, devices):
    (case,) = cases_of(TINY | more, devices=devices)
    run = runner(case)
    before, result = run.replicas.digest(), run.timed()
    assert (case.unit, result["samples"]) == ("tokens/s", 2 * devices * 2 * 64)
    assert result["first_loss"] == pytest.approx(np.log(512), abs=0.1)
    assert run.replicas.digest() != before
    layer = 12 * 64**2 + 2 * 64 * 64  # the dense layers, and attention over 64 tokens
    assert result["flops_per_sample"] == 6 * (2 * layer + 64 * 512)


@pytest.mark.slow
@pytest.mark.parametrize("slower", ["plain", "xla"])
def test_the_faster_attention_is_taken_and_recorded(runner, monkeypatch, slower):
    from gresbench.suites.transformer.tensorflow import attention

    def seconds(kernel, _case):
        return float(hasattr(kernel, "get_concrete_function") == (slower == "xla"))

    monkeypatch.setattr(attention, "_seconds", seconds)
    run = runner(*cases_of(TINY | {"xla": False}))
    assert {run.observed()["kernel"], slower} == {"plain", "xla"}
    assert run.timed()["flops_per_sample"] == 6 * (2 * 14 * 64**2 + 64 * 512)


@pytest.mark.slow
def test_the_vision_transformer_reads_real_images(runner, monkeypatch, sample_shards):
    from dataclasses import replace

    from gresbench.data.shards import open_split

    monkeypatch.setitem(MODELS, "vit_b16", replace(MODELS["vit_b16"], layers=1, width=48))
    entry = {"model": "vit_b16", "data": "sample", "xla": False, "learning_rate": 0.01}
    (case,) = cases_of(TINY | entry | {"batch_size": 4, "steps": 40})
    run = runner(case, open_split(sample_shards, "train"))
    result = run.timed()
    assert (case.unit, result["samples"]) == ("images/s", 160)
    assert result["first_loss"] == pytest.approx(np.log(1000), abs=1)
    # Synthetic labels are drawn afresh from 1,000 classes, and would hold it at log(1000).
    assert result["last_loss"] < np.log(1000) / 2
    ((images, _),) = run.replicas._feed()
    assert images.shape == (4, 224, 224, 3)
    assert -1 <= np.min(images) < np.max(images) <= 1


def test_only_the_vision_transformer_takes_data():
    entry = {"suite": "transformer", "data": ["synthetic", "sample"]}
    assert [case.model for case in cases_of(entry) if case.dataset] == ["vit_b16"]
    with pytest.raises(InputError, match="`data` would do nothing here; it needs model: vit_b16"):
        cases_of(entry | {"model": "bert_base"})
