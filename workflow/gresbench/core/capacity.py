"""The memory that a case needs on each device, and the memory that a device has. All in bytes."""

from collections.abc import Mapping
from dataclasses import dataclass

from gresbench.core.case import Case

GIB = 2**30


@dataclass(frozen=True)
class MemoryNeed:
    parts: Mapping[str, int]  # of the expected peak, by what they hold
    at_least: int  # what it is certain to need. Only this can keep a case from being queued

    @property
    def expected(self) -> int:
        return sum(self.parts.values())


@dataclass(frozen=True)
class Capacity:
    """A range, since a card may be sold in several sizes, and a target may have several cards."""

    at_least: int
    at_most: int
    source: str  # follows the amount in a message
    is_shared: bool = False  # by a case's devices on one node

    def for_case(self, case: Case) -> "Capacity":
        sharing = case.devices_per_node if self.is_shared else 1
        return Capacity(self.at_least // sharing, self.at_most // sharing, self.source)


def in_gib(amount: float) -> str:
    return f"{amount / GIB:,.1f}"
