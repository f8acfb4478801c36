"""What to use for each workload. script/advice.js chooses again among the targets shown."""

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

_MOST_NAMED = 4  # script/advice.js has it too


def table(tables: Tables) -> Grid:
    columns: list[Column] = [
        grid.series(tables),
        (Heading("Fastest"), lambda line: _fastest(line["rows"], tables)),
        (Heading("Cheapest"), lambda line: _lowest(line["rows"], "cheapest", tables)),
        (Heading("Least energy"), lambda line: _lowest(line["rows"], "least_energy", tables)),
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
    cost = f"{three_figures(row['cost_per_million'])} {row['cost_unit'] or 'units'} a million"
    return f"{cost} ({ends})" if ends else cost


def _energy(row: Row) -> str:
    if row["joules_per_sample"] is None:
        return ""
    sample = "token" if row["unit"] == "tokens/s" else "sample"
    return f"{three_figures(row['joules_per_sample'])} J a {sample}"


def _some(phrases: list[str], separator: str = ", ") -> str:
    more = len(phrases) - _MOST_NAMED
    return separator.join(phrases[:_MOST_NAMED]) + f" and {more} more" * (more > 0)


def _fastest(rows: list[Row], tables: Tables) -> Entry:
    row = rows[0]
    said = [_rate(row, tables), "no other target has a figure at this size"]
    if row["fastest"]:
        verdict = row["lead_verdict"] or "no verdict"
        said[1] = f"{times(row['lead'])} that of {tables.name(rows[1])} ({verdict})"
    unranked = [
        f"{tables.name(other)} gives {three_figures(other['throughput'])} on "
        f"{tables.labels[other['case']].size}, and is not ranked"
        for other in rows
        if (other["devices"], other["nodes"]) != (row["devices"], row["nodes"])
    ]
    said += [_some(unranked, "; ")] * bool(unranked)
    return Entry(tables.name(row), "; ".join(said), target=row["target"])


def _lowest(rows: list[Row], title: str, tables: Tables) -> Entry:
    amount = _cost if title == "cheapest" else _energy
    known = [row for row in rows if amount(row)]
    if not known:
        return Entry()
    if not (best := [row for row in known if row[title]]):
        figures = _some([f"{tables.name(row)}: {amount(row)}" for row in known], "; ")
        return Entry("-", f"{figures}; no other figure to compare with")
    among = f"; known for {len(known)} of {len(rows)}" * (len(known) < len(rows))
    amounts = _some(list(dict.fromkeys(map(amount, best))))
    names = _some([tables.name(row) for row in best])
    return Entry(names, amounts + among, target=best[0]["target"])


def _devices(rows: list[Row], tables: Tables) -> Entry:
    known = sorted((row for row in rows if row["most_devices"]), key=lambda r: -r["most_devices"])
    counts = (
        f"{alike[0]['most_devices']:g} on {_some([tables.name(row) for row in alike])}"
        for alike in groups(known, lambda row: row["most_devices"])
    )
    return Entry("; ".join(counts), kind="prose")
