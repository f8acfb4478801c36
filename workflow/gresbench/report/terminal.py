"""The short tables that end a run."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import pandas as pd
from rich import box
from rich.console import Console
from rich.table import Table

from gresbench.analysis.summary import PERCENTILES, SETTING, rows_of
from gresbench.analysis.wording import percent
from gresbench.report import answers
from gresbench.report.tables import Tables, three_figures
from gresbench.slurm import hostlist
from gresbench.suites.aibenchmark.catalog import SUITE as AI_BENCHMARK
from gresbench.suites.aibenchmark.scores import whose

_ROWS_SHOWN, _CAUSES_SHOWN, _CASES_SHOWN, _FINDINGS_SHOWN = 48, 12, 6, 6

Row = dict[Any, Any]
Cells = dict[str, str]  # by heading


def show(tables: Tables, run: Path | None, output: Path) -> None:
    """`run` is None if several are joined."""
    console = Console(markup=False, highlight=False, emoji=False)
    if not console.is_terminal:
        console.width = 200  # a log has no right margin
    efficiency = tables.scaling[[*SETTING, "case_id", "efficiency", "baseline_devices"]]
    keys = dict.fromkeys((*SETTING, "case_id"), object)
    rows = tables.summary.astype(keys).merge(efficiency.astype(keys), how="left", on=list(keys))
    rows["label"] = [tables.label(row) for row in rows.to_dict("records")]
    # The other two suites are told better by their own tables.
    general = rows[~rows["suite"].isin(["keras", AI_BENCHMARK])]
    for (label, _), own in general.groupby(["label", "unit"], sort=False):
        _print(console, str(label), own, _throughputs, "summary")
    _print(console, "At a common batch, and at the best", tables.batches, _batches, "batches")
    _print(console, "Keras examples", tables.keras, _keras, "keras")
    _print(console, "RNN ratios", tables.rnn_ratios, _ratios, "rnn_ratios")
    _print(console, "AI-Benchmark scores", tables.scores, _scores, "scores")
    ranking = answers.headline(tables) if len(tables.overall) else []
    findings = [
        f"{row['target']}: {row['finding']}" + (f" [{row['case']}]" if row["case"] else "")
        for row in rows_of(tables.findings[tables.findings["kind"] != "one_node"])
    ]
    if len(findings) > _FINDINGS_SHOWN:
        findings[_FINDINGS_SHOWN:] = [
            f"and {len(findings) - _FINDINGS_SHOWN} more in tables/findings.csv"
        ]
    lines = [*ranking, *findings, *tables.caveats(), *_problems(tables.unmeasured, run)]
    console.print("", *lines, f"Results are in {output}/", sep="\n", soft_wrap=True)


def _print(
    console: Console, title: str, rows: pd.DataFrame, cells: Callable[[Row], Cells], name: str
) -> None:
    """The first cell of a row is text that may fold, and the others are figures."""
    if rows.empty:
        return
    shown = [cells(row) for row in rows.head(_ROWS_SHOWN).to_dict("records")]
    first, *others = (heading for heading in shown[0] if any(row[heading] for row in shown))
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    table.add_column(first, overflow="fold")
    for heading in others:
        table.add_column(heading, justify="right", no_wrap=True)
    for row in shown:
        table.add_row(*(row[heading] for heading in (first, *others)))
    console.print(f"\n{title}")
    console.print(table)
    if len(rows) > _ROWS_SHOWN:
        console.print(f"and {len(rows) - _ROWS_SHOWN} more in tables/{name}.csv")


def _figure(value: Any, form: Callable[[Any], str] = three_figures) -> str:
    return "" if pd.isna(value) else form(value)


def _interval(row: Row) -> Cells:
    ends = (_figure(row["ci_low"]), _figure(row["ci_high"]))
    return {"95% interval": " to ".join(ends) if ends[0] else ""}


def _throughputs(row: Row) -> Cells:
    percentiles = (_figure(row[column]) for column in PERCENTILES)
    return {
        "case": row["case"],
        row["unit"]: three_figures(row["throughput"]),
        **_interval(row),
        "efficiency": _efficiency(row["efficiency"], row["baseline_devices"]),
        "of ceiling": _figure(row["share_of_ceiling"], percent),
        "p50/95/99 ms": "/".join(filter(None, percentiles)),
        "jobs": str(row["repeats"]),
    }


def _batches(row: Row) -> Cells:
    def at(view: str) -> str:
        rate = _figure(row[f"{view}_throughput"])
        ratio = _figure(row.get(f"{view}_ratio"), ", {:.2f}x".format)
        return rate and f"{rate} at {row[f'{view}_batch_size']:g}{ratio}"

    name = f"{row['case']} on {row['target']} ({row['device_kind']}), {row['unit']}"
    return {"case": name, **{view: at(view) for view in ("common", "largest", "best")}}


def _keras(row: Row) -> Cells:
    _, model, _, precision, data, _, *options = row["series"].split("/")
    place = f"{row['target']} ({row['device_kind']}:{row['devices']})"
    return {
        "example": f"{', '.join([model, precision, data, *options])} on {place}",
        "batch": str(row["global_batch_size"]),
        "wall s": three_figures(row["wall_seconds"]),
        "epoch s": three_figures(row["epoch_seconds"]),
        row["unit"]: three_figures(row["throughput"]),
        "strategy": row["strategy"],
        "test accuracy": _figure(row["test_accuracy"], "{:.1%}".format),
    }


def _ratios(row: Row) -> Cells:
    return {
        "case": row["series"].removeprefix("rnn/"),
        "of": f"{row['kernel']} on {row['target']}",
        "over": f"{row['reference_kernel']} on {row['reference']}",
        "ratio": f"{three_figures(row['ratio'])}x",
        **_interval(row),
    }


def _scores(row: Row) -> Cells:
    def score(mode: str) -> str:
        official = _figure(row[f"{mode}_score"], "{:,.0f}".format)
        return official or _figure(row[f"partial_{mode}_score"], "{:,.0f} (partial)".format)

    return {
        "device": f"{row['target']} ({row['device_kind']}), {whose(row)}: {row['covers']}",
        "inference": score("inference"),
        "training": score("training"),
        "AI score": _figure(row["ai_score"], "{:,.0f}".format),
        **_interval(row),
    }


def _efficiency(fraction: float, baseline: float) -> str:
    if pd.isna(fraction):
        return ""
    return f"{fraction:.0%}" + (f" (vs {baseline:g})" if baseline > 1 else "")


def _problems(unmeasured: pd.DataFrame, run: Path | None) -> list[str]:
    """Each case, under the cause that it shares with others."""
    rows = unmeasured.fillna({"message": "no cause is on record: still queued, or killed unseen"})
    causes = [own for _, own in rows.groupby(["status", "message"], sort=False)]
    lines, hidden = ["Without a throughput:"] if causes else [], 0
    for number, alike in enumerate(causes):
        cases = [own for _, own in alike.groupby(["target", "case"], sort=False)]
        shown = cases[:_CASES_SHOWN] if number < _CAUSES_SHOWN else []
        hidden += len(cases) - len(shown)
        if shown:
            lines.append(f"  {alike['status'].iloc[0]}: {alike['message'].iloc[0]}")
        for own in shown:
            first, nodes = own.iloc[0], hostlist.compress(own["on_node"].dropna())
            place = first["target"] + (f" ({nodes})" if nodes else "")
            repeats = ", ".join(map(str, own["repeat"].unique()))
            lines.append(f"    {first['case']} on {place}, repeat {repeats}")
            if pd.notna(first["log"]):
                lines.append(f"      log: {(run or Path(first['run'])) / first['log']}")
            elif pd.notna(first["imported_from"]):
                lines.append(f"      imported from: {first['imported_from']}")
    if hidden:
        lines.append(
            f"  and {hidden} more; tables/measurements.csv has each, with its cause and log"
        )
    return lines
