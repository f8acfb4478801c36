"""Takes an invocation's jobs through SLURM: watches the queue, and sees how each one ends.

Every job ends in bounded time, with a cause, and the user is told why a job waits.
"""

import math
import threading
import time
from collections.abc import Iterable
from pathlib import Path

from gresbench.core.errors import tell
from gresbench.core.jobs import Job
from gresbench.core.plurals import counted
from gresbench.results.plan import Plan
from gresbench.slurm import hostlist, orphans, queue
from gresbench.slurm.commands import SlurmError
from gresbench.slurm.job_states import SILENCE, JobState, Outcome
from gresbench.slurm.job_table import Entry, JobTable, Submit
from gresbench.slurm.queue import Queued
from gresbench.slurm.submission import Submitter
from gresbench.slurm.tracker import NodeTracker

_POLLS_WITHOUT_AN_ANSWER = 240  # an hour, since the slurm profile polls every 15 s
_LONGEST_WAIT_MINUTES = 7 * 24 * 60


class Dispatcher:
    def __init__(
        self,
        run: Path,
        plan: Plan,
        pending: list[Job],
        refused: dict[str, str],
        max_jobs: float = math.inf,
        avoided: Iterable[str] = (),
    ) -> None:
        """`refused` gives the cause for each job that is not to be submitted."""
        self._nodes = NodeTracker(run, plan, pending, avoided)
        self._jobs, self._refused = JobTable(run, plan, pending), refused
        self._submitter = Submitter(self._jobs, self._nodes, max_jobs)
        self._began = time.monotonic()
        self._busy: set[str] = set()  # nodes for which a job has waited its `max_wait` in vain
        self._lock = threading.Lock()
        self._silent_since: int | None = None  # a poll
        for job_id, queued in orphans.adopt(run, plan, set(self._jobs.entries)).items():
            entry = self._jobs.entries[job_id]
            entry.slurm_id, entry.queued_at = queued.id, time.monotonic()
            if entry.job:  # or it would count as moved, and lose its place in the queue
                self._nodes.seen_in(entry.job, queued.partitions)

    def poll(self, ready: dict[str, Submit]) -> dict[str, Outcome]:
        """Submit and follow the jobs that Snakemake has released. Return those that have ended."""
        with self._lock:
            if self._jobs.is_stopped:
                return {}
            entries = self._jobs.entries
            for job_id in ready.keys() - entries.keys():  # a conversion that has just ended
                entries[job_id] = Entry(job_id, None, outcome=Outcome(None))
            has_new_jobs = bool(ready.keys() - self._jobs.ready.keys())
            self._jobs.ready = dict(ready)
            if self._jobs.pace.looks(time.monotonic(), has_new_jobs=has_new_jobs):
                try:
                    self._look()
                    self._silent_since = None
                except (SlurmError, OSError) as error:  # the latter, of the run's file system
                    self._note_silence(error)
            return {job_id: outcome for job_id in ready if (outcome := entries[job_id].outcome)}

    def states(self) -> dict[str, JobState]:
        """By job id, conversions included, as of the last poll. Any thread may ask."""
        return {entry.id: entry.state for entry in list(self._jobs.entries.values())}

    def cancel(self) -> None:
        self._jobs.is_stopped = True  # at once, so that a poll under way submits no more
        with self._lock:
            queue.cancel(*(entry.slurm_id for entry in self._jobs.unfinished() if entry.slurm_id))

    def _note_silence(self, error: Exception) -> None:
        if self._silent_since is None:
            tell(f"SLURM does not answer, and will be asked again: {error}")
            self._silent_since = self._jobs.pace.polls
        if self._jobs.pace.polls - self._silent_since >= _POLLS_WITHOUT_AN_ANSWER:
            for entry in self._jobs.unfinished():
                self._jobs.end(entry, f"{SILENCE}: {error}")

    def _look(self) -> None:
        is_placing = self._read_queue()
        if is_placing:
            self._adopt_unconfirmed()
        has_withdrawn = self._withdraw_the_moved()
        for entry in self._jobs.unfinished():
            if entry.slurm_id:
                self._follow(entry, self._jobs.queued.get(entry.slurm_id))
        for entry in self._jobs.waiting():
            self._end_if_hopeless(entry)
        if is_placing and not has_withdrawn:
            self._submitter.place()

    def _read_queue(self) -> bool:
        """Returns whether jobs are to be placed, for which all of the user's jobs were read."""
        before, waiting = self._jobs.queued, self._jobs.waiting()
        watched = [entry.slurm_id for entry in self._jobs.unfinished() if entry.slurm_id]
        watched += [other.id for other in self._jobs.of_other_runs()] if waiting else []
        is_due = self._jobs.pace.placing_is_due or any(map(self._jobs.is_stuck_too_long, waiting))
        is_placing = bool(waiting) and is_due
        self._jobs.queued = queue.read() if is_placing else queue.read(watched)
        if any(queue.differs(before.get(job), self._jobs.queued.get(job)) for job in watched):
            self._jobs.pace.note_change(time.monotonic())
            if waiting and not is_placing:
                self._jobs.queued, is_placing = queue.read(), True
        return is_placing

    def _adopt_unconfirmed(self) -> None:
        """A busy SLURM can accept a job, and its sbatch still report a failure."""
        for job in self._jobs.queued.values():
            if (job.owner, job.plan) == (self._jobs.tag, self._jobs.plan.id) and not job.has_ended:
                entry = self._jobs.entries[job.job]
                if not (entry.slurm_id or entry.outcome):
                    entry.slurm_id = job.id
                elif entry.slurm_id != job.id:
                    queue.cancel(job.id)

    def _withdraw_the_moved(self) -> bool:
        """Jobs that wait in an unforeseen partition could start on any node there."""
        moved = [
            (entry, entry.job, queued)
            for entry in self._jobs.unfinished()
            if entry.job
            and (queued := self._jobs.queued.get(entry.slurm_id or ""))
            and not queued.partitions <= self._nodes.partitions_seen(entry.job)
        ]
        for entry, job, queued in moved:
            self._nodes.seen_in(job, queued.partitions)
            tell(f"the site has moved {entry.id} to {','.join(sorted(queued.partitions))}")
            if queued.is_waiting:
                queue.withdraw(queued.id)  # if it has started meanwhile, it is adopted again
                entry.slurm_id, entry.nodes = None, frozenset()
            self._jobs.pace.note_change(time.monotonic())
        return bool(moved)

    def _follow(self, entry: Entry, queued: Queued | None) -> None:
        title = f"SLURM job {entry.slurm_id}"
        if queued is None:
            self._end_by_its_records(entry, f"{title} left the queue unseen")
            return
        if queued.is_waiting:
            entry.has_started = False
            if queued.reason != "None":  # which is all that SLURM says until it has looked
                self._jobs.notify(entry, f"waits as {title}: {queued.reason}")
            return
        if entry.job and not entry.has_started:
            self._submitter.note_start(entry.job, queued.nodes)
        self._jobs.last_moved[entry.group] = time.monotonic()
        entry.nodes, entry.has_started = queued.nodes or entry.nodes, True
        self._jobs.note_stuck(entry, queued.state == "COMPLETING")
        if queued.has_ended:
            cause = f"{title} {queue.ENDINGS[queued.state]}"
            self._jobs.end(entry, None if queued.state == "COMPLETED" else cause)
        elif queued.state in ("SUSPENDED", "STOPPED"):  # its timings would include the pause
            self._jobs.end(entry, f"{title} was suspended, and so was cancelled", cancel=True)
        elif self._jobs.is_stuck_too_long(entry):
            self._end_by_its_records(entry, f"{title} hangs in COMPLETING")

    def _end_by_its_records(self, entry: Entry, failure: str) -> None:
        self._jobs.end(entry, None if self._jobs.is_done(entry) else failure)

    def _end_if_hopeless(self, entry: Entry) -> None:
        max_wait = self._jobs.plan.targets[entry.job.target].max_wait if entry.job else None
        longest = max_wait or _LONGEST_WAIT_MINUTES
        deadline = self._jobs.plan.config.get("deadline")
        hosts = entry.job.hosts if entry.job else []
        why = entry.last_message[0] or "was behind our other jobs"
        if entry.id in self._refused and not entry.slurm_id:
            self._jobs.end(entry, f"not submitted: {self._refused[entry.id]}")
        elif deadline and time.monotonic() - self._began > 60 * deadline:
            cause = f"did not start within the run's `deadline` of {counted(deadline, 'minute')}"
            self._jobs.end(entry, f"{cause}; it {why}", cancel=True)
        elif self._jobs.waited(entry) > 60 * longest:
            cause = f"did not start within its `max_wait` of {counted(longest, 'minute')}"
            self._jobs.end(entry, f"{cause}; it {why}", cancel=True)
            if entry.slurm_id and len(hosts) == 1:
                self._busy.update(hosts)
        elif len(hosts) > 1 and not entry.slurm_id and (busy := self._busy.intersection(hosts)):
            self._jobs.end(entry, f"{hostlist.compress(busy)} stayed busy for a whole `max_wait`")
