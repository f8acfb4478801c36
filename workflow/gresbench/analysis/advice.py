"""For each workload: the fastest, cheapest and most frugal target, and how many devices pay."""

import itertools
from collections import Counter
from collections.abc import Sequence

from gresbench.analysis import comparison
from gresbench.analysis.summary import SETTING, Cell, Row, grouped

WORTHWHILE_EFFICIENCY = 0.8
COLUMNS = [
    *("series", "target", "devices", "throughput", "unit", "fastest", "runner_up", "lead"),
    *("lead_ci_low", "lead_ci_high", "lead_verdict", "cost_per_million", "cost_unit", "cheapest"),
    *("joules_per_sample", "least_energy", "most_devices", "most_devices_measured"),
    *("run", "suite", "device_kind", "device_name", "environment_id", "data_fingerprint", "tool"),
]


def advise(cells: Sequence[Cell], curves: Sequence[list[Row]], margin: float) -> list[Row]:
    """A row for each workload and target, fastest first, at the size that most targets have.

    Nothing is called the best of one: a title needs a rival whose figure is known.
    """
    worthwhile = {tuple(curve[0][key] for key in (*SETTING, "series")): curve for curve in curves}
    rows = []
    for workload in grouped(cells, lambda cell: cell.key("series", "data_fingerprint")):
        sizes = Counter(cell.key("devices", "nodes") for cell in workload)
        size = min(sizes, key=lambda own: (-sizes[own], own))
        field = [cell for cell in workload if cell.key("devices", "nodes") == size]
        field.sort(key=lambda cell: -cell.row["throughput"])
        own = [
            cell.row | _most_devices(worthwhile.get(cell.key(*SETTING, "series"))) for cell in field
        ]
        if len(field) > 1:
            lead = comparison.over(field[0], field[1], margin)
            own[0] |= {"fastest": True, "runner_up": field[1].row["target"], "lead": lead["ratio"]}
            own[0] |= {f"lead_{key}": lead[key] for key in ("ci_low", "ci_high", "verdict")}
        for same_unit in grouped(own, lambda row: row["cost_unit"]):  # sites' units do not convert
            _mark_lowest(same_unit, "cost_per_million", "cheapest", margin)
        _mark_lowest(own, "joules_per_sample", "least_energy", margin)
        rows += [dict.fromkeys(COLUMNS) | row for row in own]
    return rows


def _mark_lowest(rows: list[Row], column: str, title: str, margin: float) -> None:
    """All that are within the margin of the lowest share the title."""
    known = [row for row in rows if row[column] is not None and row[column] >= 0]  # NaN is not
    if len(known) > 1:
        lowest = min(row[column] for row in known)
        for row in known:
            row[title] = row[column] <= lowest * (1 + margin) or None


def _most_devices(curve: list[Row] | None) -> Row:
    """The last count before efficiency first falls short."""
    if curve is None or curve[0]["scaling"] == "independent":
        return {}
    good = itertools.takewhile(lambda row: row["efficiency"] >= WORTHWHILE_EFFICIENCY, curve)
    return {
        "most_devices": max(row["devices"] for row in good),
        "most_devices_measured": curve[-1]["devices"],
    }
