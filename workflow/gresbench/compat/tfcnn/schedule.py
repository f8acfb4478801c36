"""The learning rate that tf_cnn_benchmarks' flags describe."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from gresbench.core.case import Case
from gresbench.suites.cnn import catalog

RESNET_BASE_RATE = 0.128  # at a batch of 256

Pieces = tuple[tuple[int, float], ...]  # each rate, after the epoch in which it starts


def read_pieces(text: str) -> Pieces:
    """From RATE;EPOCH;RATE;... Raises ValueError for anything else."""
    parts = ["0", *text.split(";")]
    epochs, rates = [int(part) for part in parts[::2]], [float(part) for part in parts[1::2]]
    if epochs != sorted(epochs) or not all(0 <= rate < math.inf for rate in rates):
        raise ValueError(text)
    return tuple(zip(epochs, rates, strict=True))


@dataclass(frozen=True)
class Schedule:
    pieces: Pieces = ()  # one, for a constant rate; none, for the model's own schedule
    epochs_per_decay: float = 0
    decay_factor: float = 0
    minimum: float = 0
    warmup_epochs: float = 0
    resnet_base_rate: float = RESNET_BASE_RATE

    def rate(self, case: Case, epoch_size: int, steps: Any, arrays: Any = np) -> Any:
        """`arrays` is NumPy, or what has its functions for the kind of tensor that `steps` is."""
        if not self.pieces:
            rate = catalog.learning_rate(case, steps, arrays)
            if self.resnet_base_rate == RESNET_BASE_RATE or not case.model.startswith("resnet"):
                return rate
            return rate * (self.resnet_base_rate / RESNET_BASE_RATE)

        def steps_in(epochs: float) -> float:
            return float(int(epoch_size / case.global_batch_size * epochs))

        rate = first = self.pieces[0][1]
        for epoch, later in self.pieces[1:]:
            rate = arrays.where(steps >= steps_in(epoch), later, rate)
        if self.epochs_per_decay:
            decays = arrays.floor(steps / max(steps_in(self.epochs_per_decay), 1.0))
            rate = arrays.maximum(rate * self.decay_factor**decays, self.minimum)
        if warmup := steps_in(self.warmup_epochs):
            rate = arrays.where(steps < warmup, first * steps / warmup, rate)
        return rate
