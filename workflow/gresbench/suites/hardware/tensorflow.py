"""The hardware suite: one kind of operation at a time, through the paths that training takes.

A step repeats its operation inside one graph, so that the launch from Python counts for little.
Each repeat takes the result of the last, or TensorFlow would compute only one.
"""

import gc
import math
import os
import secrets
import timeit
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

import keras
import tensorflow as tf

from gresbench.core.case import Case
from gresbench.core.errors import CaseError
from gresbench.core.interfaces import Benchmark
from gresbench.core.step_options import StepOptions
from gresbench.core.timing import Lengths, Step
from gresbench.data.shards import Split
from gresbench.frameworks.tensorflow import exchange, pipeline, precision
from gresbench.frameworks.tensorflow.devices import HOST, Devices, confine
from gresbench.frameworks.tensorflow.parameters import variable_on
from gresbench.suites.hardware import catalog
from gresbench.suites.hardware.options import HardwareOptions

_GIGA = 1e9
# Rows and width of the left matrix, by growing work. The right one is square.
_SHAPES = [(tall * 2**power, 2**power) for power in range(8, 15) for tall in (1, 4)][:-1]
_LONGEST_PRODUCT_SECONDS = 0.1  # larger shapes are not tried after a product takes this long
_STEP_SECONDS, _MOST_REPEATS = 0.05, 128


@dataclass(frozen=True)
class Work:
    step: Callable[[], Any]  # returns when the device has finished
    amount: float  # of one step, in the case's unit times seconds
    observed: dict[str, Any] = field(default_factory=dict)


def build(case: Case, devices: Devices, split: Split | None) -> "Ceiling":
    return Ceiling(case, devices, split)


class Ceiling(Benchmark):
    lengths = Lengths(longest_warmup_seconds=10, timed_seconds=10)

    def __init__(self, case: Case, devices: Devices, split: Split | None) -> None:
        super().__init__(case)
        self._devices = devices
        tf.random.set_seed(HardwareOptions.of(case).seed)
        self.work = _input(case, split) if split else _ON_DEVICES[case.model](case, devices)
        self.samples_per_step = self.work.amount

    def observed(self) -> dict[str, Any]:
        usual = {"precision": self.case.precision, "devices": self._devices.total}
        return usual | self.work.observed

    def step(self) -> Step:
        self.work.step()
        return Step()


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
    rates: dict[tuple[int, int, bool], float] = {}
    for rows, width in _SHAPES:
        try:
            for transposed in (False, True):
                seconds = _seconds_of_one(devices, rows, width, transposed)
                rates[rows, width, transposed] = 2 * rows * width**2 / seconds
        except tf.errors.ResourceExhaustedError:
            if not rates:
                raise
            break
        finally:
            gc.collect()  # a traced function, and so its matrices, are in a cycle
        if seconds > _LONGEST_PRODUCT_SECONDS:
            break
    # The best of many is partly luck, so the winner is timed afresh.
    rows, width, transposed = best = max(rates, key=rates.__getitem__)
    repeats = _repeats(2 * rows * width**2 / rates[best])
    observed = {"precision": computed, "kernel": f"{rows}x{width}x{width}{'T' * transposed}"}
    step = _products(devices, *best, repeats=repeats)
    return Work(step, repeats * 2 * rows * width**2 / _GIGA, observed)


def _seconds_of_one(devices: Devices, rows: int, width: int, transposed: bool) -> float:
    def quickest(repeats: int) -> float:
        step = _products(devices, rows, width, transposed, repeats=repeats)
        return min(timeit.repeat(step, repeat=4, number=1)) / repeats

    alone = quickest(1)
    return quickest(_repeats(alone)) if _repeats(alone) > 1 else alone


def _repeats(seconds: float) -> int:
    return min(math.ceil(_STEP_SECONDS / seconds), _MOST_REPEATS)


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
        return tf.fill([catalog.size_in_bytes(HardwareOptions.of(case).size) // 4], value)


def _memory(case: Case, devices: Devices) -> Work:
    """Adds one array to another in place: two reads and a write, with nothing allocated."""
    (device,) = devices.names
    total, ones = (variable_on(device, _filled(device, case, value)) for value in (0.0, 1.0))
    repeats = 16 if devices.kind == "gpu" else 1

    def graph() -> list[Any]:
        with tf.device(device):
            for _ in range(repeats):
                total.assign_add(ones, read_value=False)
            return [total.read_value()]

    step = _Awaited(graph)
    _require(step(), repeats)
    return Work(step, repeats * 3 * catalog.size_in_bytes(HardwareOptions.of(case).size) / _GIGA)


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
    _require(step(), 1)
    return Work(step, catalog.size_in_bytes(HardwareOptions.of(case).size) / _GIGA)


def _all_reduce(case: Case, devices: Devices) -> Work:
    """Bus bandwidth, as NCCL's own tests define it, so that device counts can be compared."""
    size, count = catalog.size_in_bytes(HardwareOptions.of(case).size), devices.total
    repeats = max(2, min(2**29 // size, _MOST_REPEATS))
    messages = [variable_on(device, _filled(device, case, 1.0)) for device in devices.names]

    def sums(times: int) -> Callable[[], list[float]]:
        def graph() -> list[Any]:
            values = []
            for device, message in zip(devices.names, messages, strict=True):
                with tf.device(device):
                    values.append([message.read_value()])
            return [total for (total,) in exchange.collective_sum(values, devices, times=times)]

        return _Awaited(graph)

    _require(sums(1)(), count)
    for device, message in zip(devices.names, messages, strict=True):
        message.assign(_filled(device, case, 0.0))  # whose sums cannot overflow
    observed = {"exchange": exchange.method(StepOptions(), devices)}
    return Work(sums(repeats), repeats * size * 2 * (count - 1) / count / _GIGA, observed)


def _require(found: list[float], wanted: float) -> None:
    if any(value != wanted for value in found):
        raise CaseError("failed", f"the devices computed {found} where {wanted} is right")


def _input(case: Case, split: Split) -> Work:
    """On one core, since a rate that storage limits cannot be divided among several."""
    confine([min(os.sched_getaffinity(0))])
    # In a new order each time, or an attempt would find the last one's shards in memory.
    reseeded = replace(case, options={"seed": secrets.randbits(31)})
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
