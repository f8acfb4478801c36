"""The four cells, with cuDNN's equations, order of gates and two biases."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from keras import ops

from gresbench.core.case import Case
from gresbench.suites.rnn.catalog import GATES, LANGUAGE_MODELS, Shape
from gresbench.suites.rnn.options import RnnOptions

State = tuple[Any, ...]  # the output, and after it an LSTM's memory


class Weights(NamedTuple):
    """Of one layer in one direction."""

    input: Any  # [input, gates x hidden]
    recurrent: Any  # [hidden, gates x hidden]
    input_bias: Any
    recurrent_bias: Any


@dataclass(frozen=True)
class Stack:
    """Layers of one cell. Each gets both directions' outputs of the one below."""

    cell: str
    input: int
    hidden: int
    layers: int = 1
    directions: int = 1
    dropout: float = 0.0  # between layers

    @classmethod
    def of(cls, case: Case) -> "Stack":
        options, shape = RnnOptions.of(case), Shape.of(case)
        cell, directions = LANGUAGE_MODELS.get(case.model, case.model), 1 + options.bidirectional
        return cls(cell, shape.input, shape.hidden, options.layers, directions, options.dropout)

    @property
    def _widths(self) -> list[int]:
        """Of each layer's input."""
        return [self.input, *[self.directions * self.hidden] * (self.layers - 1)]

    def flops(self, *, training: bool) -> int:
        """For one step of one sequence. Each product has two gradients of the same cost."""
        rows = sum(width + self.hidden for width in self._widths)
        return (6 if training else 2) * self.directions * rows * GATES[self.cell] * self.hidden

    def first_weights(self, random: np.random.Generator) -> list[Weights]:
        """Layer by layer, forwards first. At this scale even a ReLU cell stays bounded."""
        gates = GATES[self.cell] * self.hidden

        def uniform(*shape: int) -> Any:
            return (2 * random.random(shape, np.float32) - 1) * self.hidden**-0.5

        return [
            Weights(
                uniform(width, gates), uniform(self.hidden, gates), uniform(gates), uniform(gates)
            )
            for width in self._widths
            for _ in range(self.directions)
        ]


def first_state(cell: str, zeros: Any) -> State:
    return (zeros, zeros) if cell == "lstm" else (zeros,)


def advance(cell: str, from_input: Any, from_output: Any, state: State, axis: int = 1) -> State:
    """The next state, given the input's and the last output's products with their weights."""
    if cell == "gru":
        reset_x, keep_x, new_x = ops.split(from_input, 3, axis)
        reset_h, keep_h, new_h = ops.split(from_output, 3, axis)
        new = ops.tanh(new_x + ops.sigmoid(reset_x + reset_h) * new_h)
        return (new + ops.sigmoid(keep_x + keep_h) * (state[0] - new),)
    total = from_input + from_output
    if cell == "lstm":
        admit, keep, new, emit = ops.split(total, 4, axis)
        memory = ops.sigmoid(keep) * state[1] + ops.sigmoid(admit) * ops.tanh(new)
        return ops.sigmoid(emit) * ops.tanh(memory), memory
    return (ops.tanh(total) if cell == "rnn_tanh" else ops.relu(total),)
