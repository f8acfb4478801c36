"""A run's progress in words, for `status` and the live view, and as JSON."""

import re
import shlex
import textwrap
from collections import defaultdict
from dataclasses import asdict
from datetime import UTC, datetime
from typing import Any

from gresbench.analysis.wording import framework_title, three_figures
from gresbench.core.case import DEFAULT_FRAMEWORK
from gresbench.core.metric import THROUGHPUT, Metric
from gresbench.core.plurals import counted
from gresbench.core.record import Record
from gresbench.slurm.job_states import JobState
from gresbench.snake.driver.progress import Progress
from gresbench.suites.naming import case_in_words

_HEADINGS = {"running": "Running", "queued": "Queued", "left": "Held back", "failed": "Failed"}
HEADINGS = (*_HEADINGS.values(), "Latest figures")


def status(progress: Progress, rows: int) -> list[str]:
    verdict, counts, *advice = overview(progress)
    return [verdict, counts, *sections(progress, rows), *([""] if advice else []), *advice]


def overview(progress: Progress) -> list[str]:
    return [f"Run {progress.run.name} {_verdict(progress)}", tally(progress), *_advice(progress)]


def tally(progress: Progress) -> str:
    counts = progress.counts
    done = f"{counts.pop('done'):,} of {counted(len(progress.jobs), 'job')} done"
    return ", ".join([done, *(f"{count:,} {state}" for state, count in counts.items())])


def sections(progress: Progress, rows: int) -> list[str]:
    """With at most `rows` entries under each heading."""
    entries = defaultdict(list)
    for job_id, job in progress.jobs.items():
        if job.state != "done" and (job.state != "left" or job.detail):
            entries[_HEADINGS[job.state]].append(_job(job_id, job))
    entries[HEADINGS[-1]] = [_figure(record) for record in progress.latest[:rows]]
    lines = list(progress.notes)
    for heading in HEADINGS:
        if found := entries[heading]:
            lines += ["", heading, *(f"  {entry}" for entry in found[:rows])]
            lines += [f"  and {len(found) - rows:,} more"] if len(found) > rows else []
    return [re.sub(r"[\x00-\x1f\x7f]+", " ", line) for line in lines]  # causes quote programs


def wrapped(lines: list[str], width: int) -> list[str]:
    wrapper = textwrap.TextWrapper(max(width, 8), subsequent_indent="    ", break_on_hyphens=False)
    return [part for line in lines for part in wrapper.wrap(line) or [""]]


def elapsed(since: str) -> str:
    minutes = max(int((datetime.now(UTC) - datetime.fromisoformat(since)).total_seconds()), 0) // 60
    return f"{minutes // 60} h {minutes % 60} min" if minutes >= 60 else f"{minutes} min"


def _when(timestamp: str) -> str:
    return f"{datetime.fromisoformat(timestamp).astimezone():%Y-%m-%d %H:%M}"


def _verdict(progress: Progress) -> str:
    driver = progress.driver
    if driver is None:
        return "has finished." if progress.state == "finished" else f"is {progress.state}."
    process = f"process {driver.pid} on {driver.host}"
    if progress.state == "running":
        doing = "stopping" if driver.stopped else "running"
        return f"is {doing}: its driver, {process}, started {elapsed(driver.started)} ago."
    if progress.state == "finished":
        return f"finished at {_when(driver.ended)}." if driver.ended else "has finished."
    if stopped := driver.stopped or driver.ended:
        return f"was stopped at {_when(stopped)}."
    return f"has stopped: its driver, {process}, died."


def _advice(progress: Progress) -> list[str]:
    run, driver, counts = progress.run, progress.driver, progress.counts
    lines = []
    if driver and driver.log:
        lines.append(f"Log: {run / driver.log}")
    if progress.state != "running" and (run / "report.html").exists():
        is_current = driver.ended if driver else progress.state == "finished"
        lines += [f"Report: {run / 'report.html'}"] if is_current else []
    if driver and progress.state == "stopped":
        lines.append(f"To go on: {driver.command}")
    if driver and progress.state == "finished" and counts["failed"]:
        lines.append(f"To try the failed jobs again: {driver.command}")
    if progress.state != "running" and counts["running"] + counts["queued"]:
        lines.append(f"To cancel the jobs that it left: gresbench stop {shlex.quote(str(run))}")
    return lines


def _job(job_id: str, job: JobState) -> str:
    title = f"SLURM job {job.slurm_id}"
    if job.state == "running" and job.slurm_id:
        return f"{job_id}: {title}" + (f" on {job.detail}" if job.detail else "")
    if job.state == "queued":
        reason = job.detail.removeprefix(f"waits as {title}: ")
        return f"{job_id}: {title}, {reason or 'no reason given yet'}"
    return f"{job_id}: {job.detail}" if job.detail else job_id


def _headline(record: Record) -> Metric:
    throughput = Metric(THROUGHPUT, record.throughput or 0, record.case.unit, "higher")
    return next(iter(record.metrics), throughput)


def _figure(record: Record) -> str:
    metric, case = _headline(record), record.case
    kind = record.environment.get("device_kind") if record.environment else None
    parts = [case_in_words(case, kind)]
    parts += [framework_title(case.framework)] * (case.framework != DEFAULT_FRAMEWORK)
    name = "" if metric.name == THROUGHPUT else f"{metric.name} "
    value = f"{name}{three_figures(metric.value)} {metric.unit}"
    return f"{value} on {record.target.name}: {', '.join(filter(None, parts))}"


def as_json(progress: Progress) -> dict[str, Any]:
    driver = progress.driver and asdict(progress.driver)
    return {
        "run": progress.run.name,
        "state": progress.state,
        "jobs": progress.counts,
        "driver": driver and {key: value for key, value in driver.items() if key != "jobs"},
        "unfinished": [
            {"job": job_id, "state": job.state, "slurm_job_id": job.slurm_id, "detail": job.detail}
            for job_id, job in progress.jobs.items()
            if job.state != "done"
        ],
        "latest": [
            {
                "target": record.target.name,
                "case": record.case.name,
                "repeat": record.repeat,
                "metric": _headline(record).name,
                "value": _headline(record).value,
                "unit": _headline(record).unit,
                "ended": record.ended,
            }
            for record in progress.latest
        ],
        "notes": progress.notes,
    }
