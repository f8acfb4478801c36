"""What only some suites' records hold, as columns and as tables of their own."""

import statistics
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from gresbench.analysis.summary import PERCENTILES
from gresbench.core.case import Case
from gresbench.core.record import Record
from gresbench.suites.aibenchmark import catalog as aibenchmark
from gresbench.suites.aibenchmark.catalog import SUITE as AI_BENCHMARK
from gresbench.suites.rnn.catalog import Shape
from gresbench.suites.rnn.options import RnnOptions

COLUMNS = [
    *PERCENTILES,
    *("strategy", "wall_seconds", "epoch_seconds", "epoch_examples", "test_accuracy"),
    *("sequence_length", "input_size", "hidden_size", "layers", "bidirectional", "dropout"),
    *("fused", "kernel", "test"),
]
WHOLE_NUMBERS = ("epoch_examples", "sequence_length", "input_size", "hidden_size", "layers")

_PLACE = ["run", "target", "environment_id", "device_kind", "device_name", "host", "repeat"]
_CURVES = ("training_perplexity", "held_out_perplexity")
_PERPLEXITY_COLUMNS = [
    *(*_PLACE, "case", "series", "model", "data", "data_fingerprint", "fused", "kernel"),
    *("epoch", *_CURVES, "on_node", "on_device"),
]
_TEST_COLUMNS = [
    *(*_PLACE, "case", "precision", "devices", "device", "test", "model", "mode", "batch_size"),
    *(
        "iterations",
        "mean_ms",
        "std_ms",
        "reference_ms",
        "speed",
        "altered",
        "on_node",
        "on_device",
        "tool",
    ),
]


def requested(case: Case) -> dict[str, Any]:
    if case.suite != "rnn":
        return {"test": case.options.get("test")}
    shape = Shape.of(case)
    sizes = {"sequence_length": shape.steps, "input_size": shape.input, "hidden_size": shape.hidden}
    keys = ("layers", "bidirectional", "dropout", "fused")
    return sizes | {key: getattr(RnnOptions.of(case), key) for key in keys}


def measured(case: Case, result: dict[str, Any]) -> dict[str, Any]:
    seconds = result["step_seconds"]
    if case.suite == "keras":  # whose timed steps are epochs
        return {
            "wall_seconds": result["wall_seconds"],
            "epoch_seconds": statistics.fmean(seconds),
            "epoch_examples": result["samples"] // len(seconds),
            "test_accuracy": result["test_accuracy"],
        }
    if case.mode != "inference":
        return {}
    return {"latency_ms": 1000 * statistics.median(seconds)} | {
        column: 1000 * np.percentile(seconds, percent)
        for column, percent in PERCENTILES.items()
        if percent == 50 or len(seconds) * (100 - percent) >= 100  # or no step lies beyond it
    }


def _place(record: Record) -> dict[str, Any]:
    assert record.environment is not None
    own = {
        key: getattr(record, key)
        for key in ("run", "environment_id", "host", "repeat", "on_node", "on_device")
    }
    seen = {key: record.environment[key] for key in ("device_kind", "device_name")}
    asked = {key: getattr(record.case, key) for key in ("model", "mode", "precision", "data")}
    return own | seen | asked | {"target": record.target.name, "case": record.case.name}


def perplexities(records: Iterable[Record]) -> pd.DataFrame:
    """convergence.csv: a row for each epoch of each language model's repeat."""
    rows = []
    for record in records:
        if not (record.observed and record.result and "held_out_perplexity" in record.result):
            continue
        shared = _place(record) | {
            "series": record.case.series,
            "data_fingerprint": record.dataset and record.dataset["fingerprint"],
            "fused": RnnOptions.of(record.case).fused,
            "kernel": record.observed["kernel"],
        }
        curves = {key: record.result[key] for key in _CURVES}
        for epoch, values in enumerate(zip(*curves.values(), strict=True), start=1):
            rows.append(shared | dict(zip(curves, values, strict=True)) | {"epoch": epoch})
    return pd.DataFrame(rows, columns=_PERPLEXITY_COLUMNS)


def ai_benchmark_tests(
    records: Iterable[Record], imported: Iterable[dict[str, Any]] = ()
) -> pd.DataFrame:
    """ai_benchmark.csv: a row for each device of each test's repeat."""
    rows = []
    for record in records:
        if record.case.suite != AI_BENCHMARK or not record.result:
            continue
        case, test = record.case, aibenchmark.test_of(record.case)
        for device, seconds in enumerate(record.result["device_step_seconds"]):
            mean_ms = 1000 * statistics.fmean(seconds)
            own = {
                "tool": "gresbench",
                "devices": case.devices,
                "device": device + (record.on_device or 0),
                "test": test.id,
                "batch_size": case.batch_size,
                "iterations": len(seconds),
                "mean_ms": mean_ms,
                "std_ms": 1000 * statistics.pstdev(seconds),
                "reference_ms": test.reference_ms,
                "speed": aibenchmark.speed(test, mean_ms, case.batch_size),
                "altered": ", ".join(aibenchmark.alterations(case)),
            }
            rows.append(_place(record) | own)
    return pd.DataFrame([*rows, *imported], columns=_TEST_COLUMNS)
