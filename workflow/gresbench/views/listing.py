"""A table for the terminal."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from gresbench.analysis.wording import three_figures
from gresbench.views.rows import Row
from gresbench.views.tables import Tables

Cells = dict[str, str]  # by heading. The first is text that may fold, and the others are figures.


@dataclass(frozen=True)
class Listing:
    title: str
    table: str  # the name of the CSV table whose rows it shows
    cells: Callable[[Row, Tables], Cells]
    remark: str = ""  # below the table


def figure(value: float | None, form: Callable[[Any], str] = three_figures) -> str:
    return "" if value is None else form(value)


def interval(row: Row) -> Cells:
    low, high = figure(row["ci_low"]), figure(row["ci_high"])
    return {"95% interval": low and f"{low} to {high}"}
