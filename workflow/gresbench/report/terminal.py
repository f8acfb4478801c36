"""The short table that ends a run."""

from pathlib import Path

import pandas as pd
from rich import box
from rich.console import Console
from rich.table import Table

from gresbench.analysis.summary import SETTING
from gresbench.report.tables import Tables, three_figures

_PROBLEMS_SHOWN = 12


def show(tables: Tables, run: Path, output: Path) -> None:
    console = Console(markup=False, highlight=False, emoji=False)
    if not console.is_terminal:
        console.width = 200  # a log has no right margin
    efficiency = tables.scaling[[*SETTING, "case_id", "efficiency", "baseline_devices"]]
    keys = dict.fromkeys((*SETTING, "case_id"), object)
    rows = tables.summary.astype(keys).merge(efficiency.astype(keys), how="left", on=list(keys))
    rows["label"] = [tables.label(row) for row in rows.to_dict("records")]
    for label, own in rows.groupby("label", sort=False):
        console.print(f"\n{label}")
        console.print(_table(own))
    lines = [*tables.caveats(), *_problems(tables.unmeasured, run)]
    console.print("", *lines, f"Results are in {output}/", sep="\n", soft_wrap=True)


def _table(rows: pd.DataFrame) -> Table:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    table.add_column("case", overflow="fold")
    units = " or ".join(rows["unit"].unique())
    for heading in (units, "95% interval", "efficiency", "jobs"):
        table.add_column(heading, justify="right", no_wrap=True)
    for row in rows.to_dict("records"):
        ends = (row["ci_low"], row["ci_high"])
        table.add_row(
            row["case"],
            three_figures(row["throughput"]),
            "" if pd.isna(ends[0]) else " to ".join(map(three_figures, ends)),
            _efficiency(row["efficiency"], row["baseline_devices"]),
            str(row["repeats"]),
        )
    return table


def _efficiency(fraction: float, baseline: float) -> str:
    if pd.isna(fraction):
        return ""
    return f"{fraction:.0%}" + (f" (vs {baseline:g})" if baseline > 1 else "")


def _problems(unmeasured: pd.DataFrame, run: Path) -> list[str]:
    cases = [own for _, own in unmeasured.groupby(["target", "case", "status"], sort=False)]
    lines = ["Without a throughput:"] if cases else []
    for own in cases[:_PROBLEMS_SHOWN]:
        first = own.iloc[0]
        repeats = ", ".join(map(str, own["repeat"]))
        lines.append(f"  {first['status']}: {first['case']} on {first['target']}, repeat {repeats}")
        if pd.notna(first["message"]):
            lines.append(f"    {first['message']}")
        if pd.notna(first["log"]):
            lines.append(f"    log: {run / first['log']}")
    if len(cases) > _PROBLEMS_SHOWN:
        lines.append(f"  and {len(cases) - _PROBLEMS_SHOWN} more; see tables/measurements.csv")
    if (unmeasured["status"] == "missing").any():
        lines.append("If a missing job was refused, or lacked its data, Snakemake's log says so.")
    return lines
