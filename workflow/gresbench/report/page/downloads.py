"""The CSV tables inside the page, with what its script needs to filter their rows."""

import re
from collections.abc import Iterator

import pandas as pd

from gresbench.analysis.wording import status_in_words
from gresbench.report.page import ranking
from gresbench.report.page.markup import Numbers
from gresbench.report.page.packing import pack
from gresbench.report.tables import as_csv, written
from gresbench.views import grid
from gresbench.views.rows import rows_of
from gresbench.views.tables import Tables

_CELL = re.compile(r',("(?:[^"]|"")*"|[^,]*)')
_MEANS = "The filter changes no mean: each is over all the workloads in its column `cases`."
_UNCHANGED = {  # the tables whose figures rest on rows that a filter may hide
    "overall": _MEANS,
    "without_slow_nodes": _MEANS,
    "advice": "Its titles, such as `fastest`, are among all the run's targets, shown or not.",
    "purchase": "The filter does not apply to it.",
}


def within(room: int, tables: Tables, numbers: Numbers) -> dict[str, str | None]:
    """By name. The largest are None if `room`, in bytes, does not hold all."""
    packed = {
        name: _packed(name, table, tables, numbers) for name, table in written(tables).items()
    }
    fitting: dict[str, str | None] = dict.fromkeys(packed)
    for name in sorted(packed, key=lambda name: (name != "summary", len(packed[name]))):
        if len(packed[name]) <= room:
            fitting[name] = packed[name]
            room -= len(packed[name])
    return fitting


def _packed(table_name: str, table: pd.DataFrame, tables: Tables, numbers: Numbers) -> str:
    def column(name: str) -> list[str]:
        cells = table[name] if name in table else [None] * len(table)
        return [cell if isinstance(cell, str) else "" for cell in cells]

    def in_words(name: str) -> str:
        entry = grid.workload(tables.labels[name], with_size="case" in table)
        return f"{entry.text}\n{entry.detail}\n{entry.words}"

    cases = column("case" if "case" in table else "series")
    known = {name: in_words(name) for name in set(cases) if name in tables.labels}
    suites = [tables.cases[name].suite if name in tables.cases else None for name in cases]
    words = [known.get(name, "") for name in cases]
    if "geometric_mean" in table:
        words = [ranking.words_of_mean(row, tables) for row in rows_of(table)]
    text = as_csv(table).encode(errors="backslashreplace").decode()  # as it is on the disk
    return pack(
        {
            # By column, which compresses to half the size.
            "columns": list(zip(*_rows(text), strict=True)),
            "targets": [numbers.get(name) for name in column("target")],
            "suites": [said or suite for said, suite in zip(column("suite"), suites, strict=True)],
            "cases": words,
            "unchanged": _UNCHANGED.get(table_name, ""),
            "isAlwaysWhole": table_name == "purchase",
            "statuses": [status_in_words(status) for status in column("status")],
        }
    )


def _rows(text: str) -> Iterator[list[str]]:
    """The cells keep their quotes, so that joining them gives the same bytes."""
    lines: list[str] = []
    quotes = 0
    for line in text.removesuffix("\n").split("\n"):
        lines.append(line)
        quotes += line.count('"')
        if quotes % 2 == 0:
            yield _CELL.findall("," + "\n".join(lines)) if quotes else line.split(",")
            lines, quotes = [], 0
