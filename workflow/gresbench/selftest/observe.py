"""Runs the self-test's jobs as any others, while a monitor of its own watches every GPU."""

import importlib.util
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from gresbench.core.jobs import Target, log_of
from gresbench.machine import activity, monitor
from gresbench.measure.job import run_job
from gresbench.results import endings, records
from gresbench.results.plan import Plan
from gresbench.selftest.evidence import Evidence, result_of


def observe(run: Path, plan: Plan) -> Evidence:
    (target,) = plan.targets.values()
    with monitor.watching(target.device_kind, range(max(target.devices_per_node))) as gpus:
        for job in plan.jobs.values():
            with _errors_to(run / log_of(plan.id, job.target, job.name)):
                run_job(run, plan, job)
            if endings.read_run(run):  # it was cancelled, hung, or filled the disk
                break
    by_key = {key: records.counted(attempts) for key, attempts in records.read_run(run).items()}
    planned = (key for job in plan.jobs.values() for key in job.keys)
    return Evidence(
        records=sorted(by_key.values(), key=lambda record: record.attempt),
        unmeasured=[plan.cases[key.case_id] for key in planned if key not in by_key],
        activity={
            record.attempt: activity.during(gpus, *result_of(record)["window"])
            for record in by_key.values()
            if record.result and "window" in record.result
        },
        no_telemetry=_why_no_telemetry(target, gpus),
    )


def _why_no_telemetry(target: Target, gpus: monitor.Monitor) -> str | None:
    if target.device_kind != "gpu":
        return "there is no GPU"
    facts = gpus.gpus()
    if all(gpu["mig"] for gpu in facts):
        return "NVML knows this only of a whole card, and not of a MIG slice"
    if any(gpu["name"] and not gpu["cuda_driver"] for gpu in facts):
        return "gresbench reads no telemetry from AMD GPUs"
    if importlib.util.find_spec("pynvml") is None:
        return "nvidia-ml-py is not installed in this Python"
    return None


@contextmanager
def _errors_to(log: Path) -> Iterator[None]:
    """Also those of the workers, whose frameworks print pages on running out of memory."""
    log.parent.mkdir(parents=True, exist_ok=True)
    sys.stderr.flush()
    terminal = os.dup(2)
    try:
        with log.open("ab") as file:
            os.dup2(file.fileno(), 2)
        yield
    finally:
        os.dup2(terminal, 2)
        os.close(terminal)
