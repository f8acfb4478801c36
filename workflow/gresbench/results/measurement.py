"""A measurement: one repeat of one case on one target, whether measured, failed or imported."""

import statistics
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

import numpy as np

from gresbench.core.case import SYNTHETIC, Case
from gresbench.core.jobs import log_of
from gresbench.core.metric import THROUGHPUT, Metric
from gresbench.core.record import Record, Result
from gresbench.results.endings import DISK_FULL

T = TypeVar("T")
TOOL = "gresbench"
WRONG_RESULTS = "wrong_results"  # the metric that counts them
PERCENTILES = {"latency_p50_ms": 50, "latency_p95_ms": 95, "latency_p99_ms": 99}
_FEWEST_STEPS_FOR_DRIFT = 15


@dataclass(frozen=True, kw_only=True)
class Measurement:
    """Most fields are columns of measurements.csv, which docs/results.md explains."""

    run: str
    target: str
    case: Case
    repeat: int
    on_node: str | None = None
    on_device: int | None = None
    on_pair: str | None = None
    status: str
    attempts: int = 1
    metrics: Mapping[str, Metric] = field(default_factory=dict)  # if it is ok; the headline first
    notes: Sequence[str] = ()
    message: str | None = None
    log: str | None = None
    preset: str | None = None
    started: str | None = None
    # Where it comes from
    tool: str = TOOL
    method: int | None = None
    record: Record | None = None
    imported_from: str | None = None
    import_id: str | None = None
    # Where it ran
    environment_id: str | None = None
    framework: str | None = None
    device_kind: str | None = None
    device_name: str | None = None
    driver: str | None = None
    host: str | None = None
    host_list: str | None = None
    gpu_uuids: str | None = None
    slurm_job_id: str | None = None
    queue_wait_seconds: float | None = None
    shared_node: bool | None = None
    partition: str | None = None
    switches: str | None = None
    cost_per_device_hour: float | None = None
    cost_unit: str | None = None
    # What ran
    data_kind: str | None = None
    data_fingerprint: str | None = None
    data_images: int | None = None
    computed_precision: str | None = None
    strategy: str | None = None
    kernel: str | None = None
    exchange: str | None = None
    gradient_bytes: int | None = None  # that one replica sends in a step
    transport: str | None = None
    parameters: int | None = None
    cpus: int | None = None
    decoders: int | None = None  # processes for each device, where the framework has such
    flops_per_sample: float | None = None
    # How it went
    steps: int | None = None
    compile_seconds: float | None = None
    warmup_seconds: float | None = None
    elapsed_seconds: float | None = None
    job_seconds: float | None = None
    measuring_share: float | None = None
    loss: float | None = None
    steady: bool | None = None
    drift: float | None = None
    input_wait_share: float | None = None
    input_bound: bool | None = None
    utilisation: float | None = None
    peak_memory_bytes: int | None = None
    energy_joules: float | None = None
    throttle_reasons: Sequence[str] | None = None
    # More columns, which only its suite or its log knows.
    details: Mapping[str, Any] = field(default_factory=dict)

    @property
    def ok(self) -> bool:
        return self.status == "ok"

    @property
    def imported(self) -> bool:
        return self.tool != TOOL

    @property
    def has_wrong_results(self) -> bool:
        """Whether it computed wrong values. That is a fault, whatever its status."""
        count = self.metrics.get(WRONG_RESULTS)
        return bool(self.details.get("has_wrong_results") or (count and count.value > 0))

    @property
    def found_disk_full(self) -> bool:
        """The disk of the run's folder, which all nodes share. So it is no fault of this one."""
        return DISK_FULL in (self.message or "")

    @property
    def time_order(self) -> tuple[str, str, int]:
        """Sorts the oldest first. A repeat that failed may be measured again after later ones."""
        return self.started or "", self.record.attempt if self.record else "", self.repeat

    @property
    def headline(self) -> Metric:
        return next(iter(self.metrics.values()))

    @property
    def speed(self) -> float | None:
        """The headline, turned so that higher is better. None if it cannot enter a ratio."""
        if not self.metrics or self.headline.value <= 0:
            return None
        return self.headline.value ** (1 if self.headline.better == "higher" else -1)

    @property
    def hosts(self) -> tuple[str, ...]:
        """Their short names, sorted. Empty if they are not known."""
        names = (self.on_pair or self.host_list or self.host or "").split(",")
        return tuple(sorted(name.partition(".")[0] for name in names if name))


def of_record(record: Record, **more: Any) -> Measurement:
    """`more` holds the fields that only the rest of the run can tell."""
    known: dict[str, Any] = {
        **record.key._asdict(),
        "log": log_of(record.plan, record.target.name, record.job),
        "host_list": ",".join(record.nodes) if record.case.nodes > 1 else record.host,
        "partition": record.partition,
        "switches": ",".join(record.switches) or None,
        "data_kind": SYNTHETIC if record.case.data == SYNTHETIC else None,
        **_same(vars(record), "run", "status", "message", "preset", "started", "method", "host"),
        **_same(vars(record), "environment_id", "slurm_job_id", "job_seconds", "measuring_share"),
        **_same(record.environment, "framework", "device_kind", "device_name", "driver"),
        **_same(record.observed, "strategy", "kernel", "parameters", "cpus", "exchange"),
        **_same(record.observed, "transport", "gradient_bytes", computed_precision="precision"),
        **_same(record.observed, "decoders"),
        **_same(record.allocation, "queue_wait_seconds", shared_node="shared"),
        **_same(record.dataset, data_kind="kind", data_fingerprint="fingerprint"),
        **_same(record.dataset, data_images="images"),
        "gpu_uuids": _of_all(record.gpus, "uuid", ",".join),
        "utilisation": _of_all(record.telemetry, "utilisation", statistics.fmean),
        "peak_memory_bytes": _of_all(record.telemetry, "peak_memory_bytes", max),
        "energy_joules": _of_all(record.telemetry, "energy_joules", sum),
        "throttle_reasons": _of_all(record.telemetry, "throttle_reasons", _union),
    }
    del known["case_id"]
    if result := record.result:
        metrics = _metrics(record, result, known["energy_joules"])
        known |= {
            **_same(result, "compile_seconds", "elapsed_seconds", "flops_per_sample", "steady"),
            **_same(result, "input_wait_share", "input_bound"),
            "metrics": {metric.name: metric for metric in metrics},
            "steps": result.get("steps", len(result["step_seconds"])),
            "warmup_seconds": sum(result["warmup_seconds"]),
            "loss": result["last_loss"],
            "drift": _drift(result["step_seconds"]),
        }
    return Measurement(case=record.case, record=record, **known | more)


def _same(part: Mapping[str, Any] | None, *keys: str, **renamed: str) -> dict[str, Any]:
    names = {key: key for key in keys} | renamed
    return {name: part.get(key) for name, key in names.items()} if part else {}


def _of_all(
    gpus: Sequence[Mapping[str, Any]] | None, key: str, combine: Callable[[list[Any]], T]
) -> T | None:
    """None unless every GPU has the value."""
    values = [gpu.get(key) for gpu in gpus or ()]
    return combine(values) if values and None not in values else None


def _union(each: list[list[str]]) -> list[str]:
    return sorted({reason for reasons in each for reason in reasons})


def _metrics(record: Record, result: Result, joules: float | None) -> Iterator[Metric]:
    """The suite's metrics, and then those that follow from any record."""
    yield from record.metrics
    yield Metric(THROUGHPUT, record.throughput or 0, record.case.unit, "higher")
    if record.case.mode == "inference":
        seconds = result["step_seconds"]
        yield Metric("latency_ms", 1000 * statistics.median(seconds), "ms", "lower")
        for name, percent in PERCENTILES.items():
            if percent == 50 or len(seconds) * (100 - percent) >= 100:  # some step lies beyond it
                yield Metric(name, 1000 * float(np.percentile(seconds, percent)), "ms", "lower")
    for name, accuracy in _same(result, "top_1_accuracy", "top_5_accuracy").items():
        if accuracy is not None:
            yield Metric(name, accuracy, "fraction", "higher")
    if joules is not None and not result.get("samples_counted", True):
        yield Metric("energy_joules", joules, "J", "lower")  # of a program's whole run
    elif joules is not None and not record.case.is_ceiling:
        yield Metric("joules_per_sample", joules / result["samples"], "J", "lower")


def _drift(seconds: list[float]) -> float | None:
    """How much longer the last third's median step took than the first third's."""
    if len(seconds) < _FEWEST_STEPS_FOR_DRIFT:
        return None
    third = len(seconds) // 3
    return statistics.median(seconds[-third:]) / statistics.median(seconds[:third]) - 1
