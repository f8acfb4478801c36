"""measurements.csv: a row for each target, case and repeat, whether or not it was measured."""

import statistics
from pathlib import Path
from typing import Any

import pandas as pd

from gresbench.analysis.summary import AVERAGED
from gresbench.core.case import SYNTHETIC, Case
from gresbench.core.errors import InputError
from gresbench.core.jobs import Job, Key, log_of
from gresbench.core.record import Record
from gresbench.report import details, provenance
from gresbench.results import endings, plan, records
from gresbench.results import imports as stored
from gresbench.results.endings import Ending
from gresbench.results.plan import Plan
from gresbench.suites.aibenchmark.catalog import SUITE as AI_BENCHMARK
from gresbench.suites.cnn.catalog import IMAGENET_TRAINING_IMAGES
from gresbench.suites.hardware import catalog as hardware
from gresbench.suites.hardware.catalog import SUITE as HARDWARE

COLUMNS = [
    *("run", "target", "case", "case_id", "environment_id", "suite", "model", "mode", "framework"),
    *("precision", "data", "batch_size", "global_batch_size", "devices", "nodes", "device_kind"),
    *("device_name", "host", "repeat", "attempts", "status", "throughput", "unit", "latency_ms"),
    *("tool", "imported_from"),
    *("series", "scaling", "computed_precision", "data_kind", "data_fingerprint", "data_images"),
    *("steps", "compile_seconds", "warmup_seconds", "elapsed_seconds", "loss"),
    *("top_1_accuracy", "top_5_accuracy", "preset", "started", "notes", "message", "log"),
    *details.COLUMNS,
    *("on_node", "on_device"),
    *provenance.COLUMNS,
    *("steady", "drift", "joules_per_sample", "cost_per_device_hour", "cost_unit", "import_id"),
    *("flops_per_sample", "parameters", "cpus", "largest_batch", "size_bytes"),
    *("job_seconds", "measuring_share", "exchange"),
]
_BATCH = ("batch_size", "global_batch_size")
_FEWEST_STEPS_FOR_DRIFT = 15
_WHOLE = (
    "batch_size",
    "global_batch_size",
    "devices",
    "nodes",
    "steps",
    "data_images",
    "on_device",
    *("parameters", "cpus", "size_bytes"),
    *details.WHOLE_NUMBERS,
    *provenance.WHOLE_NUMBERS,
)


def read_measurements(run: Path) -> tuple[pd.DataFrame, list[Record]]:
    """Every record of the run, and a `missing` row for whatever else its latest plan wants.

    With the table come the records behind its `ok` rows.
    """
    latest, attempts = plan.latest(run), records.read_run(run)
    imported = stored.measurement_rows(run)
    if latest is None and not attempts and not imported:
        raise InputError(f"{run} has no records/; name a run's folder, such as results/NAME")
    ended = endings.read_run(run)
    causes = {(own.plan, own.job): own for own in ended}
    rows: dict[Key, dict[str, Any]] = {}
    for job in latest.jobs.values() if latest else ():
        assert latest is not None
        unmeasured = _missing(run, latest, job, causes.get((latest.id, job.id)))
        rows |= {
            key: _requested(latest.cases[key.case_id]) | key._asdict() | unmeasured
            for key in job.keys
        }
    counted = {key: records.counted(own) for key, own in attempts.items()}
    by_slurm_id = {(own.slurm_job_id, own.job): own for own in ended if own.slurm_job_id}
    for key, record in counted.items():
        rows[key] = _attempted(record) | key._asdict() | {"attempts": len(attempts[key])}
        # A price may be given, or corrected, after the measuring.
        priced = latest.targets.get(key.target, record.target) if latest else record.target
        rows[key]["cost_per_device_hour"] = priced.cost_per_device_hour
        if latest and priced.cost_per_device_hour is not None:
            rows[key]["cost_unit"] = latest.config.get("cost_unit")
        if record.ended is None:  # a later invocation may have taken its job over
            job_id = f"{record.target.name}/{record.job}"
            own = causes.get((record.plan, job_id)) or by_slurm_id.get(
                (record.slurm_job_id or "", job_id)
            )
            rows[key]["message"] = own and own.cause

    name = next(row["run"] for row in (*rows.values(), *imported))
    every = [*rows.values(), *(row | {"run": name} for row in imported)]
    table = pd.DataFrame(every, columns=COLUMNS)
    table = table.astype(
        dict.fromkeys(_WHOLE, "Int64")
        | dict.fromkeys((*AVERAGED, *provenance.FRACTIONS, "drift"), float)
    )
    # Targets and series stay in the order of the config.
    rank = {column: pd.factorize(table[column])[0] for column in ("target", "series")}
    order = (
        table.assign(**rank)
        .sort_values(["target", "series", "devices", "repeat"], kind="stable")
        .index
    )
    measured = [counted[key] for key in rows if key in counted and counted[key].result]
    return table.loc[order].reset_index(drop=True), measured


def _missing(run: Path, latest: Plan, job: Job, ending: Ending | None) -> dict[str, Any]:
    log = log_of(latest.id, job.target, job.name)
    has_log = ending or ((run / log).exists() and (run / log).stat().st_size)
    return {
        "run": latest.run,
        "attempts": 0,
        "status": "missing",
        "preset": latest.preset,
        "message": ending and ending.cause,
        "log": log if has_log else None,
        "slurm_job_id": ending and ending.slurm_job_id,
    }


def _requested(case: Case) -> dict[str, Any]:
    same_name = ("suite", "model", "mode", "precision", "data", "batch_size", "global_batch_size")
    more = ("devices", "nodes", "unit", "series", "scaling", "largest_batch")
    return {key: getattr(case, key) for key in same_name + more} | {
        **dict.fromkeys(_BATCH if case.largest_batch else ()),  # not known until it is measured
        "size_bytes": case.options.get("size")
        and hardware.size_in_bytes(str(case.options["size"])),
        "case": case.name,
        "case_id": case.id,
        "tool": "gresbench",
        "data_kind": SYNTHETIC if case.data == SYNTHETIC else None,
        **details.requested(case),
    }


def _attempted(record: Record) -> dict[str, Any]:
    row = _requested(record.case) | {
        "run": record.run,
        "status": record.status,
        "host": record.host,
        "environment_id": record.environment_id,
        "throughput": record.throughput,
        "preset": record.preset,
        "started": record.started,
        "notes": "; ".join(_notes(record)) or None,
        "message": record.message,
        "log": log_of(record.plan, record.target.name, record.job),
        "job_seconds": record.job_seconds,
        "measuring_share": record.measuring_share,
        **provenance.columns(record),
    }
    if record.environment:
        row |= {key: record.environment[key] for key in ("framework", "device_kind", "device_name")}
    if record.dataset:
        row["data_kind"] = record.dataset["kind"]
        row["data_fingerprint"] = record.dataset["fingerprint"]
        row["data_images"] = record.dataset["images"]
    if record.observed:
        row["computed_precision"] = record.observed["precision"]
        seen = ("strategy", "kernel", "parameters", "cpus", "exchange")
        row |= {key: record.observed.get(key) for key in seen}
    if result := record.result:
        copied = ("compile_seconds", "elapsed_seconds", "top_1_accuracy", "top_5_accuracy")
        row |= {key: result.get(key) for key in copied} | details.measured(record.case, result)
        row |= {key: getattr(record.case, key) for key in _BATCH}
        row["flops_per_sample"] = result.get("flops_per_sample")
        row["steps"] = result.get("steps", len(result["step_seconds"]))
        row["warmup_seconds"] = sum(result["warmup_seconds"])
        row["loss"] = result["last_loss"]
        row["steady"], row["drift"] = result["steady"], _drift(result["step_seconds"])
        if row["energy_joules"] is not None and record.case.suite != HARDWARE:
            row["joules_per_sample"] = row["energy_joules"] / result["samples"]
    return row


def _drift(seconds: list[float]) -> float | None:
    """How much longer the last third's median step took than the first third's."""
    if len(seconds) < _FEWEST_STEPS_FOR_DRIFT:
        return None
    third = len(seconds) // 3
    return statistics.median(seconds[-third:]) / statistics.median(seconds[:third]) - 1


def _notes(record: Record) -> list[str]:
    """Where what ran differs from what the case's name would make a reader think."""
    if record.observed is None or record.result is None:
        return []
    asked = {
        "precision": record.case.precision,
        "data_format": record.case.options.get("data_format", "NHWC"),
    }
    notes = [
        f"computed in {record.observed[key]}"
        for key in asked
        if record.observed.get(key, asked[key]) != asked[key]
    ]
    if record.case.options.get("xla") and record.observed.get("xla") is False:
        notes.append("Keras turned XLA off")
    if record.observed.get("layout_optimizer") and record.observed["data_format"] == "NCHW":
        notes.append("TensorFlow was free to change NCHW to another layout")
    if record.dataset:
        images, cpus = record.dataset["images"], record.observed["cpus"]
        if record.case.data == "imagenet" and images < 0.99 * IMAGENET_TRAINING_IMAGES:
            notes.append(f"imagenet was a subset of {images:,} images")
        if cpus > (record.target.cpus_per_device or cpus) * record.case.devices_per_node:
            notes.append("input could use more CPUs than were asked for")
    if (record.allocation or {}).get("shared"):
        notes.append("other jobs ran on the same node")
    if record.result["steady"] is False:
        notes.append("warm-up never became steady")
    libraries = (record.environment or {}).get("libraries", {})
    if record.case.suite == AI_BENCHMARK and libraries.get("onednn") == "off":
        notes.append("AI-Benchmark ran without oneDNN, which the original uses on some processors")
    if record.result.get("timed_compilation"):
        notes.append("a test was too slow for a second iteration, so its compilation was timed")
    if record.result["skipped_steps"]:
        notes.append("some steps overflowed and were skipped")
    return notes + _on_the_search(record)


def _on_the_search(record: Record) -> list[str]:
    """If something other than the device's memory set the largest batch."""
    if not record.batch_search:
        return []
    larger = [own for own in record.batch_search if own["batch_size"] > record.case.batch_size]
    if not larger:
        return ["the largest batch is the largest that the search tries"]
    limit = min(reversed(larger), key=lambda own: own["batch_size"])
    if limit["status"] != "oom":
        return ["the next larger batch failed, but not plainly for lack of memory"]
    if limit["on_host"] and record.target.device_kind == "gpu":
        return ["host memory set the largest batch, and not the GPU's: raise `mem_per_device`"]
    return []
