"""The fused kernel for CPUs.

As in cuDNN, only what must go step by step is in the loop, which XLA compiles. The products with
the inputs, and the weights' gradients, are each one large matrix product outside it.

In the loop each example is a column, and the weights are transposed to match. They are then the
left factor, which the matrix kernels read in place; the right one they repack at every step.
"""

from typing import Any

import numpy as np
import tensorflow as tf

from gresbench.suites.rnn.tensorflow import cells
from gresbench.suites.rnn.tensorflow.cells import State, Weights

_compiled = tf.function(jit_compile=True, autograph=False)
# Steps in a turn of the loop. Straight code speeds the gated cells up, and slows the vanilla ones.
_UNROLLED = {"lstm": 25, "gru": 25}


def arrange(weights: list[Weights]) -> list[Any]:
    return [np.ascontiguousarray(np.atleast_2d(array).T) for layer in weights for array in layer]


def one_direction(cell: str, weights: Weights, inputs: Any, training: bool) -> Any:
    steps, batch, width = inputs.shape
    products = tf.matmul(weights.input, tf.reshape(inputs, (-1, width)), transpose_b=True)
    products = tf.reshape(products, (-1, steps, batch))
    if not training:
        return _outputs(cell, products, weights)
    return tf.custom_gradient(lambda *args: _with_gradient(cell, *args))(products, *weights[1:])


def _advance(cell: str, from_input: Any, from_output: Any, state: State) -> State:
    return cells.advance(cell, from_input, from_output, state, axis=0)


def _first_state(cell: str, products: Any, recurrent: Any) -> State:
    zeros = tf.zeros((recurrent.shape[1], products.shape[2]), products.dtype)
    return cells.first_state(cell, zeros)


def _examples_as_rows(each_step: Any) -> Any:
    """And back again."""
    return tf.transpose(each_step, (0, 2, 1))


def _steps_first(products: Any) -> Any:
    """And back again."""
    return tf.transpose(products, (1, 0, 2))


@_compiled
def _outputs(cell: str, products: Any, weights: Weights) -> Any:
    """For inference, which keeps nothing else."""

    def straight(state: State, block: Any) -> tuple[State, Any]:
        outputs = []
        for product in tf.unstack(block, axis=1):
            from_output = weights.recurrent @ state[0] + weights.recurrent_bias
            state = _advance(cell, product + weights.input_bias, from_output, state)
            outputs.append(state[0])
        return state, tf.stack(outputs)

    width, steps, batch = products.shape
    hidden, unrolled = weights.recurrent.shape[1], _UNROLLED.get(cell, 1)
    state = _first_state(cell, products, weights.recurrent)
    if steps < 2 * unrolled:
        return _examples_as_rows(straight(state, products)[1])
    count, parts = steps // unrolled, []
    if extra := steps % unrolled:
        state, first = straight(state, products[:, :extra])
        products, parts = products[:, extra:], [first]
    blocks = tf.reshape(products, (width, count, unrolled, batch))

    def turn(index: Any, state: State, kept: Any) -> tuple[Any, State, Any]:
        state, outputs = straight(state, tf.gather(blocks, index, axis=1))
        return index + 1, state, kept.write(index, outputs)

    empty = tf.TensorArray(products.dtype, count, element_shape=(unrolled, hidden, batch))
    *_, kept = tf.while_loop(
        lambda index, *_: index < count, turn, (0, state, empty), maximum_iterations=count
    )
    return _examples_as_rows(tf.concat([*parts, tf.reshape(kept.stack(), (-1, hidden, batch))], 0))


@_compiled
def _forward(cell: str, products: Any, recurrent: Any, input_bias: Any, bias: Any) -> Any:
    """The outputs; and for each step the state after it, and what went into it."""

    def step(last: tuple[State, Any], index: Any) -> tuple[State, Any]:
        from_input = tf.gather(products, index, axis=1) + input_bias
        from_output = recurrent @ last[0][0] + bias
        # Only a GRU uses the two apart.
        taken = (from_input, from_output) if cell == "gru" else (from_input + from_output,)
        return _advance_by(cell, taken, last[0]), taken

    zeros = tf.zeros_like(products[:, 0])
    first = _first_state(cell, products, recurrent), (zeros,) * (2 if cell == "gru" else 1)
    states, taken = tf.scan(step, tf.range(products.shape[1]), first)
    return _examples_as_rows(states[0]), states, taken


def _advance_by(cell: str, taken: tuple[Any, ...], state: State) -> State:
    return _advance(cell, taken[0], taken[1] if len(taken) > 1 else 0.0, state)


def _with_gradient(cell: str, products: Any, recurrent: Any, *biases: Any) -> Any:
    """A loop that XLA has compiled cannot hand its tape out, so the way back is a second loop."""
    outputs, states, taken = _forward(cell, products, recurrent, *biases)

    def gradient(of_outputs: Any) -> tuple[Any, ...]:
        of_taken, of_biases = _backward(cell, of_outputs, states, taken, recurrent)
        earlier = tf.pad(outputs[:-1], [[1, 0], [0, 0], [0, 0]])
        gates, hidden = recurrent.shape
        of_recurrent = tf.reshape(of_taken[-1], (gates, -1)) @ tf.reshape(earlier, (-1, hidden))
        return of_taken[0], of_recurrent, of_biases[0], of_biases[-1]

    return outputs, gradient


@_compiled
def _backward(cell: str, of_outputs: Any, states: State, taken: Any, recurrent: Any) -> Any:
    """The gradients of what went into each step, laid out as the products are; and their sums."""
    backwards, of_outputs = tf.transpose(recurrent), _examples_as_rows(of_outputs)

    def step(later: tuple[State, Any], index: Any) -> tuple[State, Any]:
        now = tuple(tf.gather(part, index) for part in taken)
        is_later = tf.cast(index > 0, recurrent.dtype)  # the first state is zero
        before = tuple(tf.gather(part, tf.maximum(index - 1, 0)) * is_later for part in states)
        with tf.GradientTape() as tape:
            tape.watch((now, before))
            state = _advance_by(cell, now, before)
        of_state = (later[0][0] + tf.gather(of_outputs, index), *later[0][1:])
        of_now, of_before = tape.gradient(state, (now, before), of_state, "zero")
        return (of_before[0] + backwards @ of_now[-1], *of_before[1:]), of_now

    last = tf.nest.map_structure(lambda part: tf.zeros_like(part[0]), (states, taken))
    _, of_taken = tf.scan(step, tf.range(of_outputs.shape[0]), last, reverse=True)
    sums = [tf.reduce_sum(tf.reduce_sum(part, 0), 1, keepdims=True) for part in of_taken]
    return [_steps_first(part) for part in of_taken], sums
