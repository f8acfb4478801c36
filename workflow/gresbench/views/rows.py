"""Typed results as rows of the CSV tables. Each table then picks its columns from these."""

import math
from collections.abc import Iterable, Sequence
from statistics import fmean
from typing import Any

import pandas as pd

from gresbench.analysis import stats
from gresbench.analysis.comparison import Ratio
from gresbench.analysis.stats import Estimate
from gresbench.analysis.summary import Summary
from gresbench.core.case import Case
from gresbench.core.metric import THROUGHPUT
from gresbench.results.measurement import PERCENTILES, Measurement

Row = dict[Any, Any]  # by column, with None for what is not known

# The metrics that have a column in the wide tables. Every metric has rows in metrics.csv.
METRIC_COLUMNS = {
    *(THROUGHPUT, "latency_ms", *PERCENTILES, "top_1_accuracy", "top_5_accuracy"),
    *("joules_per_sample", "wall_seconds", "epoch_seconds", "test_accuracy"),
}
_OF_THE_CASE = (
    *("suite", "model", "mode", "precision", "data", "devices", "nodes", "unit", "series"),
    *("scaling", "largest_batch"),
)


def of_measurement(measurement: Measurement) -> Row:
    reasons = measurement.throttle_reasons
    return {
        **vars(measurement),
        **_of_case(measurement, measurement.case),
        **{
            name: measurement.metrics[name].value
            for name in METRIC_COLUMNS & measurement.metrics.keys()
        },
        "notes": "; ".join(measurement.notes) or None,
        "throttle_reasons": None if reasons is None else ",".join(reasons) or "none",
        **measurement.details,
    }


def _of_case(measurement: Measurement, case: Case) -> Row:
    if measurement.imported:  # its details hold just what the log said
        return {}
    row = {key: getattr(case, key) for key in _OF_THE_CASE}
    if measurement.ok or not case.largest_batch:
        row |= {"batch_size": case.batch_size, "global_batch_size": case.global_batch_size}
    return row | {"case": case.name, "case_id": case.id}


def of_summary(summary: Summary) -> Row:
    shares = [r.measuring_share for r in summary.repeats if r.measuring_share is not None]
    derived = ("gflops_per_device", "ceiling_gflops", "share_of_ceiling", "interval_units")
    return {
        **of_measurement(summary.first),
        **_of_case(summary.first, summary.case),
        **{name: summary.figure(name) for name in METRIC_COLUMNS - {THROUGHPUT}},
        **with_interval("throughput", summary.throughput, prefix=""),
        **with_interval("cost_per_million", summary.cost or Estimate(math.nan), prefix="cost_"),
        **{column: getattr(summary, column) for column in derived},
        "measuring_share": fmean(shares) if len(shares) == len(summary.repeats) else None,
        "repeats": len(summary.jobs),
        "hosts": len(summary.hosts) or None,
        "notes": "; ".join([*summary.notes, *_on_switches(summary)]),
    }


def _on_switches(summary: Summary) -> list[str]:
    """Traffic between leaf switches may be slower than within one."""
    counts = {len(r.switches.split(",")) for r in summary.repeats if r.switches}
    if len(counts) < 2:
        return []
    return [f"its repeats spanned {min(counts)} to {max(counts)} switches, so try `one_switch`"]


def of_ratio(ratio: Ratio, margin: float) -> Row:
    reference = ratio.reference
    return {
        **of_summary(ratio.summary),
        **with_interval("ratio", ratio.estimate, prefix=""),
        "verdict": stats.verdict(ratio.estimate, margin),
        "reference": reference.target,
        "reference_throughput": reference.throughput.value,
        "reference_environment_id": reference.setting.environment_id,
        "reference_precision": reference.case.precision,
        "reference_batch_size": reference.case.batch_size,
    }


def with_interval(name: str, estimate: Estimate, prefix: str | None = None) -> Row:
    """The interval's columns start with `prefix`, or else with the name."""
    prefix = f"{name}_" if prefix is None else prefix
    values = (None if math.isnan(value) else value for value in estimate)
    return dict(zip((name, f"{prefix}ci_low", f"{prefix}ci_high"), values, strict=True))


def frame(rows: Iterable[Row], columns: Sequence[str], whole: Iterable[str] = ()) -> pd.DataFrame:
    """The columns in `whole` stay whole numbers even where some cells are empty."""
    cells = [[row.get(column) for column in columns] for row in rows]
    # These are plotted, so they must be numbers even where every cell is empty.
    real = (c for c in columns if c in METRIC_COLUMNS or c.endswith(("ci_low", "ci_high")))
    types = dict.fromkeys(real, "float64") | dict.fromkeys(whole, "Int64")
    return pd.DataFrame(cells, columns=list(columns)).astype(types)


def rows_of(table: pd.DataFrame) -> list[Row]:
    """Plain rows, which are a hundred times quicker to group in threes than a data frame."""
    values = table.astype(object).where(table.notna(), None).to_numpy().tolist()
    columns = list(table.columns)
    return [dict(zip(columns, row, strict=True)) for row in values]


def side_by_side(table: pd.DataFrame) -> pd.DataFrame:
    """Each series on every target, then the next series."""
    order = pd.factorize(table["series"])[0].argsort(kind="stable")
    return table.iloc[order].reset_index(drop=True)
