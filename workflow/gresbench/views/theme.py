"""Each target's colour and marker, the same in every figure and on the page."""

from collections.abc import Iterable
from dataclasses import dataclass

# Okabe and Ito's colours, then some of Paul Tol's. Twelve cannot all be told apart by every reader,
# so markers differ too, and the page names a target wherever it shows its colour.
_COLOURS = (
    *("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00"),
    *("#555555", "#882255", "#999933", "#332288", "#44AA99", "#AA4499"),
)
MARKERS = "osD^vPX*<>hp"  # as matplotlib names them
_HATCHES = ("", "//", "..")
_HATCH_AFTER = 7


@dataclass(frozen=True)
class Look:
    label: str
    colour: str
    marker: str
    hatch: str


def of_targets(targets: Iterable[str]) -> dict[str, Look]:
    return {
        name: Look(
            name,
            _COLOURS[index % len(_COLOURS)],
            MARKERS[(index + index // len(MARKERS)) % len(MARKERS)],
            _HATCHES[index // _HATCH_AFTER % len(_HATCHES)],
        )
        for index, name in enumerate(dict.fromkeys(targets))
    }


def variant(look: Look, label: str, number: int) -> Look:
    """For a target's further environments: its colour, with another marker and hatch."""
    marker = MARKERS[(MARKERS.index(look.marker) + 5 * number) % len(MARKERS)]
    hatch = _HATCHES[(_HATCHES.index(look.hatch) + number) % len(_HATCHES)]
    return Look(label, look.colour, marker, hatch)
