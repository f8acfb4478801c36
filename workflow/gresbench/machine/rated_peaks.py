"""What makers rate their GPUs at. rated_peaks.csv has the figures, and the source of each.

Arithmetic peaks are those of dense matrix products. An empty cell means that the card lacks the
format, or that no source for the figure is known.
"""

import csv
import functools
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

_TABLE = Path(__file__).with_suffix(".csv")
_PRECISIONS = ("fp32", "tf32", "fp16", "bf16", "fp8")
_SLICE = re.compile(r" MIG \S+$")


@dataclass(frozen=True)
class Rating:
    """Of a whole card."""

    name: str
    # A regular expression for the end of the name that the driver gives. A longer name may be
    # another card, as V100-SXM2-32GB-LS is, or stand for two, as MI250X/MI250 does.
    pattern: str
    tflops: Mapping[str, float]  # by precision
    memory_gb: float | None
    memory_gb_per_s: float | None
    tdp_watts: float | None
    source: str


@functools.cache
def ratings() -> tuple[Rating, ...]:
    with _TABLE.open(encoding="utf-8", newline="") as file:
        return tuple(map(_rating, csv.DictReader(file)))


def find(device_name: str) -> Rating | None:
    """None for a card that the table lacks. A MIG slice gets the rating of its whole card."""
    card = _SLICE.sub("", device_name)
    return next((rating for rating in ratings() if re.search(rating.pattern, card)), None)


def is_slice(device_name: str) -> bool:
    return bool(_SLICE.search(device_name))


def _rating(row: dict[str, str]) -> Rating:
    def number(column: str) -> float | None:
        return float(row[column]) if row[column] else None

    return Rating(
        name=row["name"],
        pattern=row["pattern"],
        tflops={name: peak for name in _PRECISIONS if (peak := number(f"{name}_tflops"))},
        memory_gb=number("memory_gb"),
        memory_gb_per_s=number("memory_gb_per_s"),
        tdp_watts=number("tdp_w"),
        source=row["source"],
    )
