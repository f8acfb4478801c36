"""Chooses how attention runs.

TensorFlow has no flash attention. It offers plain kernels, or XLA, which fuses the mask and the
softmax; which is faster depends on the device and the shape.
"""

import functools
import timeit

import keras
import tensorflow as tf

from gresbench.core.case import Case
from gresbench.core.step_options import StepOptions
from gresbench.frameworks.tensorflow.devices import Devices
from gresbench.suites.transformer.catalog import MODELS
from gresbench.suites.transformer.tensorflow.layers import Attention, Tensor, attention

_TRIALS = 3


def choose(case: Case, devices: Devices) -> tuple[str, Attention]:
    """The faster kernel on this device at this case's shape, with its name."""
    plain = functools.partial(attention, causal=MODELS[case.model].family == "gpt2")
    if StepOptions.of(case).xla:  # which compiles it along with the rest of the step
        return "xla", plain
    kernels = {"plain": plain, "xla": tf.function(plain, jit_compile=True, autograph=False)}
    with tf.device(devices.names[0]):
        seconds = {name: _seconds(kernel, case) for name, kernel in kernels.items()}
    if devices.mean_over_ranks:  # every rank must choose alike
        seconds = {name: devices.mean_over_ranks(taken) for name, taken in seconds.items()}
    fastest = min(seconds, key=seconds.__getitem__)
    return fastest, kernels[fastest]


def _seconds(kernel: Attention, case: Case) -> float:
    size = MODELS[case.model]
    shape = (case.batch_size, size.heads, size.length, size.width // size.heads)
    dtype = keras.config.dtype_policy().compute_dtype
    inputs = [tf.random.stateless_normal(shape, (seed, 0), dtype=dtype) for seed in range(3)]

    @tf.function(autograph=False)
    def one_pass(inputs: list[Tensor]) -> Tensor:
        with tf.GradientTape() as tape:
            tape.watch(inputs)
            outputs = kernel(*inputs)
        results = tape.gradient(outputs, inputs) if case.training else [outputs]
        return tf.add_n([tf.reduce_sum(result) for result in results])

    return min(timeit.repeat(lambda: one_pass(inputs).numpy(), repeat=1 + _TRIALS, number=1))
