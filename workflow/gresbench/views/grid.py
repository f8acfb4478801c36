"""A table as a reader sees it, for the page and for the Markdown summary."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

from gresbench.analysis.wording import three_figures
from gresbench.views.labels import Label
from gresbench.views.rows import Row
from gresbench.views.tables import Tables


@dataclass(frozen=True)
class Entry:
    text: str = ""
    detail: str = ""  # smaller, below it
    order: float | None = None  # for sorting; an entry without it sorts by its text
    target: str | None = None  # whose marker stands before the text
    bar: float | None = None  # a fraction of the column's width
    kind: str = ""  # a class for the style sheet
    whisker: tuple[float, float] | None = None  # the bar's interval, in the same measure
    words: str = ""  # not shown, but the page's Find matches them
    is_detail_searched: bool = True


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


def grid(rows: Iterable[Row], columns: Sequence[Column], title: str = "", remark: str = "") -> Grid:
    """Without the columns that no row fills."""
    rows = list(rows)
    entries = [[entry(row) for row in rows] for _, entry in columns]
    kept = [index for index, cells in enumerate(entries) if any(e.text or e.detail for e in cells)]
    lines = [
        Line([entries[index][number] for index in kept], row.get("suite"), row.get("target"))
        for number, row in enumerate(rows)
    ]
    return Grid([columns[index][0] for index in kept], lines, title, remark)


def text(heading: str, key: str, kind: str = "") -> Column:
    return Heading(heading), lambda row: Entry(
        str(row[key]) if row[key] is not None else "", kind=kind
    )


def number(
    heading: str, key: str, form: Callable[[Any], str] = three_figures, ends: str | None = None
) -> Column:
    """`ends` starts the names of the columns that hold its interval."""

    def entry(row: Row) -> Entry:
        if row[key] is None:
            return Entry()
        return Entry(
            form(row[key]), interval(row, form, ends) if ends is not None else "", row[key]
        )

    return Heading(heading, is_number=True), entry


def interval(row: Row, form: Callable[[Any], str], prefix: str = "") -> str:
    low, high = row[f"{prefix}ci_low"], row[f"{prefix}ci_high"]
    return f"{form(low)} to {form(high)}" if low is not None else ""


def whole(value: float) -> str:
    return f"{value:,.0f}"


def workload(label: Label, *, with_size: bool = True) -> Entry:
    """A case in words, with what matters most first. A series has no size."""
    title = ", ".join(filter(None, (label.work, label.precision, label.framework)))
    details = (label.data, label.batch, label.size if with_size else "", *label.options)
    return Entry(title, ", ".join(filter(None, details)), kind="name", words=label.runs_in)


def sizes(cases: Iterable[str], tables: Tables) -> str:
    """Such as "1 GPU or 4 GPUs", from the cases' names."""
    return " or ".join(sorted({tables.labels[name].size for name in cases}))


def case(tables: Tables) -> Column:
    return Heading(
        "Case"
    ), lambda row: workload(tables.labels[row["case"]]) if row["case"] else Entry()


def series(tables: Tables) -> Column:
    return Heading("Workload"), lambda row: workload(tables.labels[row["series"]], with_size=False)


def target(tables: Tables) -> Column:
    return Heading("Target"), lambda row: Entry(tables.name(row), target=row["target"])


def devices_of(tables: Tables) -> dict[str, str]:
    """By target, the names of the devices that it measured on."""
    named = tables.measurements[["target", "device_name"]].dropna().drop_duplicates()
    return {str(name): ", ".join(rows["device_name"]) for name, rows in named.groupby("target")}


RATE, UNIT = number("Rate", "throughput", ends=""), text("Unit", "unit")
