"""A model is the same in both frameworks: its weights, its loss, its update and its FLOPs."""

import numpy as np
import pytest

from gresbench.suites.cnn import catalog as cnns
from helpers import cases_of

QUICK = ("lenet", "gpt2_tiny")
TRANSFORMERS = ("gpt2_tiny", "bert_base", "vit_b16")
# The other CNNs have no kind of layer that these lack. test_models.py counts the weights of all.
CNNS = ("lenet", "alexnet", "googlenet", "inception3", "resnet50", "resnet50_v1.5", "resnet50_v2")


def marked(names):
    return [name if name in QUICK else pytest.param(name, marks=pytest.mark.slow) for name in names]


@pytest.fixture(autouse=True)
def two_layers(monkeypatch):
    from dataclasses import replace

    from gresbench.suites.transformer.catalog import MODELS

    for name in TRANSFORMERS:
        monkeypatch.setitem(MODELS, name, replace(MODELS[name], layers=2))


def both(model, **settings):
    suite = "cnn" if model in cnns.MODELS else "transformer"
    entry = {"suite": suite, "model": model, "framework": ["tensorflow", "pytorch"]}
    entry |= {"precision": "fp32", "batch_size": 2, "xla": False, "warmup_steps": 0, "steps": 1}
    return cases_of(entry | settings)


def weight_pairs(keras_model, module):
    """Each trained Keras variable, its twin, and the order of axes that makes one the other."""
    if hasattr(module, "blocks"):
        for name, weight in module.named_parameters():
            *path, last = name.split(".")
            owner = keras_model
            for part in path:
                owner = owner[int(part)] if part.isdigit() else getattr(owner, part)
            if path and hasattr(owner, "gamma"):
                yield (owner.gamma if last == "weight" else owner.beta), weight, None
            elif last == "weight":
                yield owner.kernel, weight, (1, 0)
            else:
                yield getattr(owner, last), weight, None
        return
    # Keras lists layers by depth, but numbers their names in the order in which they were made.
    for kind, twin in (("conv2d", "conv2d"), ("batch_norm", "batchnorm"), ("dense", "linear")):
        layers = [layer for layer in keras_model.layers if layer.name.startswith(kind)]
        layers.sort(key=lambda layer: (len(layer.name), layer.name))
        twins = [layer for name, layer in module.named_children() if name.startswith(twin)]
        for layer, other in zip(layers, twins, strict=True):
            trained = [weight for weight in other.parameters() if weight.requires_grad]
            for variable, weight in zip(layer.trainable_variables, trained, strict=True):
                yield variable, weight, {4: (3, 2, 0, 1), 2: (1, 0)}.get(weight.ndim)


def copy_weights(keras_model, module):
    import torch

    for variable, weight, axes in weight_pairs(keras_model, module):
        values = variable.numpy().transpose(axes) if axes else variable.numpy()
        assert values.shape == weight.shape
        if values.size > 1000:
            assert float(weight.detach().std()) == pytest.approx(values.std(), rel=0.1)
        weight.data.copy_(torch.from_numpy(values))


def without_dropout(keras_model, module):
    for layer in keras_model.layers:
        layer.rate = 0
    for layer in module.modules():
        layer.p = 0.0


def a_batch(model):
    from gresbench.suites.transformer.catalog import IMAGE_SIZE, MODELS

    random, size = np.random.default_rng(0), MODELS.get(model)
    if size and not size.takes_images:
        shapes = ((2, size.length), 2 * size.predictions)
        return tuple(random.integers(size.vocabulary, size=shape) for shape in shapes)
    side = IMAGE_SIZE if size else cnns.MODELS[model].image_size
    return random.integers(256, size=(2, side, side, 3), dtype=np.uint8), np.array([1, 1000])


@pytest.mark.parametrize("model", marked([*CNNS, *TRANSFORMERS]))
def test_equal_weights_give_equal_outputs_and_losses(runner, torch_runner, model):
    import torch

    first, second = both(model)
    keras_side, torch_side = runner(first), torch_runner(second)
    assert keras_side.observed()["parameters"] == torch_side.observed()["parameters"]
    theirs, ours = keras_side.replicas._workload, torch_side.workload
    copy_weights(theirs.model, ours.model)
    without_dropout(theirs.model, ours.model)
    inputs, labels = a_batch(model)

    wanted = theirs.model(theirs.prepare(inputs), training=True)
    with torch.no_grad():
        given = torch.from_numpy(inputs)
        found = ours.model(ours.prepare(given) if given.ndim == 4 else given)
    np.testing.assert_allclose(found, wanted, atol=2e-3 * np.std(wanted))
    loss = float(ours.loss(found, torch.from_numpy(labels)))
    assert loss == pytest.approx(float(theirs.loss(labels, wanted)), rel=1e-4)


@pytest.mark.parametrize(
    ("model", "settings"),
    [
        ("lenet", {"optimizer": "momentum", "weight_decay": 0.01}),
        ("lenet", {"optimizer": "sgd"}),
        ("gpt2_tiny", {}),
    ],
)
def test_training_gives_equal_losses_and_flops(runner, torch_runner, model, settings):
    import tensorflow as tf
    import torch

    first, second = both(model, steps=5, **settings)
    keras_side, torch_side = runner(first), torch_runner(second)
    theirs, ours = keras_side.replicas._workload, torch_side.workload
    copy_weights(theirs.model, ours.model)
    inputs, labels = a_batch(model)
    keras_side.replicas._feed = lambda: [(theirs.prepare(tf.constant(inputs)), tf.constant(labels))]
    given = torch.from_numpy(inputs)
    batch = ours.prepare(given) if given.ndim == 4 else given, torch.from_numpy(labels)
    torch_side.harness.benchmark._feed = lambda: batch

    wanted, found = keras_side.timed(), torch_side.timed()
    assert wanted["last_loss"] < 0.995 * wanted["first_loss"], "so that a wrong update would show"
    for key in ("first_loss", "last_loss"):
        assert found[key] == pytest.approx(wanted[key], rel=2e-4)
    for key in ("samples", "flops_per_sample"):
        assert found[key] == wanted[key]
