"""Holds a result against what this suite measured on the same target, in the same environment.

An environment has one framework, so no result meets the ceiling of another.
"""

import math
from collections.abc import Sequence

from gresbench.analysis.ceilings import Ceilings
from gresbench.analysis.comparison import WIDER
from gresbench.analysis.scaling import Point
from gresbench.analysis.summary import Summary
from gresbench.analysis.wording import three_figures
from gresbench.core.plurals import counted
from gresbench.results.pooling import grouped, same_environment
from gresbench.suites.hardware.catalog import IMAGE_SIZE, size_in_bytes
from gresbench.suites.hardware.options import HardwareOptions

_READING_DOMINATES = 2  # from memory, a core reads some ten times as fast as it decodes
_AMPLE = 2  # times the cores needed: enough for larger images, jitter, and hardware threads


class MeasuredCeilings(Ceilings):
    def __init__(self, ceilings: Sequence[Summary]) -> None:
        self._by_place = grouped(ceilings, lambda ceiling: (ceiling.target, ceiling.case.model))

    def _of(self, model: str, summary: Summary) -> list[Summary]:
        """By the latest method that measured it."""
        found = self._by_place.get((summary.target, model), [])
        found = [ceiling for ceiling in found if same_environment(ceiling.first, summary.first)]
        latest = max((ceiling.first.method or 0 for ceiling in found), default=0)
        return [ceiling for ceiling in found if ceiling.first.method == latest]

    def gflops(self, summary: Summary) -> float | None:
        precision, products = summary.first.computed_precision or "", self._of("gemm", summary)
        measured = precision in (product.first.computed_precision for product in products)
        if not (measured and summary.first.flops_per_sample):
            return None
        # A device that emulates this precision is faster in the wider ones.
        usable = (precision, *WIDER.get(precision, ()))
        return max(p.throughput.value for p in products if p.first.computed_precision in usable)

    def _per_core(self, model: str, summary: Summary) -> float | None:
        """Images a second, of the very data that the case read."""
        data = summary.setting.data_fingerprint
        same_data = (c for c in self._of(model, summary) if c.setting.data_fingerprint == data)
        return max((ceiling.throughput.value for ceiling in same_data), default=None)

    def on_input(self, real: Summary, rate_if_fed: float) -> tuple[str, str | None]:
        decodes, reads = (self._per_core(model, real) for model in ("decode", "read"))
        if not decodes or not real.first.cpus:
            return "", None
        reading = f" Reading alone gave {three_figures(reads)} images/s." if reads else ""
        if reads and reads < _READING_DOMINATES * decodes:  # so `decodes` says little of the core
            return f"{reading} With decoding, one core gave {three_figures(decodes)}.", "storage"
        needed = rate_if_fed / real.case.devices / decodes
        had = real.first.cpus / real.case.devices_per_node
        said = f" One core decodes {three_figures(decodes)} images/s at {IMAGE_SIZE} pixels, so"
        if real.first.device_kind == "cpu":
            said += f" that takes {needed:.2g} of the {had:g} that each device computes on."
            return said, None
        said += f" this GPU needs {counted(math.ceil(needed), 'core')} to be fed"
        said += f"; the job had {had:g}{' for each' * (real.case.devices > 1)}"
        if real.first.decoders is not None:
            had = real.first.decoders
            said += f", of which {had} decoded"
        said += "."
        if needed > had:
            return said, "cores"
        return said + reading, "storage" if had >= _AMPLE * needed else None

    def on_exchange(self, point: Point) -> str:
        case, first = point.summary.case, point.summary.first
        by_all_reduce = first.exchange in (None, "nccl", "gloo", "ring")  # None is Keras' own
        buses = [
            bus
            for bus in self._of("all_reduce", point.summary)
            if (bus.case.devices, bus.case.nodes) == (case.devices, case.nodes)
        ]
        # TensorFlow's tuned step sends fp16 gradients as they are, and Keras as float32.
        width = 2 if case.precision == "fp16" and first.exchange else 4
        size = first.gradient_bytes or (first.parameters or 0) * width
        if case.scaling == "independent" or not (by_all_reduce and buses and size):
            return ""
        nearest = min(buses, key=lambda bus: abs(math.log(_message_bytes(bus) / size)))
        bandwidth = nearest.throughput.value
        exchange = size * 2 * (case.devices - 1) / case.devices / (bandwidth * 1e9)
        assert first.elapsed_seconds and first.steps
        lost = first.elapsed_seconds / first.steps * (1 - point.efficiency.value)
        return (
            f" At the measured bus bandwidth of {three_figures(bandwidth)} GB/s, its "
            f"{three_figures(size / 1e6)} MB of gradients take {three_figures(1000 * exchange)} ms;"
            f" a step loses {three_figures(1000 * lost)} ms."
        )


def _message_bytes(bus: Summary) -> int:
    return size_in_bytes(HardwareOptions.of(bus.case).size)
