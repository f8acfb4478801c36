"""What a suite gives the tuned step."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import keras
from keras import ops


@dataclass(frozen=True)
class Workload:
    model: Any  # a built Keras model
    classes: int  # labels run from 0 to this, less one
    prepare: Callable[[Any], Any]  # a batch as stored -> the model's input; runs on the device
    random_inputs: Callable[[int], Any]  # batch size -> a batch as stored
    loss: Callable[[Any, Any], Any]  # (labels, outputs) -> the mean over the batch
    accuracy: Callable[[Any, Any], tuple[Any, Any]]  # (labels, outputs) -> top-1, top-5
    learning_rate: Callable[[Any], Any]  # steps taken -> rate
    decayed: list[bool]  # for each trainable variable, whether weight decay applies
    labels_per_input: int = 1  # the model gives a row of outputs for each
    samples_per_input: int = 1  # in the case's unit: a sequence's tokens, say
    reports_l2: bool = True  # whether a step's loss includes the weight decay, which always applies
    optimizer_constants: Mapping[str, float] = field(default_factory=dict)  # momentum, say


def image_input(size: int, dtype: str) -> dict[str, Any]:
    """A workload's `prepare` and `random_inputs`."""
    return {
        "prepare": lambda batch: ops.cast(batch, dtype) * (1 / 127.5) - 1,
        "random_inputs": lambda count: keras.random.truncated_normal(
            (count, size, size, 3), 127, 60
        ),
    }


def accuracy(labels: Any, logits: Any) -> tuple[Any, Any]:
    """Top-1 and top-5. Ties count against the model, or one with equal logits would be perfect."""
    true_logit = ops.take_along_axis(logits, labels[:, None], axis=1)
    rank = ops.sum(ops.cast(logits >= true_logit, "float32"), axis=1)
    return ops.mean(ops.cast(rank <= 1, "float32")), ops.mean(ops.cast(rank <= 5, "float32"))
