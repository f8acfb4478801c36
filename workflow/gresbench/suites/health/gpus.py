"""One device in one measurement, and how the signs seen on devices become faults."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from gresbench.analysis.acceptance import unit_of
from gresbench.analysis.faults import WORST_FIRST, Fault
from gresbench.machine.counters import Counters
from gresbench.results.measurement import Measurement


class Sign(NamedTuple):
    """Of a fault, on one device in one measurement."""

    verdict: Literal["failed", "slow", "undecided"]
    kind: str
    sentence: str
    remedy: str
    size: float = 0  # of several signs of one fault, the largest is quoted


@dataclass(frozen=True)
class Gpu:
    measurement: Measurement
    index: int
    facts: Mapping[str, Any]  # empty on a CPU, as is the next
    telemetry: Mapping[str, Any]

    @property
    def host(self) -> str:
        return unit_of(self.measurement).host

    @property
    def counters(self) -> Counters:
        return Counters.of(self.telemetry)

    @property
    def pcie_link(self) -> tuple[int, int] | None:
        """Its generation and width under load."""
        generation, width = (self.telemetry.get(f"pcie_{key}") for key in ("generation", "width"))
        return (generation, width) if generation and width else None

    @property
    def best_pcie_link(self) -> tuple[int, int] | None:
        """The card's own, since a limit in the BIOS lowers `max_pcie_generation` too."""
        generation = self.facts.get("card_pcie_generation") or self.facts.get("max_pcie_generation")
        width = self.facts.get("max_pcie_width")
        return (generation, width) if generation and width else None


def faults_of(signs: Iterable[tuple[Measurement, int | None, Sign]]) -> Iterator[Fault]:
    """One fault for each device and kind, which quotes its gravest sign."""
    found: dict[tuple[Any, ...], list[tuple[Sign, str]]] = defaultdict(list)
    for seen_in, index, sign in signs:
        place = seen_in.target, unit_of(seen_in).host, index
        found[(*place, sign.kind)].append((sign, seen_in.case.name))
    for (target, host, index, kind), alike in found.items():
        worst = min((s for s, _ in alike), key=lambda s: (WORST_FIRST.index(s.verdict), -s.size))
        cases = tuple(dict.fromkeys(name for _, name in alike))
        yield Fault(
            worst.verdict, kind, worst.sentence, worst.remedy, target, (host,), cases, index
        )
