"""Ratios between targets, and between cases of one target that differ in one setting."""

from collections.abc import Iterator, Sequence

import pandas as pd

from gresbench.analysis import stats
from gresbench.analysis.summary import Cell, Row, grouped
from gresbench.suites.hardware.catalog import SUITE as HARDWARE

_CASE = ["run", "target", "case", "case_id", "suite", "model", "mode", "precision", "data"]
_RATIO = ["ratio", "ci_low", "ci_high", "verdict", "throughput", "reference_throughput", "unit"]
_REST = [
    "devices",
    "nodes",
    "repeats",
    "device_kind",
    "device_name",
    "environment_id",
    "series",
    "tool",
]
COLUMNS = [
    *_CASE,
    "reference",
    *_RATIO,
    *_REST,
    "data_fingerprint",
    "reference_environment_id",
    "throughput_ci_low",
    "throughput_ci_high",
    "batch_size",
]
PRECISION_COLUMNS = [
    *_CASE,
    "reference_precision",
    *_RATIO,
    *_REST,
    "data_fingerprint",
    "batch_size",
    "reference_batch_size",
]
OVERALL_COLUMNS = [
    *("suite", "target", "reference", "geometric_mean", "lowest", "highest", "workloads"),
    *("faster", "equivalent", "slower", "inconclusive", "environment_id"),
]
WIDER = {"fp16": ("tf32", "fp32"), "bf16": ("tf32", "fp32"), "tf32": ("fp32",)}
_PRECISION, _DATA = 3, 4  # their places in a case's name


def over(cell: Cell, reference: Cell, margin: float) -> Row:
    estimate = stats.ratio(cell.sample, reference.sample)
    return cell.row | {
        **dict(zip(("ratio", "ci_low", "ci_high"), estimate, strict=True)),
        "verdict": stats.verdict(estimate, margin),
        "reference_throughput": reference.row["throughput"],
        "reference_environment_id": reference.row["environment_id"],
        "reference_batch_size": reference.row["batch_size"],
        "fewest_repeats": min(cell.row["repeats"], reference.row["repeats"]),
    }


def reference_among(cells: Sequence[Cell], reference: str | None) -> Cell | None:
    """If the reference was measured in two environments, the better known one stands for it."""
    own = [cell for cell in cells if cell.row["target"] == reference]
    return max(own, key=lambda cell: cell.row["repeats"], default=None)


def between_targets(cells: Sequence[Cell], reference: str | None, margin: float) -> list[Row]:
    """A row for every cell. It has no ratio if the reference lacks the case, or had other data."""
    rows = []
    for alike in grouped(cells, lambda cell: cell.key("case_id", "data_fingerprint")):
        base = reference_among(alike, reference)
        for cell in alike:
            row = cell.row | dict.fromkeys(("ratio", "ci_low", "ci_high", "verdict"))
            if cell is base:
                row |= {"ratio": 1.0, "reference_throughput": cell.row["throughput"]}
            elif base:
                row = over(cell, base, margin)
            row |= {f"throughput_{end}": cell.row[end] for end in ("ci_low", "ci_high")}
            rows.append(row | {"reference": reference, "is_reference": cell is base})
    return rows


def overall(compared: Sequence[Row]) -> pd.DataFrame:
    """For each suite, geometric means over the workloads that all its compared targets share.

    A workload counts once, at the fewest devices that all have, so that every mean is of one set.
    """
    rows = []
    with_ratio = (row for row in compared if row["ratio"] is not None and not row["is_reference"])
    alike = (row for row in with_ratio if row["suite"] != HARDWARE and not row["largest_batch"])
    for suite in grouped(alike, lambda row: row["suite"]):
        targets = grouped(suite, lambda row: row["target"])
        shared = set.intersection(*({row["case_id"] for row in own} for own in targets))
        by_size = sorted(
            (row for row in suite if row["case_id"] in shared), key=lambda r: r["devices"]
        )
        chosen = {own[0]["case_id"] for own in grouped(by_size, lambda row: row["series"])}
        for own in targets:
            counted = [row for row in own if row["case_id"] in chosen]
            # A target that ran a case in two environments has no one figure for it.
            parts = [counted] if len(counted) == len(chosen) else grouped(counted, _environment)
            rows += [_mean_of(part) for part in parts if chosen and len(part) == len(chosen)]
    return pd.DataFrame(rows, columns=OVERALL_COLUMNS)


def _environment(row: Row) -> str:
    return str(row["environment_id"])


def _mean_of(rows: list[Row]) -> Row:
    ratios, verdicts = [row["ratio"] for row in rows], [row["verdict"] for row in rows]
    return rows[0] | {
        "geometric_mean": stats.geometric_mean(ratios),
        "lowest": min(ratios),
        "highest": max(ratios),
        "workloads": len(rows),
        **{
            word: verdicts.count(word)
            for word in ("faster", "equivalent", "slower", "inconclusive")
        },
    }


def precision_gains(cells: Sequence[Cell], margin: float) -> list[Row]:
    """Mixed precision over tf32 or else fp32, and tf32 over fp32."""
    rows = []
    for twins in _differing_in(_PRECISION, cells, "data_fingerprint"):
        by_precision = {cell.row["precision"]: cell for cell in twins}
        for precision, cell in by_precision.items():
            if wider := next((p for p in WIDER.get(precision, ()) if p in by_precision), None):
                rows.append(
                    over(cell, by_precision[wider], margin) | {"reference_precision": wider}
                )
    return rows


def real_over_synthetic(cells: Sequence[Cell], margin: float) -> Iterator[Row]:
    """Of the suites that read their input as they train."""
    streaming = [cell for cell in cells if cell.row["suite"] in ("cnn", "transformer")]
    for twins in _differing_in(_DATA, streaming):
        synthetic = next((cell for cell in twins if cell.row["data_kind"] == "synthetic"), None)
        real = (cell for cell in twins if cell.row["data_kind"] in ("real", "generated"))
        yield from (over(cell, synthetic, margin) for cell in real if synthetic)


def _differing_in(part: int, cells: Sequence[Cell], *also: str) -> list[list[Cell]]:
    def rest(cell: Cell) -> tuple[object, ...]:
        parts = cell.row["case"].split("/")
        return *cell.key("target", "environment_id", *also), *parts[:part], *parts[part + 1 :]

    return grouped(cells, rest)
