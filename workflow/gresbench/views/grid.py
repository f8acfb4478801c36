"""A table as a reader sees it, for the page and for the Markdown summary."""

import math
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

from gresbench.analysis.summary import Row
from gresbench.analysis.wording import three_figures
from gresbench.suites.hardware.catalog import ANY_PRECISION, CEILINGS
from gresbench.suites.hardware.catalog import SUITE as HARDWARE


@dataclass(frozen=True)
class Entry:
    text: str = ""
    detail: str = ""  # smaller, below it
    order: float | None = None  # for sorting; an entry without it sorts by its text
    target: str | None = None  # whose marker stands before the text
    bar: float | None = None  # a fraction of the column's width
    kind: str = ""  # a class for the style sheet


@dataclass(frozen=True)
class Heading:
    text: str
    detail: str = ""
    is_number: bool = False
    target: str | None = None  # the column is this target's, and the filter can hide it


@dataclass(frozen=True)
class Line:
    entries: list[Entry]
    suite: str | None = None
    target: str | None = None


@dataclass(frozen=True)
class Grid:
    headings: list[Heading]
    lines: list[Line] = field(default_factory=list)
    title: str = ""
    remark: str = ""


Column = tuple[Heading, Callable[[Row], Entry]]


def is_known(value: Any) -> bool:
    return value is not None and not (isinstance(value, float) and math.isnan(value))


def grid(rows: Iterable[Row], columns: Sequence[Column], title: str = "", remark: str = "") -> Grid:
    """Without the columns that no row fills."""
    rows = list(rows)
    entries = [[entry(row) for row in rows] for _, entry in columns]
    kept = [index for index, own in enumerate(entries) if any(e.text or e.detail for e in own)]
    lines = [
        Line([entries[index][number] for index in kept], row.get("suite"), row.get("target"))
        for number, row in enumerate(rows)
    ]
    return Grid([columns[index][0] for index in kept], lines, title, remark)


def text(heading: str, key: str, kind: str = "") -> Column:
    return Heading(heading), lambda row: Entry(
        str(row[key]) if is_known(row[key]) else "", kind=kind
    )


def number(
    heading: str, key: str, form: Callable[[Any], str] = three_figures, ends: str | None = None
) -> Column:
    """`ends` starts the names of the columns that hold its interval."""

    def entry(row: Row) -> Entry:
        if not is_known(row[key]):
            return Entry()
        return Entry(
            form(row[key]), interval(row, form, ends) if ends is not None else "", row[key]
        )

    return Heading(heading, is_number=True), entry


def interval(row: Row, form: Callable[[Any], str], prefix: str = "") -> str:
    low, high = row[f"{prefix}ci_low"], row[f"{prefix}ci_high"]
    return f"{form(low)} to {form(high)}" if is_known(low) else ""


def whole(value: float) -> str:
    return f"{value:,.0f}"


def workload(name: str) -> Entry:
    """A case's or a series' name in words, with what matters most first."""
    suite, model, mode, precision, data, *rest = name.split("/")
    precision = "precision unknown" if precision == "unknown" else precision
    title, parts = f"{model} {mode}, {precision}", [data, *rest]
    if suite == HARDWARE:
        title = ", ".join([CEILINGS[model].title, *[precision] * (precision != ANY_PRECISION)])
        parts = [data] * CEILINGS[model].reads_data + rest[1:]
    detail = ", ".join(parts).replace(",", ", ").replace("  ", " ")
    for pattern, words in (
        (r"\bbmax\b", "largest batch"),
        (r"\bb(\d+|unknown)\b", r"batch \1"),
        (r"\bgb(\d+)\b", r"global batch \1"),
        (r"\b1dev\b", "1 device"),
        (r"\b(\d+)dev\b", r"\1 devices"),
        (r"-(\d+)nodes\b", r" on \1 nodes"),
        (r"\btool=", "imported from "),
    ):
        detail = re.sub(pattern, words, detail)
    return Entry(title, detail, kind="name")
