"""What a purchase is decided on: the offers, and how fast a node of each does the site's work."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path


@dataclass(frozen=True)
class Offer:
    target: str
    price: float  # of one node
    devices: int
    watts: float | None = None  # of one node


@dataclass(frozen=True)
class Terms:
    """As the file of `--purchase` gives them."""

    file: Path
    currency: str
    years: float | None
    energy_price: float | None  # for a kWh
    budget: float | None
    mix: Mapping[str, float]  # shares, by pattern
    offers: Sequence[Offer]


@dataclass(frozen=True)
class NodeRate:
    """One node of an offer on one workload."""

    rate: float
    error: float | None  # the standard error of its logarithm, if it has an interval
    units: int | None  # the jobs or nodes that this rests on
    watts: float | None  # of its GPUs
    stretch: float = 1  # the offer's devices over those that were measured
    by_size: Mapping[int, float] = field(default_factory=dict)  # the rate that each count implies


@dataclass(frozen=True)
class Gap:
    """Why an offer has no rate on a workload."""

    cannot_run: bool  # otherwise it might, but was not measured
    cause: str  # such as "ran out of memory"
    measure_on: int | None = None  # the devices on which it might fit


@dataclass(frozen=True)
class Workload:
    name: str
    rates: Mapping[str, NodeRate]  # by target: the offers, and the report's reference
    gaps: Mapping[str, Gap]  # of the other offers


@dataclass(frozen=True)
class Part:
    """One entry of the mix. Its workloads divide its share equally."""

    name: str
    share: float
    workloads: Sequence[Workload]


@dataclass(frozen=True)
class Power:
    source: str  # given, measured or rated
    watts: float | None  # of a node; None if measured, since it then depends on the mix


@dataclass(frozen=True)
class Purchase:
    terms: Terms
    parts: Sequence[Part]
    power: Mapping[str, Power]  # by target; empty unless it is known for every offer with a rate
    reference: str | None  # the report's
    cases: Mapping[str, Sequence[str]]  # by target, the names of those that gave its rates
    extrapolated: Mapping[str, Sequence[int]]  # by target, the device counts that stood in
    caveats: Sequence[str]  # those that no price or share changes
    on_power: str  # where it is from, which matters only with an energy price
    gpu_power: Mapping[str, Power] = field(default_factory=dict)  # `power` if no offer gave watts
    slow_nodes: str = ""  # in words, those that gave some of the rates
    healthy_parts: Sequence[Part] = ()  # `parts` without them
