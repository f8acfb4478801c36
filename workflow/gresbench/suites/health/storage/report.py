"""The storage test in the report: each node's figures, and what training needs beside them."""

from collections.abc import Iterator, Sequence
from operator import itemgetter
from statistics import median

import pandas as pd

from gresbench.analysis.acceptance import unit_of
from gresbench.analysis.summary import Summary
from gresbench.analysis.wording import three_figures, times
from gresbench.core.case import Case
from gresbench.core.record import Record
from gresbench.results.measurement import WRONG_RESULTS, Measurement
from gresbench.results.pooling import groups
from gresbench.suites.health.options import HealthOptions
from gresbench.suites.health.storage import file_systems, labels, needs, readings, work
from gresbench.views import grid
from gresbench.views.grid import Entry, Grid, Heading
from gresbench.views.rows import Row, frame, rows_of
from gresbench.views.tables import Tables

SHOWN_METRICS = (WRONG_RESULTS,)
_WHOLE = ("devices", "streams", "data_bytes", "pass_bytes", "nodes_at_once", WRONG_RESULTS)
_COLUMNS = [
    *("run", "target", "host", "folder", "test", "repeat", "throughput", "unit", "file_system"),
    *("direct_io", "fetched_share", *_WHOLE, "case", "case_id", "environment_id"),
]
_REMARK = (
    "Each rate is one node's, past its page cache. The need is that of ResNet-50 on ImageNet, at "
    f"{needs.IMAGE_BYTES / 1000:.0f} kB an image, and decides no verdict. tables/storage.csv has "
    "each node."
)


def has_peers(_case: Case) -> bool:
    return False


def notes(record: Record) -> list[str]:
    kind = (record.observed or {}).get("file_system")
    said = []
    if kind is not None and kind not in file_systems.LOCAL:
        said.append(
            f"on {kind}, a figure depends on others' load, and may come from the servers' caches"
        )
    if dict(record.result or {}).get("cut_short"):
        said.append("the storage was too slow for all of `data_size`, so only a part was tested")
    return said


def tables(measurements: Sequence[Measurement], _: Sequence[Summary]) -> dict[str, pd.DataFrame]:
    crowds = readings.crowds(measurements)
    rows = (_row(m, m.record, crowds[id(m)]) for m in measurements if m.record)
    return {"storage": frame(rows, _COLUMNS, _WHOLE)}


def page(tables: Tables) -> Iterator[Grid]:
    if "storage" not in tables.of_suites:
        return
    summary, measured = rows_of(tables.summary), rows_of(tables.of_suites["storage"])
    alike = groups(measured, itemgetter("target", "environment_id", "case_id", "file_system"))
    columns = [
        grid.target(tables),
        grid.case(tables),
        grid.text("File system", "file_system"),
        grid.number("Median node", "median"),
        grid.number("Slowest node", "slowest"),
        grid.UNIT,
        grid.number("Nodes at once, at most", "nodes_at_once", grid.whole),
        grid.number("Wrong results", WRONG_RESULTS, grid.whole),
        (Heading("The median node and training"), lambda row: row["need"]),
    ]
    yield grid.grid((_over_nodes(rows, summary) for rows in alike), columns, "Storage", _REMARK)


def _row(measurement: Measurement, record: Record, crowd: int) -> Row:
    case, wrong = measurement.case, measurement.metrics.get(WRONG_RESULTS)
    return {
        **vars(measurement),
        **(record.observed or {}),
        **(record.result or {}),
        "host": unit_of(measurement).host,
        "folder": labels.place_of(case),
        "test": HealthOptions.of(case).test,
        "throughput": record.throughput,
        "unit": case.unit,
        "devices": case.devices,
        "nodes_at_once": crowd if readings.is_shared(measurement) else None,
        WRONG_RESULTS: wrong and wrong.value,
        "case": case.name,
        "case_id": case.id,
    }


def _over_nodes(rows: list[Row], summary: list[Row]) -> Row:
    nodes = groups(rows, lambda row: row["host"])
    rates = [median(row["throughput"] for row in repeats) for repeats in nodes]
    return rows[0] | {
        "median": median(rates),
        "slowest": min(rates) if len(rates) > 1 else None,
        "nodes_at_once": max(row["nodes_at_once"] or 0 for row in rows) or None,
        WRONG_RESULTS: sum(row[WRONG_RESULTS] or 0 for row in rows),
        "need": _beside_training(rows[0], median(rates), summary),
    }


def _beside_training(row: Row, rate: float, summary: list[Row]) -> Entry:
    if row["test"] == work.CHECKPOINT:
        size = needs.CHECKPOINT_GIGABYTES
        detail = f"{size} GB: 8 billion parameters, with Adam's state"
        return Entry(f"{three_figures(size / rate)} s for a checkpoint", detail, kind="prose")
    need = needs.of_training(summary, row["target"], row["devices"])
    per_image = needs.IMAGE_BYTES / 1e9 if row["test"] == work.READ else 1
    needed = need.images_per_second * per_image
    text = f"{times(rate / needed)} the {three_figures(needed)} {row['unit']} that it needs"
    return Entry(text, need.source, kind="prose")
