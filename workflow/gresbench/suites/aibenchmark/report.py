"""AI-Benchmark in the report: each test against the reference GPU, and the scores."""

import statistics
from collections.abc import Iterator, Sequence

import pandas as pd

from gresbench.analysis.summary import Summary
from gresbench.core.record import Record
from gresbench.results.measurement import Measurement
from gresbench.suites.aibenchmark import catalog
from gresbench.suites.aibenchmark.scores import scores, whose
from gresbench.views import grid, listing, rows
from gresbench.views.grid import Entry, Grid, Heading
from gresbench.views.listing import Cells, Listing
from gresbench.views.rows import Row, frame, rows_of
from gresbench.views.sections import Sections
from gresbench.views.tables import Tables

_TEST_COLUMNS = [
    *("run", "target", "environment_id", "device_kind", "device_name", "host", "repeat", "case"),
    *("precision", "devices", "device", "test", "model", "mode", "batch_size", "iterations"),
    *("mean_ms", "std_ms", "reference_ms", "speed", "altered", "on_node", "on_device", "tool"),
]


def _notes(record: Record) -> list[str]:
    libraries = record.environment.get("libraries", {}) if record.environment else {}
    notes = []
    if libraries.get("onednn") == "off":
        notes.append("AI-Benchmark ran without oneDNN, which the original uses on some processors")
    if record.result and record.result.get("timed_compilation"):
        notes.append("a test was too slow for a second iteration, so its compilation was timed")
    return notes


def _tables(measured: Sequence[Measurement], _: Sequence[Summary]) -> dict[str, pd.DataFrame]:
    tests = frame((row for m in measured for row in _tests(m)), _TEST_COLUMNS)
    return {"ai_benchmark": tests, "scores": scores(tests)}


def _tests(measurement: Measurement) -> Iterator[Row]:
    """A row for each device that the test ran on."""
    row, case = rows.of_measurement(measurement), measurement.case
    if timing := measurement.details.get("timing"):  # from a log
        altered = [timing["altered"], case.precision * (case.precision in ("fp16", "bf16"))]
        said = {"precision": case.precision, "altered": ", ".join(filter(None, altered))}
        yield row | timing | said | {"device": 0}
    result: Row = dict(measurement.record.result or {}) if measurement.record else {}
    for device, seconds in enumerate(result.get("device_step_seconds", ())):
        test, mean_ms = catalog.test_of(case), 1000 * statistics.fmean(seconds)
        yield row | {
            "device": device + (measurement.on_device or 0),
            "iterations": len(seconds),
            "mean_ms": mean_ms,
            "std_ms": 1000 * statistics.pstdev(seconds),
            "reference_ms": test.reference_ms,
            "speed": catalog.speed(test, mean_ms, case.batch_size),
            "altered": ", ".join(catalog.alterations(case)),
        }


def _page(tables: Tables) -> Iterator[Grid]:
    columns: list[grid.Column] = [
        grid.target(tables),
        (Heading("Device"), lambda row: Entry(whose(row))),
        grid.text("Covers", "covers", "prose"),
        grid.number("Inference", "inference_score", grid.whole),
        grid.number("Training", "training_score", grid.whole),
        grid.number("AI score", "ai_score", grid.whole, ""),
        grid.number("Partial inference", "partial_inference_score", grid.whole),
        grid.number("Partial training", "partial_training_score", grid.whole),
    ]
    yield grid.grid(rows_of(tables.of_suites["scores"]), columns, "AI-Benchmark scores")


def _listed(row: Row, _tables: Tables) -> Cells:
    def score(mode: str) -> str:
        official = listing.figure(row[f"{mode}_score"], grid.whole)
        return official or listing.figure(row[f"partial_{mode}_score"], "{:,.0f} (partial)".format)

    return {
        "device": f"{row['target']} ({row['device_kind']}), {whose(row)}: {row['covers']}",
        "inference": score("inference"),
        "training": score("training"),
        "AI score": listing.figure(row["ai_score"], grid.whole),
        **listing.interval(row),
    }


SECTIONS = Sections(
    columns=lambda measurement: {"test": measurement.case.options.get("test")},
    notes=_notes,
    tables=_tables,
    page=_page,
    terminal=[Listing("AI-Benchmark scores", "scores", _listed)],
    lists_rates=False,
    drawn_apart=lambda tables: set(tables.only(catalog.SUITE).summary["case_id"]),
)
