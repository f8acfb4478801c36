"""The hardware suite: one kind of operation at a time, through the paths that training takes.

A step repeats its operation inside one graph, so that the launch from Python counts for little.
Each repeat takes the result of the last, or TensorFlow would compute only one.
"""

import gc
import os
import timeit
from collections.abc import Callable
from typing import Any

import keras
import tensorflow as tf

from gresbench.core.case import Case
from gresbench.core.step_options import StepOptions
from gresbench.data.shards import Split
from gresbench.frameworks.tensorflow import exchange, pipeline, precision
from gresbench.frameworks.tensorflow.devices import HOST, Devices
from gresbench.frameworks.tensorflow.parameters import variable_on
from gresbench.machine.cpus import confine
from gresbench.suites.hardware import catalog, work
from gresbench.suites.hardware.options import HardwareOptions
from gresbench.suites.hardware.work import GIGA, Ceiling, Product, Work


def build(case: Case, devices: Devices, split: Split | None) -> Ceiling:
    tf.random.set_seed(HardwareOptions.of(case).seed)
    chosen = _input(case, split) if split else _ON_DEVICES[case.model](case, devices)
    return Ceiling(case, chosen, devices.total)


class _Awaited:
    """A step that computes some results, and reads a number of each, so that none is left out."""

    def __init__(self, results: Callable[[], list[Any]]) -> None:
        self.graph = tf.function(lambda: list(map(_first, results())), autograph=False)

    def __call__(self) -> list[float]:
        return [float(number) for number in self.graph()]


def _first(tensor: Any) -> Any:
    with tf.device(tensor.device):
        return tf.reshape(tensor, [-1])[0]


def _gemm(case: Case, devices: Devices) -> Work:
    computed = precision.activate(case.precision, devices)

    def quickest(product: Product, repeats: int) -> float:
        gc.collect()  # the last traced function, and so its matrices, are in a cycle
        return min(timeit.repeat(_products(devices, *product, repeats=repeats), repeat=4, number=1))

    best, repeats = work.fastest_product(quickest, tf.errors.ResourceExhaustedError)
    gc.collect()
    step = _products(devices, *best, repeats=repeats)
    return Work(step, repeats * best.flops / GIGA, {"precision": computed, "kernel": str(best)})


def _products(
    devices: Devices, rows: int, width: int, transposed: bool, *, repeats: int
) -> Callable[[], Any]:
    """Of random numbers: on zeros a GPU draws less power, and so keeps a higher clock."""
    (device,), dtype = devices.names, keras.config.dtype_policy().compute_dtype
    with tf.device(device):
        left = variable_on(device, tf.random.normal((rows, width), dtype=dtype))
        right = variable_on(device, tf.random.normal((width, width), 0, width**-0.5, dtype))

    def graph() -> list[Any]:
        with tf.device(device):
            product, factor = left.read_value(), right.read_value()
            for _ in range(repeats):
                product = tf.matmul(product, factor, transpose_b=transposed)
        return [product]

    return _Awaited(graph)


def _filled(device: str, case: Case, value: float) -> Any:
    with tf.device(device):
        return tf.fill([work.size_of(case) // 4], value)


def _memory(case: Case, devices: Devices) -> Work:
    """Adds one array to another in place: two reads and a write, with nothing allocated."""
    (device,) = devices.names
    total, ones = (variable_on(device, _filled(device, case, value)) for value in (0.0, 1.0))
    repeats = work.additions_in_a_step(devices.kind)

    def graph() -> list[Any]:
        with tf.device(device):
            for _ in range(repeats):
                total.assign_add(ones, read_value=False)
            return [total.read_value()]

    step = _Awaited(graph)
    work.require_equal(step(), repeats)
    return Work(step, repeats * 3 * work.size_of(case) / GIGA)


def _host_copy(case: Case, devices: Devices) -> Work:
    (device,) = devices.names

    @tf.function(autograph=False)
    def to_host(values: Any) -> Any:
        with tf.device(HOST):
            return tf.identity(values)

    # What has come from a GPU lies in pinned memory, as a prefetched batch does.
    source = variable_on(HOST, to_host(_filled(device, case, 1.0)))
    copy = variable_on(device, _filled(device, case, 0.0))

    def graph() -> list[Any]:
        with tf.device(HOST):
            values = source.read_value()
        with tf.device(device):
            copy.assign(values, read_value=False)
            return [copy.read_value()]

    step = _Awaited(graph)
    work.require_equal(step(), 1)
    return Work(step, work.size_of(case) / GIGA)


def _all_reduce(case: Case, devices: Devices) -> Work:
    repeats = work.sums_in_a_step(case)
    messages = [variable_on(device, _filled(device, case, 1.0)) for device in devices.names]

    def sums(times: int) -> Callable[[], list[float]]:
        def graph() -> list[Any]:
            values = []
            for device, message in zip(devices.names, messages, strict=True):
                with tf.device(device):
                    values.append([message.read_value()])
            return [total for (total,) in exchange.collective_sum(values, devices, times=times)]

        return _Awaited(graph)

    work.require_equal(sums(1)(), devices.total)
    for device, message in zip(devices.names, messages, strict=True):
        message.assign(_filled(device, case, 0.0))  # whose sums cannot overflow
    observed = {"exchange": exchange.method(StepOptions(), devices)}
    return Work(sums(repeats), repeats * work.bus_gigabytes(case, devices.total), observed)


def _input(case: Case, split: Split) -> Work:
    """On one core, since a rate that storage limits cannot be divided among several."""
    confine([min(os.sched_getaffinity(0))])
    reseeded = work.reseeded(case)
    if case.model == "read":
        batches = pipeline.record_batches(split, reseeded)
    else:
        batches = pipeline.image_batches(split, catalog.IMAGE_SIZE, reseeded)
    with tf.device(HOST):
        iterator = iter(batches)
    return Work(iterator.get_next, case.batch_size)


_ON_DEVICES = {
    "gemm": _gemm,
    "memory": _memory,
    "host_copy": _host_copy,
    "all_reduce": _all_reduce,
}
