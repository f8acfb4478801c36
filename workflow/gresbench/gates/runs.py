"""A run as the gates see it: plain rows, each with its record if it has one."""

import math
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from gresbench.analysis.stats import DEFAULT_MARGIN
from gresbench.analysis.summary import rows_of
from gresbench.core.errors import InputError
from gresbench.core.jobs import Key
from gresbench.report.measurements import read_measurements
from gresbench.results import plan

UNFINISHED = frozenset({"missing", "incomplete"})  # these say nothing about the hardware

Row = dict[Any, Any]  # of measurements.csv, with None for what is unknown, and its `record`


@dataclass(frozen=True)
class Run:
    table: pd.DataFrame
    rows: list[Row]  # in the table's order
    margin: float


def read(folder: Path) -> Run:
    table, measured = read_measurements(folder)
    by_key = {record.key: record for record in measured}
    rows = rows_of(table)
    for row in rows:
        key = Key(*(row[field] for field in Key._fields))
        row["record"] = None if is_imported(row) else by_key.get(key)
        if row["status"] == "ok" and not 0 < (row["throughput"] or 0) < math.inf:
            raise InputError(
                f"{folder}: {row['case']} on {row['target']} is ok without a throughput above 0; "
                "move its record away"
            )
    latest = plan.latest(folder)
    return Run(table, rows, (latest.config.get("margin") if latest else None) or DEFAULT_MARGIN)


def read_both(baseline: Path, run: Path) -> tuple[Run, Run]:
    both = read(baseline), read(run)
    if baseline.samefile(run):
        raise InputError(f"{run} cannot be its own baseline; measure again under a new `name`")
    return both


def is_imported(row: Row) -> bool:
    return bool(row["tool"] != "gresbench")


def ok(rows: Iterable[Row]) -> list[Row]:
    return [row for row in rows if row["status"] == "ok"]


def grouped(rows: Iterable[Row], *columns: str) -> dict[tuple[Any, ...], list[Row]]:
    groups = defaultdict(list)
    for row in rows:
        groups[tuple(row[column] for column in columns)].append(row)
    return dict(groups)


def are_copies(rows: list[Row], others: list[Row]) -> list[bool]:
    """For each row, whether `others` hold that very measurement, as a copied folder does."""
    theirs = set(_identities(others))
    return [
        row["status"] == "ok" and own in theirs
        for row, own in zip(rows, _identities(rows), strict=True)
    ]


def _identities(rows: list[Row]) -> list[tuple[Any, ...]]:
    def source(row: Row) -> str:
        return str(row["record"].attempt if row["record"] else row["import_id"])

    return [(row["case_id"], row["throughput"], source(row)) for row in rows]


def statuses(rows: list[Row]) -> str:
    """Such as "oom in 2 of 3 measurements", for those that are not ok."""
    counts = grouped((row for row in rows if row["status"] != "ok"), "status")
    said = ", ".join(f"{status} in {len(own)}" for (status,), own in counts.items())
    return f"{said} of {len(rows)} measurements"


def caveats(rows: list[Row]) -> list[str]:
    said = {
        "Some logs state no precision, so unlike runs may be compared; see --precision.": any(
            row["precision"] is None and row["suite"] == "cnn" for row in ok(rows)
        ),
        "Smoke test (preset quick): too small and short to judge hardware.": any(
            row["preset"] == "quick" for row in rows
        ),
        "Other jobs ran on the same node as some measurements; `exclusive: true` prevents it.": any(
            row["shared_node"] for row in rows
        ),
        "Some measurements are ok only after an attempt that failed; see `attempts`.": any(
            (row["attempts"] or 0) > 1 for row in ok(rows)
        ),
    }
    return [text for text, holds in said.items() if holds]
