"""The hardware suite: one kind of operation at a time, through the paths that training takes.

A step repeats its operation inside one graph, so that the launch from Python counts for little.
No step reads a result. Kernels are queued, and the call returns. A copy or an all-reduce runs on a
stream of its own, and the call returns only when it has ended, so a later mark covers it.
"""

import functools
import gc
import os
from typing import Any

import keras
import tensorflow as tf

from gresbench.core.case import Case
from gresbench.core.trials import blocking_repeats
from gresbench.data.shards import Split
from gresbench.frameworks.tensorflow import exchange, pipeline, precision, transfers
from gresbench.frameworks.tensorflow.devices import HOST, Devices
from gresbench.frameworks.tensorflow.parameters import variable_on
from gresbench.machine.cpus import confine
from gresbench.suites.hardware import catalog, work
from gresbench.suites.hardware.options import HardwareOptions
from gresbench.suites.hardware.work import GIGA, Ceiling, Product, Work

_BATCHES_READ = 8  # in a step. One takes so little time that the step's own cost would show


def build(case: Case, devices: Devices, split: Split | None) -> Ceiling:
    tf.random.set_seed(HardwareOptions.of(case).seed)
    chosen = _input(case, split) if split else _ON_DEVICES[case.model](case, devices)
    return Ceiling(case, chosen, devices.total)


def _gemm(case: Case, devices: Devices) -> Work:
    computed = precision.activate(case.precision, devices)
    products = functools.partial(_products, devices)
    best, times = work.fastest_product(products, devices, tf.errors.ResourceExhaustedError)
    observed = {"precision": computed, "kernel": str(best)}
    return Work(products(best, times), times * best.flops / GIGA, observed)


def _products(devices: Devices, product: Product, times: int) -> Any:
    """Of random numbers: on zeros a GPU draws less power, and so keeps a higher clock."""
    gc.collect()  # the last traced function, and so its matrices, are in a cycle
    (device,), dtype = devices.names, keras.config.dtype_policy().compute_dtype
    rows, width, transposed = product
    with tf.device(device):
        left = variable_on(device, tf.random.normal((rows, width), dtype=dtype))
        right = variable_on(device, tf.random.normal((width, width), 0, width**-0.5, dtype))

    def graph() -> Any:
        """Each product takes the last, and the last is returned, or they would be left out."""
        with tf.device(device):
            result, factor = left.read_value(), right.read_value()
            for _ in range(times):
                result = tf.matmul(result, factor, transpose_b=transposed)
        return result

    return transfers.traced(graph)


def _filled(device: str, case: Case, value: float) -> Any:
    with tf.device(device):
        return tf.fill([work.size_of(case) // 4], value)


def _require_all(device: str, values: Any, wanted: float) -> None:
    with tf.device(device):
        work.require_equal([float(tf.reduce_min(values)), float(tf.reduce_max(values))], wanted)


def _memory(case: Case, devices: Devices) -> Work:
    """Adds one array to another in place: two reads and a write, with nothing allocated."""
    (device,) = devices.names
    total, ones = (variable_on(device, _filled(device, case, value)) for value in (0.0, 1.0))
    times = work.additions_in_a_step(devices.kind)

    def graph() -> None:
        """If the total were returned and kept, the next addition would first copy it."""
        with tf.device(device):
            for _ in range(times):
                total.assign_add(ones, read_value=False)

    return Work(
        transfers.traced(graph),
        times * 3 * work.size_of(case) / GIGA,
        check=lambda steps: _require_all(device, total, work.sum_of_ones(steps * times)),
    )


def _host_copy(case: Case, devices: Devices) -> Work:
    (device,), in_flight = devices.names, work.transfers_in_flight(case)

    source = variable_on(HOST, transfers.pinned(_filled(device, case, 1.0)))
    copy = variable_on(device, _filled(device, case, 0.0))
    copies = functools.partial(transfers.copies, source, copy, in_flight=in_flight)
    times = blocking_repeats(copies, in_flight, devices)
    copy.assign(_filled(device, case, 0.0))
    amount = times * work.size_of(case) / GIGA
    return Work(copies(times), amount, check=lambda _steps: _require_all(device, copy, 1))


def _all_reduce(case: Case, devices: Devices) -> Work:
    """Of zeros, whose sums cannot overflow. A lane sums its last sum again, in place."""
    lanes = work.transfers_in_flight(case)
    messages = [variable_on(device, _filled(device, case, 0.0)) for device in devices.names]

    def read() -> list[Any]:
        values = []
        for device, message in zip(devices.names, messages, strict=True):
            with tf.device(device):
                values.append(message.read_value())
        return values

    def sums(times: int) -> Any:
        def graph() -> None:
            latest = [read()] * lanes
            for number in range(times):
                lane = number % lanes
                latest[lane] = exchange.collective_sum(latest[lane], devices, lane=lane)

        return transfers.traced(graph)

    def sum_in_place() -> None:
        """Returned, the sums would all pass through the first device's memory."""
        totals = exchange.collective_sum(read(), devices)
        for device, message, total in zip(devices.names, messages, totals, strict=True):
            with tf.device(device):
                message.assign(total, read_value=False)

    def check(_steps: int) -> None:
        for device, message in zip(devices.names, messages, strict=True):
            message.assign(_filled(device, case, 1.0))
        transfers.traced(sum_in_place)()
        for device, message in zip(devices.names, messages, strict=True):
            _require_all(device, message, devices.total)

    times = blocking_repeats(sums, lanes, devices)
    amount = times * work.bus_gigabytes(case, devices.total)
    return Work(sums(times), amount, {"exchange": exchange.collective_method(devices)}, check)


def _input(case: Case, split: Split) -> Work:
    """On one core, since a rate that storage limits cannot be divided among several."""
    confine([min(os.sched_getaffinity(0))])
    reseeded = work.reseeded(case)
    if case.model == "decode":
        with tf.device(HOST):
            decoded = iter(pipeline.image_batches(split, catalog.IMAGE_SIZE, reseeded))
        return Work(decoded.get_next, case.batch_size)
    with tf.device(HOST):
        records = iter(pipeline.record_batches(split, reseeded))

    def graph() -> Any:
        with tf.device(HOST):
            for _ in range(_BATCHES_READ):
                batch = records.get_next()
        return batch

    return Work(transfers.traced(graph), _BATCHES_READ * case.batch_size)


_ON_DEVICES = {
    "gemm": _gemm,
    "memory": _memory,
    "host_copy": _host_copy,
    "all_reduce": _all_reduce,
}
