"""Turns a definition into a workload: input, classifier, loss and learning rate."""

from typing import Any

import keras
from keras import ops

from gresbench.core.case import Case
from gresbench.frameworks.tensorflow.workload import Workload, accuracy, image_input
from gresbench.suites.cnn import models
from gresbench.suites.cnn.catalog import MODELS, OUTPUTS, learning_rate
from gresbench.suites.cnn.models.net import Tensor
from gresbench.suites.cnn.tensorflow.net import KerasNet


def build_model(name: str, data_format: str) -> Any:
    """The named model, from NHWC images to logits, computing in `data_format`."""
    size = MODELS[name].image_size
    images = keras.Input((size, size, 3), dtype=keras.config.dtype_policy().compute_dtype)
    if data_format == "NCHW":
        logits = models.logits(
            name, KerasNet("channels_first"), ops.transpose(images, (0, 3, 1, 2))
        )
    else:
        logits = models.logits(name, KerasNet("channels_last"), images)
    return keras.Model(images, ops.cast(logits, "float32"))


def build(case: Case, data_format: str) -> Workload:
    model = build_model(case.model, data_format)
    return Workload(
        model=model,
        classes=OUTPUTS,
        loss=cross_entropy,
        accuracy=accuracy,
        learning_rate=lambda steps: learning_rate(case, steps, ops),
        decayed=[weight.name not in ("gamma", "beta") for weight in model.trainable_variables],
        **image_input(MODELS[case.model].image_size, model.input.dtype),
    )


def cross_entropy(labels: Tensor, logits: Tensor) -> Tensor:
    return ops.mean(ops.sparse_categorical_crossentropy(labels, logits, from_logits=True))
