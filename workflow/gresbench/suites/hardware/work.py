"""What a ceiling's step is, and how much it counts for, in any framework."""

import math
import secrets
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from gresbench.core.case import Case
from gresbench.core.collectives import all_reduce_bus_bytes
from gresbench.core.errors import CaseError
from gresbench.core.interfaces import Benchmark, Session
from gresbench.core.timing import Lengths, Step, Timing
from gresbench.core.trials import least_seconds
from gresbench.suites.hardware.catalog import size_in_bytes
from gresbench.suites.hardware.options import HardwareOptions

GIGA = 1e9
# Rows and width of the left matrix, by growing work. The right one is square.
_SHAPES = [(tall * 2**power, 2**power) for power in range(8, 15) for tall in (1, 4)][:-1]
_LONGEST_PRODUCT_SECONDS = 0.1  # larger shapes are not tried after a product takes this long
_STEP_SECONDS, _MOST_REPEATS = 0.05, 128
_BYTES_IN_FLIGHT, _MOST_IN_FLIGHT = 2**29, 8


@dataclass(frozen=True)
class Work:
    step: Callable[[], Any]
    amount: float  # of one step, in the case's unit times seconds
    observed: dict[str, Any] = field(default_factory=dict)
    # Is given the number of steps taken, after the window, and raises if the results are wrong.
    check: Callable[[int], None] | None = None


class Ceiling(Benchmark):
    lengths = Lengths(longest_warmup_seconds=10, timed_seconds=10)

    def __init__(self, case: Case, work: Work, devices: int) -> None:
        super().__init__(case)
        self.work, self._devices, self.samples_per_step = work, devices, work.amount
        self._steps_taken, self.waits_for_result = 0, case.model in ("read", "decode")

    def observed(self) -> dict[str, Any]:
        return {"precision": self.case.precision, "devices": self._devices} | self.work.observed

    def step(self) -> Step:
        self.work.step()
        self._steps_taken += 1
        return Step()

    def check(self, timing: Timing) -> None:
        if self.work.check:
            self.work.check(self._steps_taken)


class Product(NamedTuple):
    rows: int
    width: int
    transposed: bool  # the right matrix

    @property
    def flops(self) -> int:
        return 2 * self.rows * self.width**2

    def __str__(self) -> str:
        return f"{self.rows}x{self.width}x{self.width}{'T' * self.transposed}"


def fastest_product(
    step_of: Callable[[Product, int], Callable[[], Any]],
    session: Session,
    out_of_memory: type[Exception],
) -> tuple[Product, int]:
    """The best shape, and how often a step should repeat it.

    `step_of` makes a step that repeats a product so many times. The best of many is partly luck, so
    the caller times the winner afresh.
    """

    def seconds_of(product: Product, times: int) -> float:
        return least_seconds(step_of(product, times), session) / times

    def seconds_of_one(product: Product) -> float:
        alone = seconds_of(product, 1)
        return seconds_of(product, times) if (times := _repeats(alone)) > 1 else alone

    seconds: dict[Product, float] = {}
    for rows, width in _SHAPES:
        try:
            for product in (Product(rows, width, False), Product(rows, width, True)):
                seconds[product] = seconds_of_one(product)
        except out_of_memory:
            if not seconds:
                raise
            break
        if seconds[product] > _LONGEST_PRODUCT_SECONDS:
            break
    best = max(seconds, key=lambda product: product.flops / seconds[product])
    return best, _repeats(seconds[best])


def _repeats(seconds: float) -> int:
    return min(math.ceil(_STEP_SECONDS / seconds), _MOST_REPEATS)


def transfers_in_flight(case: Case) -> int:
    """So that one is queued while the host learns that another has ended. Each needs a buffer."""
    return max(1, min(_BYTES_IN_FLIGHT // size_of(case), _MOST_IN_FLIGHT))


def size_of(case: Case) -> int:
    """In bytes."""
    return size_in_bytes(HardwareOptions.of(case).size)


def additions_in_a_step(device_kind: str) -> int:
    return 16 if device_kind == "gpu" else 1


def sum_of_ones(count: int) -> int:
    """In float32, where 2**24 + 1 is rounded down."""
    return min(count, 2**24)


def sums_in_a_step(case: Case) -> int:
    """Of a step that is queued ahead."""
    return max(2, min(2**29 // size_of(case), _MOST_REPEATS))


def bus_gigabytes(case: Case, devices: int) -> float:
    return all_reduce_bus_bytes(size_of(case), devices) / GIGA


def reseeded(case: Case) -> Case:
    """For a new order of input, or an attempt would find the last one's shards in memory."""
    return replace(case, options={"seed": secrets.randbits(31)})


def require_equal(found: list[float], wanted: float) -> None:
    if any(value != wanted for value in found):
        raise CaseError("failed", f"the devices computed {found} where {wanted} is right")
