"""Reads a run's records/ once, into the measurements that the report and the gates work on."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import Any

from gresbench.core.case import SYNTHETIC
from gresbench.core.errors import DamagedFile, InputError
from gresbench.core.jobs import Key, log_of
from gresbench.core.metric import THROUGHPUT, Metric
from gresbench.core.record import TOO_LARGE, Record
from gresbench.machine.published import Published
from gresbench.results import endings, imports, plan, pooling, records
from gresbench.results.endings import Ending
from gresbench.results.measurement import Measurement, of_record
from gresbench.results.plan import Plan

DEFAULT_MARGIN = 0.05
_FIELDS = {each.name for each in fields(Measurement)} - {"case", "notes", "metrics"}
_NO_DETAILS = _FIELDS | {"notes", "metrics"}


@dataclass(frozen=True)
class Run:
    name: str
    measurements: list[Measurement]  # in the order of the latest plan, and then of importing
    reference: str | None  # the config's `reference_target`
    margin: float
    damaged: list[DamagedFile] = field(default_factory=list)  # they are left out
    published: list[Published] = field(default_factory=list)  # the site's own reference results


def read(folder: Path) -> Run:
    """Every record and import. Whatever else the plan wants is `missing`, or `too_large`."""
    damaged: list[DamagedFile] = []
    latest, ended = plan.latest(folder, damaged.append), endings.read_run(folder, damaged.append)
    recorded = records.read_run(folder, damaged.append)
    by_key = dict(_planned(folder, latest, ended)) if latest else {}
    lost = {records.slot_of_file(error.path) for error in damaged}
    for key in by_key:
        if lost and records.slot_of(key) in lost:
            by_key[key] = replace(by_key[key], message="its record is damaged")
    for key, attempts in recorded.items():
        record = records.counted(attempts)
        more = _price(record, latest) | {"attempts": len(attempts)}
        if record.ended is None:
            more["message"] = _cause(record, ended)
        by_key[key] = of_record(record, **more)
    refused = _too_large(latest, recorded) if latest else ()
    measured = pooling.with_environments_apart([*by_key.values(), *refused])
    imported = list(map(_imported, imports.measurement_rows(folder, damaged.append)))
    if not measured and not imported:
        if damaged:
            raise InputError("\n".join([f"{folder} has no sound record:", *map(str, damaged)]))
        raise InputError(f"{folder} has no records/; name a run's folder, such as results/NAME")
    name, config = (measured or imported)[0].run, latest.config if latest else {}
    return Run(
        name,
        measured + [replace(measurement, run=name) for measurement in imported],
        config.get("reference_target"),
        config.get("margin") or DEFAULT_MARGIN,
        damaged,
        latest.published if latest else [],
    )


def _planned(folder: Path, latest: Plan, ended: list[Ending]) -> Iterator[tuple[Key, Measurement]]:
    causes = {ending.job: ending for ending in ended if ending.plan == latest.id}
    for job in latest.jobs.values():
        ending, log = causes.get(job.id), log_of(latest.id, job.target, job.name)
        has_log = ending or ((folder / log).exists() and (folder / log).stat().st_size)
        for key in job.keys:
            case = latest.cases[key.case_id]
            missing = Measurement(
                run=latest.run,
                target=key.target,
                case=case,
                repeat=key.repeat,
                on_node=key.on_node,
                on_device=key.on_device,
                on_pair=key.on_pair,
                status="missing",
                attempts=0,
                preset=latest.preset,
                data_kind=SYNTHETIC if case.data == SYNTHETIC else None,
                message=ending.cause if ending else None,
                log=log if has_log else None,
                slurm_job_id=ending.slurm_job_id if ending else None,
            )
            yield key, missing


def _too_large(latest: Plan, recorded: Iterable[Key]) -> Iterator[Measurement]:
    """One for each case, whatever the repeats and nodes. A case that was tried has its records."""
    tried = {(key.target, key.case_id) for key in recorded}
    for refused in latest.too_large:
        if (refused.target, refused.case_id) not in tried:
            case = latest.cases[refused.case_id]
            yield Measurement(
                run=latest.run,
                target=refused.target,
                case=case,
                repeat=1,
                status=TOO_LARGE,
                attempts=0,
                preset=latest.preset,
                data_kind=SYNTHETIC if case.data == SYNTHETIC else None,
                message=refused.message,
            )


def _price(record: Record, latest: Plan | None) -> dict[str, Any]:
    """From the latest plan, as a price may be given or corrected after the measuring."""
    target = latest.targets.get(record.target.name, record.target) if latest else record.target
    price = target.cost_per_device_hour
    unit = latest.config.get("cost_unit") if latest and price is not None else None
    return {"cost_per_device_hour": price, "cost_unit": unit}


def _cause(record: Record, ended: list[Ending]) -> str | None:
    """Why an attempt never ended. A later invocation may have taken its SLURM job over."""
    of_job = [ending for ending in ended if ending.job == f"{record.target.name}/{record.job}"]
    found = [ending for ending in of_job if ending.plan == record.plan] or [
        ending for ending in of_job if record.slurm_job_id == (ending.slurm_job_id or "")
    ]
    return found[-1].cause if found else None


def _imported(row: imports.Row) -> Measurement:
    case = imports.case_of(row)
    metrics = [
        Metric(name, row[name], unit, "lower" if unit == "ms" else "higher")
        for name, unit in (
            (THROUGHPUT, case.unit),
            ("latency_ms", "ms"),
            ("top_1_accuracy", "fraction"),
            ("top_5_accuracy", "fraction"),
        )
        if row["status"] == "ok" and row.get(name) is not None
    ]
    metrics += [Metric(**metric) for metric in row.get("metrics", ()) if row["status"] == "ok"]
    return Measurement(
        case=case,
        metrics={metric.name: metric for metric in metrics},
        notes=row["notes"].split("; ") if row["notes"] else (),
        details={key: value for key, value in row.items() if key not in _NO_DETAILS},
        **{key: row[key] for key in row.keys() & _FIELDS},
    )
