"""Ratios between RNN kernels: fused over unfused, and CPU over GPU."""

import itertools
from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import pandas as pd

from gresbench.analysis import stats
from gresbench.analysis.summary import SETTING, Cell

DESCRIPTION = [
    *("model", "mode", "precision", "data", "batch_size", "sequence_length", "input_size"),
    *("hidden_size", "layers", "bidirectional", "dropout"),
]
COLUMNS = [
    *(*DESCRIPTION, "comparison", "target", "kernel", "reference", "reference_kernel"),
    *("ratio", "ci_low", "ci_high", "throughput", "reference_throughput", "unit"),
    *("run", "series", "device_kind", "device_name", "environment_id", "reference_environment_id"),
    "data_fingerprint",
    "tool",
]


def twin(series: str) -> str:
    """What the fused and the unfused form of a case share: the name of the fused one."""
    return series.replace("fused=false,", "")  # `shape` always follows


def ratios(cells: Iterable[Cell]) -> pd.DataFrame:
    """Ratios of throughput, so above 1 the first named is the faster."""
    alike = defaultdict(list)
    for cell in cells:
        own = cell.row | {"rates": cell.sample}
        alike[twin(cell.row["series"]), own["data_fingerprint"]].append(own)
    rows = [
        _compared(row, reference) | {"comparison": comparison, "series": series}
        for (series, _), own in alike.items()
        for row, reference in itertools.permutations(own, 2)
        if (comparison := _comparison(row, reference))
    ]
    return pd.DataFrame(rows, columns=COLUMNS)


def _comparison(row: dict[Any, Any], reference: dict[Any, Any]) -> str | None:
    if all(row[key] == reference[key] for key in SETTING):
        return "fused_over_unfused" if row["fused"] else None
    is_cpu_over_gpu = (row["device_kind"], reference["device_kind"]) == ("cpu", "gpu")
    # A fused CPU meets both of the GPU's kernels, and an unfused one only its like.
    return "cpu_over_gpu" if is_cpu_over_gpu and (row["fused"] or not reference["fused"]) else None


def _compared(row: dict[Any, Any], reference: dict[Any, Any]) -> dict[Any, Any]:
    ratio = stats.ratio(row["rates"], reference["rates"])
    return row | {
        "reference": reference["target"],
        "reference_kernel": reference["kernel"],
        "reference_environment_id": reference["environment_id"],
        "ratio": ratio.value,
        "ci_low": ratio.low,
        "ci_high": ratio.high,
        "reference_throughput": reference["throughput"],
    }
