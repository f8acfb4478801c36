"""What to use for each workload. script/advice.js chooses again among the targets shown."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from markupsafe import escape

from gresbench.analysis.wording import three_figures, times
from gresbench.report.page import blocks
from gresbench.report.page.blocks import Block
from gresbench.report.page.markup import Numbers
from gresbench.results.pooling import groups
from gresbench.views import grid
from gresbench.views.grid import Column, Entry, Grid, Heading
from gresbench.views.rows import Row, rows_of
from gresbench.views.tables import Tables

Amount = Callable[[Row], str]  # a target's figure in words, or "" if it has none

# script/advice.js has these too.
_MOST_NAMED = 4
_HEADINGS = {  # by the column of advice.csv: if any target holds the title, and if none does
    "fastest": ("Fastest", "Rate"),
    "cheapest": ("Cheapest", "Cost"),
    "least_energy": ("Least energy", "Energy"),
}


def table(tables: Tables) -> Grid:
    columns: list[Column] = [
        grid.series(tables),
        _contest("fastest", lambda row: _rate(row, tables), tables),
        _contest("cheapest", _cost, tables),
        _contest("least_energy", _energy, tables),
        (
            Heading("Most devices worth asking for", "of those measured, at 80% efficiency"),
            lambda line: _devices(line["rows"], tables),
        ),
    ]
    lines = [
        {"series": rows[0]["series"], "suite": rows[0]["suite"], "rows": rows}
        for rows in _workloads(tables)
    ]
    return grid.grid(lines, columns, "What to use for each workload")


def for_the_page(tables: Tables, numbers: Numbers) -> list[Block]:
    if tables.advice.empty:
        return []
    block = blocks.of_grid(table(tables), numbers)
    items = [
        item._replace(candidates=[_candidate(row, tables, numbers) for row in rows])
        for item, rows in zip(block.items, _workloads(tables), strict=True)
    ]
    sizes = grid.sizes(tables.advice["case"], tables)
    return [replace(block, kind="advice cards", items=items, sizes=sizes)]


def _contest(title: str, amount: Amount, tables: Tables) -> Column:
    is_held = bool(tables.advice[title].notna().any())
    is_named = tables.advice["target"].nunique() > 1

    def entry(line: Row) -> Entry:
        rows = line["rows"]
        if any(row[title] for row in rows):
            if title == "fastest":
                return _fastest(rows, tables)
            return _lowest(rows, title, amount, tables)
        figures = _figures(rows, amount, tables, is_named=is_named or len(rows) > 1)
        if is_held and figures:
            return Entry("-", f"{figures}; no other target's figure can be compared")
        return Entry(figures)

    return Heading(_HEADINGS[title][not is_held]), entry


def _workloads(tables: Tables) -> list[list[Row]]:
    rows = rows_of(tables.advice)
    return list(groups(rows, lambda row: (row["series"], row["data_fingerprint"], row["method"])))


def _candidate(row: Row, tables: Tables, numbers: Numbers) -> dict[str, Any]:
    """Its texts are HTML."""

    def amount(value: float | None, said: str, unit: str = "") -> list[Any] | None:
        return None if value is None else [float(f"{value:.7g}"), escape(said), unit]

    return {
        "target": numbers[row["target"]],
        "name": escape(tables.name(row)),
        "size": escape(tables.labels[row["case"]].size),
        "devices": [row["devices"], row["nodes"]],
        "rate": amount(row["throughput"], _rate(row, tables)),
        "verdict": row["lead_verdict"],
        "cost": amount(row["cost_per_million"], _cost(row), row["cost_unit"] or ""),
        "energy": amount(row["joules_per_sample"], _energy(row)),
        "most": row["most_devices"],
    }


def _rate(row: Row, tables: Tables) -> str:
    return f"{three_figures(row['throughput'])} {row['unit']} on {tables.labels[row['case']].size}"


def _cost(row: Row) -> str:
    if row["cost_per_million"] is None:
        return ""
    ends = grid.interval(row, three_figures, "cost_")
    price = f"{three_figures(row['cost_per_million'])} {row['cost_unit'] or 'units'}"
    cost = f"{price} for a million {_sample(row)}s"
    return f"{cost} ({ends})" if ends else cost


def _energy(row: Row) -> str:
    if row["joules_per_sample"] is None:
        return ""
    return f"{three_figures(row['joules_per_sample'])} J a {_sample(row)}"


def _sample(row: Row) -> str:
    return "token" if row["unit"] == "tokens/s" else "sample"


def _some(phrases: list[str], separator: str = ", ") -> str:
    more = len(phrases) - _MOST_NAMED
    return separator.join(phrases[:_MOST_NAMED]) + f" and {more} more" * (more > 0)


def _figures(rows: list[Row], amount: Amount, tables: Tables, *, is_named: bool = True) -> str:
    known = (row for row in rows if amount(row))
    return _some([f"{tables.name(row)}: " * is_named + amount(row) for row in known], "; ")


def _fastest(rows: list[Row], tables: Tables) -> Entry:
    row = rows[0]
    verdict = row["lead_verdict"] or "no verdict"
    unranked = [
        f"{tables.name(other)} gives {_rate(other, tables)}, and is not ranked"
        for other in rows
        if (other["devices"], other["nodes"]) != (row["devices"], row["nodes"])
    ]
    lead = f"{times(row['lead'])} that of {tables.name(rows[1])} ({verdict})"
    said = filter(None, (_rate(row, tables), lead, _some(unranked, "; ")))
    return Entry(tables.name(row), "; ".join(said), target=row["target"])


def _lowest(rows: list[Row], title: str, amount: Amount, tables: Tables) -> Entry:
    known = [row for row in rows if amount(row)]
    best = [row for row in known if row[title]]
    among = f"; known for {len(known)} of {len(rows)}" * (len(known) < len(rows))
    amounts = _some(list(dict.fromkeys(map(amount, best))))
    names = _some([tables.name(row) for row in best])
    return Entry(names, amounts + among, target=best[0]["target"])


def _devices(rows: list[Row], tables: Tables) -> Entry:
    known = sorted((row for row in rows if row["most_devices"]), key=lambda r: -r["most_devices"])

    def who(alike: list[Row]) -> str:
        is_few = len(alike) <= _MOST_NAMED
        return ", ".join(map(tables.name, alike)) if is_few else f"{len(alike)} targets"

    counts = (
        f"{alike[0]['most_devices']:g} on {who(alike)}"
        for alike in groups(known, lambda row: row["most_devices"])
    )
    return Entry(";\n".join(counts), kind="prose")
