"""Pools repeats into a throughput, and device counts into a scaling curve."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from gresbench.analysis import stats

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
AVERAGED = ["latency_ms", *PERCENTILES, "wall_seconds", "epoch_seconds", "test_accuracy"]
SUMMARY_COLUMNS = [
    *_DESCRIPTION,
    *("throughput", "ci_low", "ci_high", "unit", "repeats", "hosts", "latency_ms"),
    *_DETAIL,
    *PERCENTILES,
]
SCALING_COLUMNS = [
    *_DESCRIPTION,
    *("throughput", "unit", "repeats", "baseline_devices"),
    *("speedup", "speedup_ci_low", "speedup_ci_high"),
    *("efficiency", "efficiency_ci_low", "efficiency_ci_high"),
    *_DETAIL,
]


def groups(measurements: pd.DataFrame, key: str) -> Iterator[pd.DataFrame]:
    """The measured rows that may be pooled or compared, split by one more column."""
    ok = measurements[measurements["status"] == "ok"]
    return (group for _, group in ok.groupby([*SETTING, key], dropna=False, sort=False))


def job_rates(repeats: pd.DataFrame) -> list[float]:
    """One for each job. With `each_device` a job has several rows, which are not independent."""
    if repeats["on_device"].isna().all():
        return list(repeats["throughput"])
    jobs = repeats.groupby(["repeat", "on_node"], dropna=False, sort=False)["throughput"]
    return [stats.rate(list(rates)).value for _, rates in jobs]


def _pooled(repeats: pd.DataFrame) -> dict[Any, Any]:
    rates = job_rates(repeats)
    estimate = stats.rate(rates)
    hosts = list(dict.fromkeys(name for names in repeats["host_list"] for name in names.split(",")))
    notes = list(dict.fromkeys(n for own in repeats["notes"].dropna() for n in own.split("; ")))
    if len(hosts) > 1 and len(hosts) == repeats["nodes"].iloc[0]:
        notes.append(f"describes the nodes {', '.join(hosts)} only")
    elif len(hosts) == 1:
        notes.append(f"describes the node {hosts[0]} only")
    return repeats.iloc[0].to_dict() | {
        "throughput": estimate.value,
        "ci_low": estimate.low,
        "ci_high": estimate.high,
        "repeats": len(rates),
        "hosts": len(hosts),
        **repeats[AVERAGED].mean(skipna=False).to_dict(),
        "notes": "; ".join(notes),
    }


def summarise(measurements: pd.DataFrame, columns: list[str] = SUMMARY_COLUMNS) -> pd.DataFrame:
    return pd.DataFrame(map(_pooled, groups(measurements, "case_id")), columns=columns)


def scaling(measurements: pd.DataFrame) -> pd.DataFrame:
    """Each curve against its fewest devices. A lone device count is no curve."""
    rows = []
    for curve in groups(measurements, "series"):
        points = [repeats for _, repeats in curve.groupby(["devices", "nodes"])]
        if len(points) > 1:
            rows += [_scaled(repeats, points[0]) for repeats in points]
    return pd.DataFrame(rows, columns=SCALING_COLUMNS)


def _scaled(repeats: pd.DataFrame, baseline: pd.DataFrame) -> dict[Any, Any]:
    row = _pooled(repeats)
    row["baseline_devices"] = baseline["devices"].iloc[0]
    if repeats is baseline:
        speedup = stats.Estimate(1.0)  # by definition, so with no interval
    else:
        speedup = stats.ratio(job_rates(repeats), job_rates(baseline))
    ideal = row["devices"] / row["baseline_devices"]
    for suffix, value in zip(("", "_ci_low", "_ci_high"), speedup, strict=True):
        row[f"speedup{suffix}"], row[f"efficiency{suffix}"] = value, value / ideal
    return row
