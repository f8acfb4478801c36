"""Counts the arithmetic of a graph from the shapes of its products: 2 for each multiply-add.

Normalisation, activations and updates are left out, as is usual, since the ceiling that a count is
held against is that of matrix multiplication. TensorFlow's profiler will not do: it counts a loop's
body once, misses Einsum, and counts gradients that nothing needs.
"""

import math
import re
from collections.abc import Callable, Iterable
from typing import Any

import tensorflow as tf
from tensorflow.python.framework.tensor_util import try_evaluate_constant
from tensorflow.python.ops.control_flow_util_v2 import get_func_graph

_CALLS = ("PartitionedCall", "StatefulPartitionedCall")
_LOOPS = ("While", "StatelessWhile")
_CUDNN_GATES = {"lstm": 4, "gru": 3, "rnn_tanh": 1, "rnn_relu": 1}
_BRANCHES = ("If", "StatelessIf")
# A loop of TensorFlow 1, or a product that is not in the table below.
_UNCOUNTABLE = re.compile(r"^Enter$|Case$|MatMul|Conv(\d|$)|LSTM|GRU|CudnnRNN|XlaDot|XlaCall")


class _Unknown(Exception):
    """The count depends on the data."""


def of_function(function: Any, *, loops_run_in_full: bool = False) -> int | None:
    """Of one call of a concrete function. None if only running it would tell."""
    graph = function.graph
    return of_fetches([*graph.outputs, *graph.control_outputs], loops_run_in_full=loops_run_in_full)


def of_fetches(fetches: Iterable[Any], *, loops_run_in_full: bool = False) -> int | None:
    """Of the operations that these tensors or operations need."""
    try:
        return _count(fetches, loops_run_in_full) or None
    except _Unknown:
        return None


def _count(fetches: Iterable[Any], in_full: bool) -> int:
    needed: dict[Any, set[int]] = {}  # each operation, with the outputs that are used
    waiting = list(fetches)
    while waiting:
        fetch = waiting.pop()
        op = fetch if isinstance(fetch, tf.Operation) else fetch.op
        if op not in needed:
            needed[op] = set()
            waiting += [*op.inputs, *op.control_inputs]
        if op is not fetch:
            needed[op].add(fetch.value_index)
    return sum(_of_operation(op, used, in_full) for op, used in needed.items())


def _of_operation(op: Any, used: set[int], in_full: bool) -> int:
    if op.type in _MULTIPLY_ADDS:
        return 2 * _MULTIPLY_ADDS[op.type](op)
    if op.type in _CALLS:
        return _of_body(op, "f", op.inputs, in_full, used)
    if op.type in _LOOPS and len(op.inputs) > 2 and op.inputs[2].op.type in _LOOPS:
        # A gradient's loop, which takes its length from the forward one and has lost its shapes.
        return 2 * _of_operation(op.inputs[2].op, set(), in_full)
    if op.type in _LOOPS and (turn := _of_body(op, "body", op.inputs, in_full)):
        most = try_evaluate_constant(op.inputs[1])
        if not in_full or most is None or most < 0:
            raise _Unknown
        return int(most) * turn
    if op.type in _BRANCHES:
        sides = {
            _of_body(op, f"{side}_branch", op.inputs[1:], in_full) for side in ("then", "else")
        }
        if len(sides) > 1:
            raise _Unknown
        return sides.pop()
    if _UNCOUNTABLE.search(op.type):
        raise _Unknown
    return 0


def _of_body(op: Any, attr: str, inputs: Any, in_full: bool, used: set[int] | None = None) -> int:
    body = get_func_graph(op, [tensor.shape for tensor in inputs], op.get_attr(attr).name)
    outputs = [tensor for index, tensor in enumerate(body.outputs) if used is None or index in used]
    return _count([*outputs, *body.control_outputs], in_full)


def _shape(tensor: Any) -> list[int]:
    if not tensor.shape.is_fully_defined():
        raise _Unknown
    return list(tensor.shape)


def _size(tensor: Any) -> int:
    return math.prod(_shape(tensor))


def _matrix(transposed: str) -> Callable[[Any], int]:
    def count(op: Any) -> int:
        return _size(op.outputs[0]) * _shape(op.inputs[0])[-2 if op.get_attr(transposed) else -1]

    return count


def _einsum(op: Any) -> int:
    operands = op.get_attr("equation").decode().partition("->")[0].split(",")
    if len(operands) == 1:
        return 0
    sizes: dict[Any, int] = {}
    for letters, tensor in zip(operands, op.inputs, strict=True):
        before, _, after = letters.partition("...")
        shape = _shape(tensor)
        unnamed = range(len(before) + len(after) - len(shape), 0)  # they broadcast from the right
        for axis, size in zip([*before, *unnamed, *after], shape, strict=True):
            sizes[axis] = max(size, sizes.get(axis, 1))
    return math.prod(sizes.values())


def _convolutions(name: str, summed: int) -> dict[str, Callable[[Any], int]]:
    """Each output takes the kernel but for its last `summed` axes. A gradient costs the same."""

    def count(kernel: Any, outputs: Any) -> int:
        return _size(outputs) * math.prod(_shape(kernel)[:-summed])

    suffix = "V2" if name == "Conv3D" else ""
    return {
        name: lambda op: count(op.inputs[1], op.outputs[0]),
        f"{name}BackpropInput{suffix}": lambda op: count(op.inputs[1], op.inputs[2]),
        f"{name}BackpropFilter{suffix}": lambda op: count(op.outputs[0], op.inputs[2]),
    }


def _cudnn(op: Any) -> int:
    *positions, width = _shape(op.inputs[0])
    states = _shape(op.inputs[1])
    count, hidden = states[0 if op.get_attr("time_major") else 1], states[2]
    directions = 2 if op.get_attr("direction") == b"bidirectional" else 1
    widths = directions * width + (count - directions) * directions * hidden + count * hidden
    return math.prod(positions) * _CUDNN_GATES[op.get_attr("rnn_mode").decode()] * hidden * widths


_MULTIPLY_ADDS: dict[str, Callable[[Any], int]] = {
    "MatMul": _matrix("transpose_a"),
    **dict.fromkeys(("BatchMatMul", "BatchMatMulV2", "BatchMatMulV3"), _matrix("adj_x")),
    "Einsum": _einsum,
    **_convolutions("Conv2D", 1),
    **_convolutions("Conv3D", 1),
    **_convolutions("DepthwiseConv2dNative", 2),
    "CudnnRNNV3": _cudnn,
    "CudnnRNNBackpropV3": lambda op: 2 * _cudnn(op),
}
