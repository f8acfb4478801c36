"""What a suite gives the engine."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any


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
