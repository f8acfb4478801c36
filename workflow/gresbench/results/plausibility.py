"""Checks what a checksum cannot: files from before there were checksums, and impossible values.

Each function raises ValueError or KeyError. A limit must never refuse what a release really wrote.
"""

import math
import statistics
from collections.abc import Iterable, Mapping
from typing import Any, TypedDict

from gresbench.core import shapes
from gresbench.core.case import Case, short_hash, size_name
from gresbench.core.metric import THROUGHPUT
from gresbench.core.record import STATUSES, Record, Result

# The clock of a window also runs between its steps. It has been seen to add 13% to the shortest.
_GAP_SHARE, _GAP_SECONDS = 0.5, 0.005
_ROUNDING = 1e-3  # a GPU gives its times in single precision
_COUNTED_BY_BATCH = ("images/s", "images/s per core", "sequences/s", "examples/s")
_SEQUENCE_LENGTHS = (64, 512, 1024)  # of all the transformers, up to format 6
_OF_EVERY_RECORD = (
    *("ended", "status", "message", "slurm_job_id", "environment", "environment_id"),
    *("observed", "dataset", "result"),
)
_OF_EVERY_RESULT = (
    *("samples", "elapsed_seconds", "step_seconds", "warmup_seconds", "steady", "skipped_steps"),
    "last_loss",
)


class _Gpu(TypedDict):
    """The facts and telemetry that the report and the gates compute with."""

    uuid: str | None
    serial: str | None
    name: str | None
    driver: str | None
    memory_bytes: float | None
    held_bytes: float | None
    peak_memory_bytes: float | None
    power_limit_watts: float | None
    energy_joules: float | None
    utilisation: float | None
    throttle_reasons: list[str] | None


class _Node(TypedDict):
    name: str
    cpu_model: str | None
    variables: dict[str, str | None] | None
    gpus: list[_Gpu]


class _Observed(TypedDict):
    precision: str | None
    data_format: str | None
    strategy: str | None
    kernel: str | None
    exchange: str | None
    transport: str | None
    parameters: int | None
    gradient_bytes: int | None
    cpus: int | None
    decoders: int | None


class _Provenance(TypedDict):
    hardware: list[_Node] | None
    telemetry: list[_Gpu] | None
    observed: _Observed | None


def check_status(status: str, figure: object, name: str) -> None:
    if status not in STATUSES:
        raise ValueError(f"{status!r} is no status")
    if (status == "ok") != (figure is not None):
        raise ValueError(f"its status is {status}, and it has {'a' if figure else 'no'} {name}")


def check_record(record: Record) -> None:
    check_status(record.status, record.result, "result")
    if record.result is not None:
        for key, value in values_of(record.result, "samples", "elapsed_seconds").items():
            if not 0 < value < math.inf:
                raise ValueError(f"its {key} is {value}")


def check_old_record(record: Record, stored: Mapping[str, Any], version: int) -> None:
    values_of(stored, *_OF_EVERY_RECORD, *(("method", "metrics") if version >= 5 else ()))
    shapes.require(record, Record)
    shapes.require(stored, _Provenance)
    check_case(record.case)
    _each_has(record.hardware, "name", "gpus")
    _each_has(record.telemetry, "throttle_reasons")
    _each_has(record.batch_search, "batch_size", "status", "on_host")
    _each_has([record.allocation] if record.allocation else (), "nodes")
    if record.result is not None:
        values_of(record.result, *_OF_EVERY_RESULT)
        _each_has([record.environment or {}], "device_kind", "device_name", "framework")
        _each_has([record.observed or {}], "precision")
        _check_time(record, record.result)
        _check_samples(record.case, record.result)
        for metric in record.metrics:
            if metric.name == THROUGHPUT and not math.isclose(metric.value, record.throughput or 0):
                raise ValueError(f"its throughput of {metric.value:g} does not fit its timings")


def check_case(case: Case) -> None:
    parts = case.name.split("/")
    if not (
        case.id == short_hash(case.name)
        and parts[1:5] == [case.model, case.mode, case.precision, case.data]
        and parts.pop(6) == size_name(case.devices, case.nodes)
        and case.series == "/".join(parts)
    ):
        raise ValueError(f"the case {case.name} does not fit its name")


def values_of(part: Mapping[str, Any], *keys: str) -> dict[str, Any]:
    return {key: part[key] for key in keys}


def _each_has(parts: Iterable[Mapping[str, Any]] | None, *keys: str) -> None:
    for part in parts or ():
        values_of(part, *keys)


def _check_time(record: Record, result: Result) -> None:
    elapsed, steps = result["elapsed_seconds"], result["step_seconds"]
    busiest = max(map(sum, result.get("device_step_seconds", [steps])))
    most = (1 + _GAP_SHARE) * sum(steps) + _GAP_SECONDS * len(steps)
    if record.job_seconds and record.measuring_share:  # from format 4, these give it exactly
        most = record.job_seconds * record.measuring_share
        if not math.isclose(elapsed, most):
            raise ValueError(f"its elapsed_seconds is {elapsed:g}, but its job measured {most:g}")
    if min(steps) < 0 or not (1 - _ROUNDING) * busiest <= elapsed <= (1 + _ROUNDING) * most:
        raise ValueError(f"its elapsed_seconds is {elapsed:g}, but its steps took {sum(steps):g}")


def _check_samples(case: Case, result: Result) -> None:
    samples, steps = result["samples"], result.get("steps", len(result["step_seconds"]))
    inputs = steps * case.global_batch_size
    if case.unit == "tokens/s":
        fits = samples / inputs in _SEQUENCE_LENGTHS
    elif case.unit == "words/s":  # its shape is batch x length x ...
        fits = samples == inputs * int(str(case.options["shape"]).split("x")[1])
    elif "steps" in result:  # an epoch's last batch may be short
        epochs = len(result["step_seconds"])
        fits = inputs - epochs * case.global_batch_size < samples <= inputs
    else:
        fits = samples == inputs or case.unit not in _COUNTED_BY_BATCH
    if not fits:
        raise ValueError(f"it has {samples:g} samples in {steps} steps of {case.global_batch_size}")


def check_imported_rate(row: Mapping[str, Any], printed: Mapping[str, Any]) -> None:
    """Against what was kept of its log. Nothing is kept of a table."""
    if row.get("timing"):
        rates = [1000 * row["batch_size"] / row["timing"]["mean_ms"]]
    elif "results" in printed and "latency_ms" in row:
        rates = [1000 * row["batch_size"] / row["latency_ms"]]
    elif "results" in printed:
        rates = [statistics.median(figures) for *_, figures in printed["results"]]
    else:
        rates = [printed.get("images_per_second", row["throughput"])]
    if not any(rate > 0 and math.isclose(row["throughput"], rate) for rate in rates):
        raise ValueError(f"its throughput of {row['throughput']:g} is not what its log gave")
