"""Pools repeats into a throughput, and device counts into a scaling curve."""

import math
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass
from operator import itemgetter
from typing import Any, TypeVar

import pandas as pd

from gresbench.analysis import stats
from gresbench.suites.hardware.catalog import SUITE as HARDWARE

T = TypeVar("T")
# Measurements are pooled or compared only where all of these agree.
SETTING = ["target", "environment_id", "data_fingerprint"]

_DESCRIPTION = [
    *("run", "target", "case", "case_id", "environment_id", "suite", "model", "mode", "framework"),
    *("precision", "data", "batch_size", "global_batch_size", "devices", "nodes"),
    *("device_kind", "device_name"),
]
_DETAIL = [
    *("tool", "series", "scaling", "data_kind", "data_fingerprint", "data_images"),
    *("preset", "notes"),
]
PERCENTILES = {"latency_p50_ms": 50, "latency_p95_ms": 95, "latency_p99_ms": 99}
# Besides throughput, these differ between repeats. Each is empty unless every repeat has it.
AVERAGED = [
    "latency_ms",
    *PERCENTILES,
    "wall_seconds",
    "epoch_seconds",
    "test_accuracy",
    "joules_per_sample",
    "measuring_share",
]
SUMMARY_COLUMNS = [
    *_DESCRIPTION,
    *("throughput", "ci_low", "ci_high", "unit", "repeats", "hosts", "latency_ms"),
    *_DETAIL,
    *PERCENTILES,
    *("cost_per_million", "cost_unit", "joules_per_sample"),
    *("gflops_per_device", "ceiling_gflops", "share_of_ceiling", "measuring_share"),
]
SCALING_COLUMNS = [
    *_DESCRIPTION,
    *("throughput", "unit", "repeats", "baseline_devices"),
    *("speedup", "speedup_ci_low", "speedup_ci_high"),
    *("efficiency", "efficiency_ci_low", "efficiency_ci_high"),
    *_DETAIL,
]


Row = dict[Any, Any]  # in which what is not known is None


@dataclass(frozen=True)
class Cell:
    """The repeats of one case that may be pooled."""

    row: Row  # as summary.csv has it, with every other column of its first repeat
    sample: stats.Sample
    repeats: list[Row]

    def key(self, *columns: str) -> tuple[Any, ...]:
        return tuple(self.row[column] for column in columns)

    @property
    def setting(self) -> tuple[Any, ...]:
        return self.key(*SETTING)


def rows_of(table: pd.DataFrame) -> list[Row]:
    """Plain rows, which are a hundred times quicker to group in threes than a data frame."""
    values = table.astype(object).where(table.notna(), None).to_numpy().tolist()
    columns = list(table.columns)
    return [dict(zip(columns, row, strict=True)) for row in values]


def grouped(items: Iterable[T], key: Callable[[T], Hashable]) -> list[list[T]]:
    """In the order in which they first come."""
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return list(groups.values())


def cells(measurements: pd.DataFrame) -> list[Cell]:
    ok = rows_of(measurements[measurements["status"] == "ok"])
    return list(map(_pooled, grouped(ok, itemgetter(*SETTING, "case_id"))))


def _pooled(repeats: list[Row]) -> Cell:
    # With `each_device` a job has several rows, which are not independent.
    jobs = grouped(repeats, itemgetter("repeat", "on_node"))
    rates = [stats.harmonic_mean([row["throughput"] for row in job]) for job in jobs]
    sample = stats.Sample.of(rates, [job[0]["host_list"] for job in jobs])
    first, estimate = repeats[0], stats.rate(sample)
    hosts, notes = _parts(repeats, "host_list", ","), _parts(repeats, "notes", "; ")
    if len(hosts) == first["nodes"] and all(row["host_list"] for row in repeats):
        notes.append(f"describes the node{'s' * (len(hosts) > 1)} {', '.join(hosts)} only")
    batches = sorted(repeats, key=lambda row: row["batch_size"]) if first["largest_batch"] else []
    if batches and (least := batches[0])["batch_size"] != batches[-1]["batch_size"]:
        notes.append(f"the largest batch was {least['batch_size']} to {batches[-1]['batch_size']}")
        first = first | {key: least[key] for key in ("batch_size", "global_batch_size")}
    pooled = {
        "throughput": estimate.value,
        "ci_low": estimate.low,
        "ci_high": estimate.high,
        "repeats": len(rates),
        "hosts": len(hosts) or None,
        **{column: _mean([row[column] for row in repeats]) for column in AVERAGED},
        "notes": "; ".join(notes),
    }
    if (price := first["cost_per_device_hour"]) is not None and first["suite"] != HARDWARE:
        pooled["cost_per_million"] = 1e6 * price * first["devices"] / (3600 * estimate.value)
    return Cell(first | {"cost_per_million": None} | pooled, sample, repeats)


def _parts(rows: list[Row], column: str, separator: str) -> list[str]:
    texts = (row[column] for row in rows if row[column])
    return list(dict.fromkeys(part for text in texts for part in text.split(separator)))


def _mean(values: list[Any]) -> float:
    return math.nan if None in values else sum(values) / len(values)


def of_models(pooled: Iterable[Cell]) -> list[Cell]:
    """Without the ceilings, which are no workload to choose a target for."""
    return [cell for cell in pooled if cell.row["suite"] != HARDWARE]


def summarise(pooled: Iterable[Cell], columns: list[str] = SUMMARY_COLUMNS) -> pd.DataFrame:
    return pd.DataFrame([cell.row for cell in pooled], columns=columns)


def curves(pooled: Iterable[Cell]) -> list[list[Row]]:
    """Each against its fewest devices. A lone device count is no curve."""
    found = []
    for points in grouped(pooled, lambda cell: cell.key(*SETTING, "series")):
        if len(points) > 1:
            points.sort(key=lambda cell: cell.key("devices", "nodes"))
            found.append([_scaled(point, points[0]) for point in points])
    return found


def scaling(every_curve: Iterable[list[Row]]) -> pd.DataFrame:
    return pd.DataFrame([row for curve in every_curve for row in curve], columns=SCALING_COLUMNS)


def _scaled(point: Cell, baseline: Cell) -> Row:
    row = point.row | {"baseline_devices": baseline.row["devices"]}
    is_baseline = point is baseline  # whose speedup is 1 by definition, so with no interval
    speedup = stats.Estimate(1.0) if is_baseline else stats.ratio(point.sample, baseline.sample)
    ideal = row["devices"] / row["baseline_devices"]
    for suffix, value in zip(("", "_ci_low", "_ci_high"), speedup, strict=True):
        row[f"speedup{suffix}"], row[f"efficiency{suffix}"] = value, value / ideal
    return row
