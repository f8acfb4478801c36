"""The fused kernel for CPUs.

As in cuDNN, only what must go step by step is in the loop, which XLA compiles. The products with
the inputs, and the weights' gradients, are each one large matrix product outside it.
"""

from typing import Any

import tensorflow as tf

from gresbench.workloads.rnn import cells
from gresbench.workloads.rnn.cells import State, Weights

_compiled = tf.function(jit_compile=True, autograph=False)
# Steps in a turn of the loop. Straight code speeds the gated cells up, and slows the vanilla ones.
_UNROLLED = {"lstm": 25, "gru": 25}


def one_direction(cell: str, weights: Weights, inputs: Any, training: bool) -> Any:
    steps, batch, _ = inputs.shape
    products = tf.reshape(_rows(inputs) @ weights.input, (steps, batch, -1))
    if not training:
        return _outputs(cell, products, weights)
    recurrence = tf.custom_gradient(lambda *own: _with_gradient(cell, *own))
    return recurrence(products + weights.input_bias, weights.recurrent, weights.recurrent_bias)


def _rows(tensor: Any) -> Any:
    return tf.reshape(tensor, (-1, tensor.shape[-1]))


@_compiled
def _outputs(cell: str, products: Any, weights: Weights) -> Any:
    """For inference, which keeps nothing else."""

    def straight(state: State, block: Any) -> tuple[State, Any]:
        outputs = []
        for product in tf.unstack(block):
            from_output = state[0] @ weights.recurrent + weights.recurrent_bias
            state = cells.advance(cell, product + weights.input_bias, from_output, state)
            outputs.append(state[0])
        return state, tf.stack(outputs)

    steps, batch, width = products.shape
    hidden, unrolled = weights.recurrent.shape[0], _UNROLLED.get(cell, 1)
    state = cells.first_state(cell, tf.zeros((batch, hidden), products.dtype))
    if steps < 2 * unrolled:
        return straight(state, products)[1]
    count, parts = steps // unrolled, []
    if extra := steps % unrolled:
        state, first = straight(state, products[:extra])
        products, parts = products[extra:], [first]
    blocks = tf.reshape(products, (count, unrolled, batch, width))

    def turn(index: Any, state: State, kept: Any) -> tuple[Any, State, Any]:
        state, outputs = straight(state, tf.gather(blocks, index))
        return index + 1, state, kept.write(index, outputs)

    empty = tf.TensorArray(products.dtype, count, element_shape=(unrolled, batch, hidden))
    *_, kept = tf.while_loop(
        lambda index, *_: index < count, turn, (0, state, empty), maximum_iterations=count
    )
    return tf.concat([*parts, tf.reshape(kept.stack(), (-1, batch, hidden))], axis=0)


@_compiled
def _forward(cell: str, from_inputs: Any, recurrent: Any, bias: Any) -> tuple[State, Any]:
    """For each step, the state after it and the product that went into it."""

    def step(last: tuple[State, Any], from_input: Any) -> tuple[State, Any]:
        from_output = last[0][0] @ recurrent + bias
        return cells.advance(cell, from_input, from_output, last[0]), from_output

    zeros = tf.zeros((from_inputs.shape[1], recurrent.shape[0]), recurrent.dtype)
    first = cells.first_state(cell, zeros), tf.zeros_like(from_inputs[0])
    states, from_outputs = tf.scan(step, from_inputs, first)
    return states, from_outputs


def _with_gradient(cell: str, from_inputs: Any, recurrent: Any, bias: Any) -> Any:
    """A loop that XLA has compiled cannot hand its tape out, so the way back is a second loop."""
    states, from_outputs = _forward(cell, from_inputs, recurrent, bias)

    def gradient(of_outputs: Any) -> tuple[Any, Any, Any]:
        before = tuple(tf.pad(own[:-1], [[1, 0], [0, 0], [0, 0]]) for own in states)
        of_inputs, of_products = _backward(
            cell, (of_outputs, from_inputs, from_outputs, before), recurrent
        )
        of_recurrent = tf.matmul(_rows(before[0]), _rows(of_products), transpose_a=True)
        return of_inputs, of_recurrent, tf.reduce_sum(of_products, (0, 1))

    return states[0], gradient


@_compiled
def _backward(cell: str, each_step: tuple[Any, ...], recurrent: Any) -> tuple[Any, Any]:
    """The gradients of both products that `cells.advance` took, at each step."""

    def step(later: tuple[State, Any, Any], now: tuple[Any, ...]) -> tuple[State, Any, Any]:
        of_output, *taken = now
        with tf.GradientTape() as tape:
            tape.watch(taken)
            state = cells.advance(cell, *taken)
        of_state = (later[0][0] + of_output, *later[0][1:])
        of_input, of_product, of_before = tape.gradient(state, taken, of_state, "zero")
        through_weights = tf.matmul(of_product, recurrent, transpose_b=True)
        return (of_before[0] + through_weights, *of_before[1:]), of_input, of_product

    _, from_inputs, _, before = tf.nest.map_structure(lambda own: tf.zeros_like(own[0]), each_step)
    _, of_inputs, of_products = tf.scan(
        step, each_step, (before, from_inputs, from_inputs), reverse=True
    )
    return of_inputs, of_products
