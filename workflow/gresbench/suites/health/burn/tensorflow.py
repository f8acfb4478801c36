"""The burn in TensorFlow."""

import os
from typing import Any

import keras
import tensorflow as tf
from tensorflow.python.client import device_lib
from tensorflow.python.eager import context

from gresbench.core.case import Case
from gresbench.frameworks.tensorflow import precision
from gresbench.frameworks.tensorflow.devices import Devices
from gresbench.frameworks.tensorflow.parameters import variable_on
from gresbench.suites.health.burn import work
from gresbench.suites.health.burn.operands import SHAPES, Matrix, Operands
from gresbench.suites.health.burn.work import Burn, Tally


def build(case: Case, devices: Devices) -> Burn:
    # Kernels that are chosen by timing may differ between devices, and so would their rounding.
    os.environ["TF_MATMUL_AUTOTUNE_ENABLE"] = "0"
    computed = precision.activate(case.precision, devices)
    work.require_precision(case.precision, computed, devices.model)
    dtype, shape = keras.config.dtype_policy().compute_dtype, SHAPES[devices.kind]
    return Burn(case, devices, shape, lambda operands: Multiplier(operands, dtype, devices))


class Multiplier:
    """Bits and counts are int64, since TensorFlow keeps int32 on the host."""

    def __init__(self, operands: Operands, dtype: str, devices: Devices) -> None:
        (self._name,) = devices.names
        with tf.device(self._name):
            left, right = (tf.cast(tf.identity(matrix), dtype) for matrix in operands)
            self._in_a_word = tf.int64.size // left.dtype.size
            words = tf.zeros([len(left) * len(right) // self._in_a_word], tf.int64)
            self._first_bits = variable_on(self._name, words)
            self._checked, self._differing = (
                variable_on(self._name, tf.constant(0, tf.int64)) for _ in range(2)
            )
            graph = tf.function(self._graph, autograph=False)
            self._multiply = graph.get_concrete_function(left, right)
            # By the same graph, since a lone product may get another kernel.
            self._first = self._multiply(left, right)
            self._first_bits.assign(self._bits(self._first))
            for count in (self._checked, self._differing):
                count.assign(0)

            self.bytes_of_a_copy = sum(matrix.size for matrix in operands) * left.dtype.size
            more = work.copies_to_add(self._free_bytes(devices), self.bytes_of_a_copy)
            # tf.identity would share the memory.
            added = work.fill(lambda: (left * 1, right * 1), more, tf.errors.ResourceExhaustedError)
            self._copies = [(left, right), *added]
        self.copies = len(self._copies)

    def _free_bytes(self, devices: Devices) -> int | None:
        if devices.kind == "cpu":
            return None
        # Without this process's config, TensorFlow would open all of the node's GPUs.
        listed = device_lib.list_local_devices(context.context().config)
        limit = next(int(each.memory_limit) for each in listed if each.device_type == "GPU")
        return limit - int(tf.config.experimental.get_memory_info(self._name)["peak"])

    def _bits(self, product: Any) -> Any:
        return tf.bitcast(tf.reshape(product, [-1, self._in_a_word]), tf.int64)

    def _graph(self, left: Any, right: Any) -> Any:
        with tf.device(self._name):
            product = tf.matmul(left, right, transpose_b=True)
            differs = tf.reduce_any(tf.not_equal(self._bits(product), self._first_bits))
            self._differing.assign_add(tf.cast(differs, tf.int64), read_value=False)
            self._checked.assign_add(1, read_value=False)
        return product

    def first(self) -> Matrix:
        on_host: Matrix = self._first.numpy().astype("float32")
        return on_host

    def multiply(self, copy: int) -> None:
        self._multiply(*self._copies[copy])

    def flip_a_bit(self) -> None:
        bits = self._first_bits.numpy()
        bits[-1] ^= 1
        with tf.device(self._name):
            self._first_bits.assign(bits)

    def tally(self) -> Tally:
        return Tally(int(self._checked.numpy()), int(self._differing.numpy()))
