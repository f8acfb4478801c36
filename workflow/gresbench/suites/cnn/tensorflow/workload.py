"""Turns a definition into a workload: input, classifier, loss and learning rate."""

import importlib
from collections.abc import Callable
from typing import Any

import keras
from keras import ops

from gresbench.core.case import Case
from gresbench.frameworks.tensorflow.workload import Workload, accuracy, image_input
from gresbench.suites.cnn.catalog import IMAGENET_TRAINING_IMAGES, MODELS
from gresbench.suites.cnn.options import CnnOptions
from gresbench.suites.cnn.tensorflow.net import Net, Tensor, dense

OUTPUTS = 1001  # ImageNet's classes are numbered from 1, and 0 is unused


def build_model(name: str, data_format: str) -> Any:
    """The named model, from NHWC images to logits, computing in `data_format`."""
    module, function = MODELS[name].definition.split(":")
    definition = getattr(importlib.import_module(f"{__package__}.{module}"), function)
    size = MODELS[name].image_size
    images = keras.Input((size, size, 3), dtype=keras.config.dtype_policy().compute_dtype)
    if data_format == "NCHW":
        features = definition(Net("channels_first"), ops.transpose(images, (0, 3, 1, 2)))
    else:
        features = definition(Net("channels_last"), images)
    return keras.Model(images, ops.cast(dense(features, OUTPUTS, activation=None), "float32"))


def build(case: Case, data_format: str) -> Workload:
    model = build_model(case.model, data_format)
    return Workload(
        model=model,
        classes=OUTPUTS,
        loss=cross_entropy,
        accuracy=accuracy,
        learning_rate=_learning_rate(case),
        decayed=[weight.name not in ("gamma", "beta") for weight in model.trainable_variables],
        **image_input(MODELS[case.model].image_size, model.input.dtype),
    )


def cross_entropy(labels: Tensor, logits: Tensor) -> Tensor:
    return ops.mean(ops.sparse_categorical_crossentropy(labels, logits, from_logits=True))


def _learning_rate(case: Case) -> Callable[[Tensor], Tensor]:
    """The rate that was asked for, or else tf_cnn_benchmarks' for the model."""
    if CnnOptions.of(case).learning_rate is not None or not case.model.startswith("resnet"):
        return lambda _steps: CnnOptions.of(case).learning_rate or 0.005
    batch = case.batch_size if case.scaling == "independent" else case.global_batch_size

    def warm_up_then_drop(steps: Tensor) -> Tensor:
        epoch = steps * (batch / IMAGENET_TRAINING_IMAGES)
        drops = ops.sum(ops.cast(epoch > ops.array([30.0, 60.0, 80.0, 90.0]), "float32"))
        return 0.128 * batch / 256 * ops.minimum(epoch / 5, 1.0) * 0.1**drops

    return warm_up_then_drop
