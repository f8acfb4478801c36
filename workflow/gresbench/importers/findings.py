"""All that one file gave: its runs, and the figures that are in none of them."""

from dataclasses import dataclass, field
from typing import NamedTuple

from gresbench.importers.reading import Reading


class LeftOut(NamedTuple):
    """A figure that is not imported. The command says so, and does not exit 0."""

    line: int
    why: str  # with the way out


@dataclass
class Findings:
    readings: list[Reading] = field(default_factory=list)
    left_out: list[LeftOut] = field(default_factory=list)
    # Whether its lines were unwrapped, sorted by rank or set aside. Earlier releases did none
    # of that, so they may have stored the same runs under other ids.
    is_rearranged: bool = False
    totals: set[float] = field(default_factory=set)  # each one printed, a wrapper's too

    def losses(self) -> list[str]:
        """A message for each cause."""
        lines: dict[str, list[int]] = {}
        for line, why in sorted(self.left_out):
            lines.setdefault(why, []).append(line)
        return [
            f"line {first}{f' and {len(more)} more' if more else ''}: {why}"
            for why, (first, *more) in lines.items()
        ]
