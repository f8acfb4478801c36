"""The keras suite in the report: what its users know as wall time and epoch time."""

from collections.abc import Iterator, Sequence

import pandas as pd

from gresbench.analysis.summary import Summary
from gresbench.analysis.wording import three_figures
from gresbench.results.measurement import Measurement
from gresbench.suites.keras.catalog import TITLES
from gresbench.views import grid, listing, rows
from gresbench.views.grid import Grid
from gresbench.views.listing import Cells, Listing
from gresbench.views.rows import Row, frame, rows_of
from gresbench.views.sections import Sections
from gresbench.views.tables import Tables

_COLUMNS = [
    *("model", "target", "device_kind", "device_name", "devices", "global_batch_size"),
    *("wall_seconds", "epoch_seconds", "throughput", "ci_low", "ci_high", "unit", "repeats"),
    *("strategy", "precision", "data", "epoch_examples", "test_accuracy"),
    *("run", "suite", "case", "case_id", "series", "environment_id", "data_fingerprint", "tool"),
]


def _columns(measurement: Measurement) -> Row:
    result = measurement.record.result if measurement.record else None
    # This suite's timed steps are epochs.
    return {"epoch_examples": result["samples"] // len(result["step_seconds"])} if result else {}


def _tables(_: Sequence[Measurement], summaries: Sequence[Summary]) -> dict[str, pd.DataFrame]:
    return {"keras": rows.side_by_side(frame(map(rows.of_summary, summaries), _COLUMNS))}


def _page(tables: Tables) -> Iterator[Grid]:
    columns = [
        *(grid.series(tables), grid.target(tables), grid.number("Devices", "devices", grid.whole)),
        *(grid.RATE, grid.UNIT, grid.number("Wall s", "wall_seconds")),
        *(grid.number("Epoch s", "epoch_seconds"), grid.text("Strategy", "strategy")),
        grid.number("Test accuracy", "test_accuracy", "{:.1%}".format),
    ]
    yield grid.grid(rows_of(tables.of_suites["keras"]), columns, "Keras examples")


def _listed(row: Row, tables: Tables) -> Cells:
    label = tables.labels[row["case"]]
    words = ", ".join([TITLES.get(row["model"]) or row["model"], label.precision, *label.options])
    return {
        "example": f"{words} on {row['target']} ({row['device_kind']}:{row['devices']})",
        "batch": listing.figure(row["global_batch_size"], "{:g}".format),
        "wall s": listing.figure(row["wall_seconds"]),
        "epoch s": listing.figure(row["epoch_seconds"]),
        row["unit"]: three_figures(row["throughput"]),
        "strategy": row["strategy"] or "",
        "test accuracy": listing.figure(row["test_accuracy"], "{:.1%}".format),
    }


SECTIONS = Sections(
    columns=_columns,
    tables=_tables,
    page=_page,
    terminal=[Listing("Keras examples", "keras", _listed)],
    lists_rates=False,
)
