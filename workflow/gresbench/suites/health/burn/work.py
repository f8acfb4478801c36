"""One device's burn, in any framework."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple, Protocol, TypeVar

from gresbench.core import trials
from gresbench.core.case import Case, Options
from gresbench.core.errors import CaseError
from gresbench.core.interfaces import Benchmark, Session
from gresbench.core.timing import Lengths, Step, Timing
from gresbench.suites.health.burn import operands, seconds_of
from gresbench.suites.health.burn.operands import Matrix, Operands, Shape

T = TypeVar("T")

GIGA = 1e9
_SHARE_OF_MEMORY = 0.85  # of what is free. The rest is for results and the library's workspace
_COPIES_IN_HOST_MEMORY = 4  # other jobs may need it
_STEPS, _SHORTEST_STEP_SECONDS, _LONGEST_STEP_SECONDS = 300, 0.05, 1.0
_TRIALS = 3
_WARMUP_STEPS = 1  # the start of the load must be timed, or the fall from it would be missed


class Tally(NamedTuple):
    checked: int
    differing: int


class Multiplier(Protocol):
    """A device that holds copies of the operands, and their first product."""

    copies: int
    bytes_of_a_copy: int

    def first(self) -> Matrix: ...

    def multiply(self, copy: int) -> None:
        """Queues a product, and its comparison with the first, bit for bit. Does not wait."""

    def flip_a_bit(self) -> None:
        """Of the first product. A second call undoes it."""

    def tally(self) -> Tally:
        """As the device has counted. Waits for it."""


def copies_to_add(free_bytes: int | None, bytes_of_a_copy: int) -> int:
    """`free_bytes` is None on a device whose memory is the host's."""
    if free_bytes is None:
        return _COPIES_IN_HOST_MEMORY - 1
    return int(_SHARE_OF_MEMORY * free_bytes / bytes_of_a_copy)


def fill(copy: Callable[[], T], count: int, out_of_memory: type[Exception]) -> list[T]:
    """Up to `count` copies. If memory runs out first, some are given back for the products."""
    copies: list[T] = []
    try:
        while len(copies) < count:
            copies.append(copy())
    except out_of_memory:
        del copies[int(_SHARE_OF_MEMORY * len(copies)) :]
    return copies


def require_precision(asked: str, computed: str, device: str) -> None:
    """Other suites go on in fp32. A burn that did so would pass circuits that it never used."""
    if computed != asked:
        raise CaseError("unsupported", f"{device} computes {asked} products in {computed}")


class Burn(Benchmark):
    keeps_own_pace = True  # or a device's rate would include its waiting for a slower one
    reads_counters = True

    def __init__(
        self, case: Case, session: Session, shape: Shape, load: Callable[[Operands], Multiplier]
    ) -> None:
        super().__init__(case)
        seconds = seconds_of(case)
        self.lengths, self.warmup_steps = Lengths(timed_seconds=seconds), _WARMUP_STEPS
        on_host = operands.make(shape, case.precision, Options.of(case).seed)
        self._shape, self._device, self._queued = shape, load(on_host), 0
        first = self._device.first()
        self._digest = operands.digest(first)
        self._wrong_entries = operands.wrong_entries(first, on_host, case.precision)
        self._plant_an_error()
        step_seconds = min(max(seconds / _STEPS, _SHORTEST_STEP_SECONDS), _LONGEST_STEP_SECONDS)
        self._products = 1
        for _ in range(_TRIALS):
            taken = trials.seconds_of(lambda: self._multiply(self._products), session)
            self._products = math.ceil(self._products * step_seconds / taken)
        self.samples_per_step = self._products * shape.flops / GIGA

    def _multiply(self, times: int) -> None:
        for _ in range(times):
            self._device.multiply(self._queued % self._device.copies)
            self._queued += 1

    def _plant_an_error(self) -> None:
        self._device.flip_a_bit()
        self._multiply(1)
        self._device.flip_a_bit()
        if self._device.tally() != Tally(checked=1, differing=1):
            raise CaseError("failed", "the check missed a bit that was flipped to test it")

    def observed(self) -> dict[str, Any]:
        return {"precision": self.case.precision, "devices": 1, "kernel": str(self._shape)}

    def step(self) -> Step:
        self._multiply(self._products)
        return Step()

    def check(self, timing: Timing) -> None:
        if (checked := self._device.tally().checked) != self._queued:
            raise CaseError("failed", f"the device checked {checked} of {self._queued} products")

    def details(self, timing: Timing) -> dict[str, Any]:
        """For join.py. The planted error is left out."""
        device = self._device
        return {
            "products": self._queued - 1,
            "differing_products": device.tally().differing - 1,
            "wrong_entries": self._wrong_entries,
            "first_digest": self._digest,
            "operand_bytes": min(self._queued, device.copies) * device.bytes_of_a_copy,
        }
