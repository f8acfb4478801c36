"""An invocation's jobs: which wait, for how long, and how each ended."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from gresbench.core.errors import tell
from gresbench.core.jobs import Job
from gresbench.results import records
from gresbench.results.plan import Plan
from gresbench.slurm import hostlist, queue, resources
from gresbench.slurm.job_states import JobState, Outcome
from gresbench.slurm.pace import Pace
from gresbench.slurm.queue import Queued

# In polls, which the slurm profile makes every 15 s. Not every poll asks SLURM.
_STUCK_POLLS = 20  # before a stuck job is given up: a node may only be rebooting
_REMINDER_SECONDS = 1800

# Takes a job name and the nodes to exclude. Returns SLURM's id, or raises SlurmError.
Submit = Callable[[str, set[str]], str]


@dataclass
class Entry:
    """What is known of one job, from before it is submitted until it ends."""

    id: str
    job: Job | None  # None for a conversion
    slurm_id: str | None = None
    nodes: frozenset[str] = frozenset()  # that it runs on, or may start on
    has_started: bool = False
    queued_at: float | None = None
    stuck_since: int | None = None  # a poll
    last_message: tuple[str, float] = ("", 0.0)  # and when it was shown
    outcome: Outcome | None = None

    @property
    def group(self) -> tuple[str, ...]:
        """Jobs of one group wait for the same nodes. It starts with the target."""
        return (self.job.target, *self.job.hosts) if self.job else (self.id,)

    @property
    def state(self) -> JobState:
        if self.outcome:
            failure = self.outcome.failure
            return JobState("failed" if failure else "done", self.slurm_id, failure or "")
        if self.has_started:
            return JobState("running", self.slurm_id, hostlist.compress(self.nodes))
        return JobState("queued" if self.slurm_id else "left", self.slurm_id, self.last_message[0])


class JobTable:
    def __init__(self, run: Path, plan: Plan, pending: list[Job]) -> None:
        self.run, self.plan = run, plan
        self.tag, self.pace = queue.tag_of(run), Pace()
        self.entries = {
            job_id: Entry(job_id, plan.jobs.get(job_id))
            for job_id in resources.of_jobs(plan, pending)
        }
        self.ready: dict[str, Submit] = {}  # those that Snakemake has released
        self.queued: dict[str, Queued] = {}  # at the last look
        self.last_moved: dict[tuple[str, ...], float] = {}  # when each group was last active
        self.is_stopped = False

    def unfinished(self) -> list[Entry]:
        return [entry for entry in self.entries.values() if entry.outcome is None]

    def waiting(self) -> list[Entry]:
        """In SLURM's queue, or for their turn to enter it."""
        unstarted = (entry for entry in self.unfinished() if not entry.has_started)
        return [entry for entry in unstarted if entry.slurm_id or entry.id in self.ready]

    def of_other_runs(self) -> list[Queued]:
        jobs = self.queued.values()
        return [job for job in jobs if job.owner != self.tag and job.state == "RUNNING"]

    def note_stuck(self, entry: Entry, is_stuck: bool) -> None:
        if not is_stuck:
            entry.stuck_since = None
        elif entry.stuck_since is None:
            entry.stuck_since = self.pace.polls

    def is_stuck_too_long(self, entry: Entry) -> bool:
        since = entry.stuck_since
        return since is not None and self.pace.polls - since >= _STUCK_POLLS

    def waited(self, entry: Entry) -> float:
        """An unsubmitted job counts from when its group last moved, so all of them end together."""
        now = time.monotonic()
        return now - (entry.queued_at or self.last_moved.get(entry.group, now))

    def is_done(self, entry: Entry) -> bool:
        if entry.job:
            return records.is_finished(self.run, entry.job)
        dataset = resources.converted_by(self.plan, entry.id)
        return dataset is not None and dataset.is_converted

    def end(self, entry: Entry, failure: str | None, *, cancel: bool = False) -> None:
        if cancel and entry.slurm_id:
            queue.cancel(entry.slurm_id)
        entry.outcome = Outcome(failure, entry.slurm_id)
        self.pace.note_change(time.monotonic())

    def notify(self, entry: Entry, message: str) -> None:
        """Show a message if it is new, or as a reminder during a long wait."""
        (last, when), now = entry.last_message, time.monotonic()
        if message != last or now - when > _REMINDER_SECONDS:
            tell(f"{entry.id} {message}")
            entry.last_message = message, now
