"""Every table of figures. A small run shows them, and a large one only with --details."""

from collections.abc import Iterator

from rich.console import Console
from rich.table import Table

from gresbench import suites
from gresbench.analysis.wording import framework_title, percent, three_figures, times
from gresbench.report.tables import other_metrics
from gresbench.report.terminal.screen import printable
from gresbench.results.measurement import PERCENTILES
from gresbench.results.pooling import grouped
from gresbench.suites.reporting import sections_of
from gresbench.views.listing import Cells, Listing, figure, interval
from gresbench.views.rows import Row, rows_of
from gresbench.views.tables import SETTING, Tables

_ROWS_SHOWN = 200


def every(tables: Tables) -> Iterator[tuple[Listing, list[Row]]]:
    efficiency = tables.scaling[[*SETTING, "case_id", "efficiency", "baseline_devices"]]
    keys = dict.fromkeys((*SETTING, "case_id"), object)
    rows = tables.summary.astype(keys).merge(efficiency.astype(keys), how="left", on=list(keys))
    rates = [row for row in rows_of(rows) if sections_of(row["suite"]).lists_rates]
    for (label, _), alike in grouped(rates, lambda row: (tables.label(row), row["unit"])).items():
        yield Listing(label, "summary", _throughputs), alike
    yield _METRICS, other_metrics(tables)
    of_suites = (each for name in suites.FOLDERS for each in sections_of(name).terminal)
    for each in (_BATCHES, *of_suites):
        yield each, rows_of(tables.by_name()[each.table])


def _without_framework(row: Row, tables: Tables) -> str:
    """The table's title names it."""
    title = framework_title(tables.cases[row["case"]].framework)
    return tables.readable_names[row["case"]].removesuffix(f", {title}")


def draw(console: Console, listing: Listing, rows: list[Row], tables: Tables) -> None:
    if not rows:
        return
    shown = [_printable(listing.cells(row, tables)) for row in rows[:_ROWS_SHOWN]]
    first, *others = (heading for heading in shown[0] if any(row.get(heading) for row in shown))
    table = Table(box=None, padding=(0, 0, 0, 2), pad_edge=True)
    table.add_column(first, overflow="fold")
    for heading in others:
        table.add_column(heading, justify="right", no_wrap=True)
    for row in shown:
        table.add_row(*(row.get(heading) for heading in (first, *others)))
    console.print(f"\n{printable(listing.title)}")
    console.print(table)
    if len(rows) > _ROWS_SHOWN:
        console.print(f"and {len(rows) - _ROWS_SHOWN} more in tables/{listing.table}.csv")
    if listing.remark:
        console.print(listing.remark)


def _printable(cells: Cells) -> Cells:
    return {key: "\n".join(map(printable, text.split("\n"))) for key, text in cells.items()}


def _throughputs(row: Row, tables: Tables) -> Cells:
    percentiles = (figure(row[column]) for column in PERCENTILES)
    return {
        "case": _without_framework(row, tables),
        row["unit"]: three_figures(row["throughput"]),
        **interval(row),
        "efficiency": _efficiency(row["efficiency"], row["baseline_devices"]),
        "of ceiling": figure(row["share_of_ceiling"], percent),
        "p50/95/99 ms": "/".join(filter(None, percentiles)),
        "jobs": str(row["repeats"]),
    }


def _batches(row: Row, tables: Tables) -> Cells:
    def at(view: str) -> str:
        rate = figure(row[f"{view}_throughput"])
        ratio = figure(row.get(f"{view}_ratio"), ", {:.2f}x".format)
        return rate and f"{rate} at {row[f'{view}_batch_size']:g}{ratio}"

    case = tables.readable_names[row["case"]]
    name = f"{case} on {row['target']} ({row['device_kind']}), {row['unit']}"
    return {"case": name, **{view: at(view) for view in ("common", "largest", "best")}}


def _metrics(row: Row, tables: Tables) -> Cells:
    ratio = figure(row["ratio"], times)
    return {
        "case": f"{tables.readable_names[row['case']]} on {tables.name(row)}",
        "metric": f"{row['metric'].replace('_', ' ')} ({row['better']} is better)",
        "value": f"{three_figures(row['value'])} {row['unit']}",
        **interval(row),
        "ratio": ratio and f"{ratio} {row['reference']}'s",
        "verdict": row["verdict"] or "",
    }


_METRICS = Listing("Other metrics", "metric_summary", _metrics)
_BATCHES = Listing("At a common batch, and at the best", "batches", _batches)


def _efficiency(fraction: float | None, baseline: float) -> str:
    if fraction is None:
        return ""
    return f"{fraction:.0%}" + (f" (vs {baseline:g})" if baseline > 1 else "")
