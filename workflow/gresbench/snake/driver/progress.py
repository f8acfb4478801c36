"""How far a run is, from its records, its driver's state and, with no driver, SLURM's queue."""

import getpass
import re
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from gresbench.core import locks
from gresbench.core.jobs import Job, Key, log_of
from gresbench.core.record import FINAL, Record
from gresbench.results import endings, plan, records
from gresbench.results.plan import Plan
from gresbench.slurm import hostlist, queue, resources
from gresbench.slurm.commands import SlurmError
from gresbench.slurm.job_states import SILENCE, JobState
from gresbench.snake.driver import leftovers, state_file
from gresbench.snake.driver.state_file import DriverState

JOB_STATES = ("done", "running", "queued", "left", "failed")
# The stored endings that a stop leaves behind.
_NEVER_BEGUN, _CUT_OFF = "the workflow was stopped first", "the job was killed or interrupted"
_LATEST, _TAIL_BYTES = 5, 2000
_DONE, _LEFT = JobState("done"), JobState("left")


@dataclass(frozen=True)
class Progress:
    run: Path
    state: Literal["running", "finished", "stopped"]
    driver: DriverState | None
    jobs: dict[str, JobState]  # the measuring jobs of the latest plan
    latest: list[Record]  # that have a figure, the newest first
    notes: list[str]

    @property
    def counts(self) -> dict[str, int]:
        found: Counter[str] = Counter(job.state for job in self.jobs.values())
        return {state: found[state] for state in JOB_STATES}


def of_run(run: Path) -> Progress:
    is_alive = locks.holder(state_file.lock_of(run)) is not None  # first: it publishes, then ends
    latest = plan.latest(run)
    if latest is None:  # it holds only imports, or its first driver is about to store the plan
        return Progress(run, "running" if is_alive else "finished", None, {}, [], [])
    tracker = Tracker(run, latest)
    return tracker.with_live_driver() if is_alive else tracker.with_no_driver()


class Tracker:
    """Reads every record once, and from then on only those of the jobs that move."""

    def __init__(self, run: Path, latest: Plan) -> None:
        self._run, self._plan = run, latest
        self._endings = {e.job: e for e in endings.read_run(run) if e.plan == latest.id}
        self._records: dict[Key, Record] = {
            key: records.counted(attempts) for key, attempts in records.read_run(run).items()
        }
        self._shown: dict[str, JobState] = {}

    def with_live_driver(self) -> Progress:
        driver = self._driver()
        told, begun = driver.jobs if driver else {}, self._local_jobs_begun()
        for job_id, shown in self._shown.items():
            has_begun = job_id in begun or told.get(job_id, _LEFT).state not in ("left", "queued")
            if has_begun and shown.state not in ("done", "failed"):
                self._read_again(self._plan.jobs[job_id])
        tries = (r for job in begun for r in self._attempts(self._plan.jobs[job], None))
        newest = max((record.attempt for record in tries), default="")
        self._shown = {}
        for job in self._plan.jobs.values():
            state = told.get(job.id, _LEFT)
            if self._is_done(job):
                state = _DONE
            elif job.id in begun:
                state = self._local_state(job, newest, driver)
            elif state.state == "failed":
                state = self._failure(job, driver, state) or state
            self._shown[job.id] = state
        notes = self._data_notes(told)
        return Progress(self._run, "running", driver, self._shown, self._latest(), notes)

    def with_no_driver(self) -> Progress:
        driver = self._driver()
        told = driver.jobs if driver else {}
        jobs = {
            job.id: _DONE
            if self._is_done(job)
            else self._failure(job, driver, told.get(job.id, _LEFT)) or _LEFT
            for job in self._plan.jobs.values()
        }
        notes, abandoned = [], any(map(_may_be_active, told.values()))
        if driver is None or driver.stopped or not driver.ended or abandoned:
            notes = self._add_orphans(jobs, driver)
        is_over = all(job.state in ("done", "failed") for job in jobs.values())
        has_tables = (self._run / ".work" / self._plan.id / "tabulated").exists()
        is_finished = is_over and (driver is None or driver.ended or has_tables)
        state: Literal["finished", "stopped"] = "finished" if is_finished else "stopped"
        return Progress(self._run, state, driver, jobs, self._latest(), notes)

    def _driver(self) -> DriverState | None:
        driver = state_file.read(self._run)
        return driver if driver and driver.plan == self._plan.id else None

    def _is_settled(self, key: Key) -> bool:
        return key in self._records and self._records[key].status in FINAL

    def _is_done(self, job: Job) -> bool:
        return all(map(self._is_settled, job.keys))

    def _is_local(self, job: Job) -> bool:
        return not self._plan.targets[job.target].partition

    def _read_again(self, job: Job) -> None:
        for key in job.keys:
            if not self._is_settled(key) and (attempts := records.attempts_at(self._run, key)):
                self._records[key] = records.counted(attempts)

    def _attempts(self, job: Job, slurm_id: str | None) -> list[Record]:
        """Those of the latest invocation. A job that it took over names an earlier plan."""
        found = (self._records[key] for key in job.keys if key in self._records)
        return [
            record
            for record in found
            if record.plan == self._plan.id or (slurm_id and record.slurm_job_id == slurm_id)
        ]

    def _local_jobs_begun(self) -> set[str]:
        return {
            f"{name}/{log.stem}"
            for name, target in self._plan.targets.items()
            if not target.partition
            for log in (self._run / log_of(self._plan.id, name, "any")).parent.glob("*.log")
        } & self._plan.jobs.keys()

    def _local_state(self, job: Job, newest: str, driver: DriverState | None) -> JobState:
        """Local jobs take turns, so one has ended as soon as another has begun a case."""
        tried = self._attempts(job, None)
        ended = {record.key for record in tried if record.ended}
        has_more = any(key not in ended and not self._is_settled(key) for key in job.keys)
        has_the_turn = not tried or any(record.attempt == newest for record in tried)
        if has_more and has_the_turn and job.id not in self._endings:
            return JobState("running")
        unexplained = _LEFT if driver and driver.stopped else JobState("failed", None, "was killed")
        return self._failure(job, driver, _LEFT) or unexplained

    def _failure(self, job: Job, driver: DriverState | None, told: JobState) -> JobState | None:
        """With the most telling cause. A job that was cut off by a stop has not failed."""
        ending, stopped = self._endings.get(job.id), driver and driver.stopped
        slurm_id = told.slurm_id or (ending.slurm_job_id if ending else None)
        for record in self._attempts(job, slurm_id):
            in_time = record.ended and not (stopped and record.ended >= stopped)
            if in_time and record.status not in FINAL:
                return JobState("failed", slurm_id, f"{record.status}: {record.message}")
        if told.state == "failed":
            return told
        if ending is None or stopped or ending.cause.startswith(_NEVER_BEGUN):
            return None
        if driver is None and ending.cause.startswith(_CUT_OFF):  # it may have been a stop
            return None
        return JobState("failed", slurm_id, ending.cause)

    def _add_orphans(self, jobs: dict[str, JobState], driver: DriverState | None) -> list[str]:
        """Jobs outlive a driver that is killed. Returns what could not be found out."""
        unfinished = {job_id for job_id, job in jobs.items() if job.state != "done"}
        if any(self._is_local(self._plan.jobs[job_id]) for job_id in unfinished):
            alive = leftovers.processes(self._run, self._plan).values()
            jobs |= {job_id: JobState("running") for job_id in unfinished if job_id in alive}
        may_be_queued = unfinished if driver and driver.stopped else unfinished - set(self._endings)
        if driver:
            may_be_queued |= {j for j in unfinished if _may_be_active(driver.jobs.get(j, _LEFT))}
        if all(self._is_local(self._plan.jobs[job_id]) for job_id in may_be_queued):
            return []
        if driver and driver.user != getpass.getuser():
            return [f"Jobs may still be in SLURM's queue; see `squeue -u {driver.user}`."]
        try:
            found = leftovers.slurm_jobs(self._run, self._plan)
        except SlurmError as error:
            return [f"Jobs may still be in SLURM's queue, which cannot be read: {error}"]
        for each in sorted((q for q in found if q.job in unfinished), key=lambda q: q.is_active):
            if each.is_waiting:
                jobs[each.job] = JobState("queued", each.id, each.reason.removeprefix("None"))
            elif each.is_active:
                jobs[each.job] = JobState("running", each.id, hostlist.compress(each.nodes))
            elif each.has_ended and jobs[each.job] == _LEFT and driver and not driver.stopped:
                is_the_latest = each.id == driver.jobs.get(each.job, _LEFT).slurm_id
                if is_the_latest and each.state != "COMPLETED":
                    cause = f"SLURM job {each.id} {queue.ENDINGS[each.state]}"
                    jobs[each.job] = JobState("failed", each.id, cause)
        return []

    def _latest(self) -> list[Record]:
        figures = [record for record in self._records.values() if record.status == "ok"]
        figures.sort(key=lambda record: (record.ended or "", record.attempt), reverse=True)
        return figures[:_LATEST]

    def _data_notes(self, told: dict[str, JobState]) -> list[str]:
        """How the downloads and conversions that have begun are getting on."""
        notes = []
        work = self._run / ".work" / self._plan.id
        for name in self._plan.datasets:
            if any((work / f"{name}.{marker}").exists() for marker in ("converted", "staged")):
                continue
            job = told.get(resources.conversion_id(name), _LEFT)
            logs = (
                self._run / "logs" / self._plan.id / f"{step}-{name}.log"
                for step in ("stage", "convert", "download")
            )
            if job.state in ("queued", "failed"):
                notes.append(f"Data set {name}: its conversion is {job.state}; {job.detail}")
            elif log := next(filter(Path.exists, logs), None):
                notes.append(f"Data set {name}: {_last_line(log) or f'see {log}'}")
        return notes


def _may_be_active(told: JobState) -> bool:
    """Whether the driver had not seen this SLURM job end."""
    return (
        bool(told.slurm_id)
        and (told.state != "done")
        and (told.state != "failed" or told.detail.startswith(SILENCE))
    )


def _last_line(log: Path) -> str:
    with suppress(OSError), log.open("rb") as file:
        file.seek(max(log.stat().st_size - _TAIL_BYTES, 0))
        return re.split(r"[\r\n]", file.read().decode(errors="replace").strip())[-1]
    return ""
