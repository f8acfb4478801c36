"""The short tables that end a run."""

from pathlib import Path

import pandas as pd
from rich import box
from rich.console import Console
from rich.table import Table

from gresbench import suites
from gresbench.analysis.wording import percent, three_figures, times
from gresbench.report import answers
from gresbench.report.tables import other_metrics
from gresbench.results.measurement import PERCENTILES
from gresbench.results.pooling import grouped
from gresbench.slurm import hostlist
from gresbench.suites.reporting import sections_of
from gresbench.views.labels import name_without_framework
from gresbench.views.listing import Cells, Listing, figure, interval
from gresbench.views.rows import Row, rows_of
from gresbench.views.tables import SETTING, Tables

_ROWS_SHOWN, _CAUSES_SHOWN, _CASES_SHOWN, _FINDINGS_SHOWN = 48, 12, 6, 6
_NOT_WRITTEN = (
    "The report was not written in full, so its files may be old or missing. "
    "Fix the cause, and run `gresbench report` again."
)


def show(tables: Tables, run: Path | None, output: Path | None) -> None:
    """`run` is None if several are joined, and `output` if the report could not be written."""
    console = Console(markup=False, highlight=False, emoji=False)
    if not console.is_terminal:
        console.width = 200  # a log has no right margin
    efficiency = tables.scaling[[*SETTING, "case_id", "efficiency", "baseline_devices"]]
    keys = dict.fromkeys((*SETTING, "case_id"), object)
    rows = tables.summary.astype(keys).merge(efficiency.astype(keys), how="left", on=list(keys))
    rates = [row for row in rows_of(rows) if sections_of(row["suite"]).lists_rates]
    for (label, _), alike in grouped(rates, lambda row: (tables.label(row), row["unit"])).items():
        _print(console, Listing(label, "summary", _throughputs), alike, tables)
    of_suites = (each for name in suites.FOLDERS for each in sections_of(name).terminal)
    _print(console, _METRICS, other_metrics(tables), tables)
    for each in (_BATCHES, *of_suites):
        _print(console, each, rows_of(tables.by_name()[each.table]), tables)
    if len(tables.overall):
        ranking = answers.headline(tables)
    else:
        ranking = [*answers.on_frameworks(tables), *answers.of_suites(tables)]
    findings = [
        f"{row['target']}: {row['finding']}"
        + (f" [{tables.readable_names[row['case']]}]" if row["case"] else "")
        for row in rows_of(tables.findings[tables.findings["kind"] != "one_node"])
    ]
    if len(findings) > _FINDINGS_SHOWN:
        findings[_FINDINGS_SHOWN:] = [
            f"and {len(findings) - _FINDINGS_SHOWN} more in tables/findings.csv"
        ]
    lines = [*ranking, *findings, *tables.caveats(), *_problems(tables, run)]
    lines.append(f"Results are in {output}/" if output else _NOT_WRITTEN)
    console.print("", *lines, sep="\n", soft_wrap=True)


def _print(console: Console, listing: Listing, rows: list[Row], tables: Tables) -> None:
    if not rows:
        return
    shown = [listing.cells(row, tables) for row in rows[:_ROWS_SHOWN]]
    first, *others = (heading for heading in shown[0] if any(row.get(heading) for row in shown))
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    table.add_column(first, overflow="fold")
    for heading in others:
        table.add_column(heading, justify="right", no_wrap=True)
    for row in shown:
        table.add_row(*(row.get(heading) for heading in (first, *others)))
    console.print(f"\n{listing.title}")
    console.print(table)
    if len(rows) > _ROWS_SHOWN:
        console.print(f"and {len(rows) - _ROWS_SHOWN} more in tables/{listing.table}.csv")
    if listing.remark:
        console.print(listing.remark)


def _throughputs(row: Row, tables: Tables) -> Cells:
    percentiles = (figure(row[column]) for column in PERCENTILES)
    return {
        "case": name_without_framework(tables.cases[row["case"]]),  # the title names it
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
        "metric": f"{row['metric']} ({row['better']} is better)",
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


def _problems(tables: Tables, run: Path | None) -> list[str]:
    """Each case, under the cause that it shares with others."""
    no_cause = "no cause is on record: still queued, or killed unseen"
    rows = tables.unmeasured.fillna({"message": no_cause})
    causes = [group for _, group in rows.groupby(["status", "message"], sort=False)]
    lines, hidden = ["Without a throughput:"] if causes else [], 0
    for number, alike in enumerate(causes):
        cases = [group for _, group in alike.groupby(["target", "case"], sort=False)]
        shown = cases[:_CASES_SHOWN] if number < _CAUSES_SHOWN else []
        hidden += len(cases) - len(shown)
        if shown:
            lines.append(f"  {alike['status'].iloc[0]}: {alike['message'].iloc[0]}")
        for of_case in shown:
            first, nodes = of_case.iloc[0], hostlist.compress(of_case["on_node"].dropna())
            nodes = nodes or "; ".join(of_case["on_pair"].dropna().unique())
            place = first["target"] + (f" ({nodes})" if nodes else "")
            repeats = ", ".join(map(str, of_case["repeat"].unique()))
            lines.append(f"    {tables.readable_names[first['case']]} on {place}, repeat {repeats}")
            if pd.notna(first["log"]):
                lines.append(f"      log: {(run or Path(first['run'])) / first['log']}")
            elif pd.notna(first["imported_from"]):
                lines.append(f"      imported from: {first['imported_from']}")
    if hidden:
        lines.append(
            f"  and {hidden} more; tables/measurements.csv has each, with its cause and log"
        )
    return lines
