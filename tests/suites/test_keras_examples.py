"""The keras suite in TensorFlow."""

import numpy as np
import pytest

from gresbench.core.errors import CaseError
from gresbench.data.arrays import Arrays
from helpers import cases_of

# Counted in the originals, in tf-keras.
PARAMETERS = {
    "cifar10_cnn": 1_250_858,
    "mnist_conv": 34_826,
    "mnist_hierarchical_rnn": 199_434,
    "mnist_irnn": 11_210,
    "bidirectional_lstm": 2_757_761,
    "text_transformer": 653_566,
    "reuters_mlp": 536_110,
    "antirectifier": 531_466,
}


def a_fit(runner, model, devices=1, data=None, **more):
    entry = {"suite": "keras", "model": model, "global_batch_size": 4}
    (case,) = cases_of(entry | more, devices=devices)
    return runner(case, data)


def bright_or_dark(count):
    labels = np.arange(count) % 2
    return np.ones((count, 28, 28, 1), np.uint8) * (255 * labels).astype(np.uint8)[
        :, None, None, None
    ], labels


@pytest.mark.parametrize("model", PARAMETERS)
def test_each_example_has_the_originals_parameters(runner, model):
    assert a_fit(runner, model, steps=1).observed()["parameters"] == PARAMETERS[model]


@pytest.mark.slow
@pytest.mark.parametrize("devices", [1, 2])
@pytest.mark.parametrize("model", PARAMETERS)
def test_each_example_trains(runner, model, devices):
    fit = a_fit(runner, model, devices, steps=2)
    before = fit.model.get_weights()
    assert fit.timed()["samples"] == 8
    assert fit.observed()["replicas_in_sync"] == devices
    pairs = zip(before, fit.model.get_weights(), strict=True)
    assert sum((old == new).all() for old, new in pairs) <= 1, "attention's key bias has no effect"


@pytest.mark.parametrize(
    ("devices", "strategy", "examples", "steps"),
    [(1, "off", 43, 11), pytest.param(2, "mirrored", 42, 11, marks=pytest.mark.slow)],
)
def test_epochs_are_timed_whole_and_wall_time_holds_the_rest(
    runner, devices, strategy, examples, steps
):
    data = Arrays(*bright_or_dark(43), *bright_or_dark(9))
    fit = a_fit(runner, "mnist_conv", devices, data, epochs=3)
    result, metrics, _ = fit.harness.run()
    assert fit.observed()["strategy"] == strategy
    assert (result["samples"], result["steps"]) == (3 * examples, 3 * steps)
    assert len(result["step_seconds"]) == 3
    assert fit.model.optimizer.iterations.numpy() == 4 * steps, "one more epoch warms up"
    assert result["elapsed_seconds"] == pytest.approx(sum(result["step_seconds"]))
    parts = (result["build_seconds"], *result["warmup_seconds"], result["elapsed_seconds"])
    assert [(metric.name, metric.unit, metric.better) for metric in metrics] == [
        ("throughput", "examples/s", "higher"),
        ("wall_seconds", "s", "lower"),
        ("epoch_seconds", "s", "lower"),
        ("test_accuracy", "fraction", "higher"),
    ]
    throughput, wall_seconds, epoch_seconds, test_accuracy = (metric.value for metric in metrics)
    assert throughput == result["samples"] / result["elapsed_seconds"]
    assert epoch_seconds == pytest.approx(result["elapsed_seconds"] / 3)
    assert wall_seconds >= sum(parts)
    assert result["last_loss"] < result["first_loss"]
    assert test_accuracy == 1


def test_weights_that_are_not_finite_are_diverged_even_if_the_loss_hides_them(runner):
    data = Arrays(np.full((4, 1000), np.nan), np.zeros(4, int))
    with pytest.raises(CaseError, match="not finite") as raised:
        a_fit(runner, "reuters_mlp", data=data).timed()
    assert raised.value.status == "diverged"


@pytest.mark.parametrize("model", ["bidirectional_lstm", "mnist_hierarchical_rnn"])
def test_bf16_is_refused_where_cudnn_would_compute_in_float32(runner, monkeypatch, model):
    from keras.src.backend.tensorflow import rnn

    assert a_fit(runner, model, precision="bf16").observed()["precision"] == "bf16"
    monkeypatch.setattr(rnn, "_is_gpu_available", lambda: True)
    assert a_fit(runner, model, precision="fp16").observed()["precision"] == "fp16"
    with pytest.raises(CaseError, match="in float32, not bf16") as raised:
        a_fit(runner, model, precision="bf16")
    assert raised.value.status == "unsupported"


@pytest.mark.slow
def test_an_overflow_on_the_second_replica_alone_skips_the_step(runner):
    fit = a_fit(runner, "reuters_mlp", 2, precision="fp16", steps=1)
    before, inputs = fit.model.get_weights(), np.zeros((4, 1000), np.float32)
    inputs[2:] = 60_000
    fit.model.fit(inputs, np.zeros(4, int), batch_size=4, shuffle=False, verbose=0)
    for old, new in zip(before, fit.model.get_weights(), strict=True):
        np.testing.assert_array_equal(old, new)
    fit.model.optimizer.dynamic_scale.assign(16)
    fit.model.fit(0 * inputs, np.zeros(4, int), batch_size=4, verbose=0)
    assert (before[-1] != fit.model.get_weights()[-1]).any()
