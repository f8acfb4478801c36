"""Takes an invocation's jobs through SLURM: when and where each is submitted, and how it ends.

Every job ends in bounded time, with a cause, and the user is told why a job waits.
"""

import math
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from gresbench.core.errors import tell
from gresbench.core.jobs import Job
from gresbench.core.plurals import counted
from gresbench.results import records
from gresbench.results.plan import Plan
from gresbench.slurm import hostlist, orphans, placement, pools, queue, resources, submit_limits
from gresbench.slurm.commands import SlurmError
from gresbench.slurm.pace import Pace
from gresbench.slurm.placement import HeldNodes, NodeRequest
from gresbench.slurm.queue import Queued
from gresbench.slurm.tracker import NodeTracker

# In polls, which the slurm profile makes every 15 s. Not every poll asks SLURM.
_STUCK_POLLS = 20  # before a stuck job is given up: a node may only be rebooting
_POLLS_WITHOUT_AN_ANSWER = 240
_REMINDER_SECONDS = 1800
_SUBMITTING_SECONDS = 30  # of one poll, so that no job leaves the queue unseen meanwhile
_SPREADING_SECONDS = 3600  # repeats stop waiting for a node that has kept a job waiting this long
_LONGEST_WAIT_MINUTES = 7 * 24 * 60

SILENCE = "SLURM stopped answering"  # a job that is given up for this may still be in its queue

# Takes a job name and the nodes to exclude. Returns SLURM's id, or raises SlurmError.
Submit = Callable[[str, set[str]], str]


@dataclass(frozen=True)
class Outcome:
    failure: str | None  # None if all went well
    slurm_id: str | None = None


@dataclass(frozen=True)
class JobState:
    """For a person who follows the run."""

    state: Literal["left", "queued", "running", "done", "failed"]
    slurm_id: str | None = None
    detail: str = ""  # why it waits or failed, or the nodes that it runs on


@dataclass
class _Entry:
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
        self._run, self._plan, self._refused, self._max_jobs = run, plan, refused, max_jobs
        self._tag, self._pace = queue.tag_of(run), Pace()
        self._nodes = NodeTracker(run, plan, pending, avoided)
        self._last_moved: dict[tuple[str, ...], float] = {}  # when each group was last active
        self._began = time.monotonic()
        self._served: set[str] = set()  # nodes on which a job of ours has started
        self._busy: set[str] = set()  # nodes for which one has waited its `max_wait` in vain
        self._lock, self._is_stopped = threading.Lock(), False
        self._silent_since: int | None = None  # a poll
        self._ready: dict[str, Submit] = {}
        self._queued: dict[str, Queued] = {}  # at the last look
        self._entries = {
            job_id: _Entry(job_id, plan.jobs.get(job_id))
            for job_id in resources.of_jobs(plan, pending)
        }
        for job_id, queued in orphans.adopt(run, plan, set(self._entries)).items():
            entry = self._entries[job_id]
            entry.slurm_id, entry.queued_at = queued.id, time.monotonic()
            if entry.job:  # or it would count as moved, and lose its place in the queue
                self._nodes.seen_in(entry.job, queued.partitions)

    def poll(self, ready: dict[str, Submit]) -> dict[str, Outcome]:
        """Submit and follow the jobs that Snakemake has released. Return those that have ended."""
        with self._lock:
            if self._is_stopped:
                return {}
            for job_id in ready.keys() - self._entries.keys():  # a conversion that has just ended
                self._entries[job_id] = _Entry(job_id, None, outcome=Outcome(None))
            has_new_jobs, self._ready = bool(ready.keys() - self._ready.keys()), dict(ready)
            if self._pace.looks(time.monotonic(), has_new_jobs=has_new_jobs):
                try:
                    self._look()
                    self._silent_since = None
                except (SlurmError, OSError) as error:  # the latter, of the run's file system
                    self._note_silence(error)
            entries = (self._entries[job_id] for job_id in ready)
            return {entry.id: entry.outcome for entry in entries if entry.outcome}

    def states(self) -> dict[str, JobState]:
        """By job id, conversions included, as of the last poll. Any thread may ask."""
        return {entry.id: entry.state for entry in list(self._entries.values())}

    def cancel(self) -> None:
        self._is_stopped = True  # at once, so that a poll under way submits no more
        with self._lock:
            queue.cancel(*(entry.slurm_id for entry in self._unfinished() if entry.slurm_id))

    def _unfinished(self) -> list[_Entry]:
        return [entry for entry in self._entries.values() if entry.outcome is None]

    def _waiting(self) -> list[_Entry]:
        """In SLURM's queue, or for their turn to enter it."""
        unstarted = (entry for entry in self._unfinished() if not entry.has_started)
        return [entry for entry in unstarted if entry.slurm_id or entry.id in self._ready]

    def _note_silence(self, error: Exception) -> None:
        if self._silent_since is None:
            tell(f"SLURM does not answer, and will be asked again: {error}")
            self._silent_since = self._pace.polls
        if self._pace.polls - self._silent_since >= _POLLS_WITHOUT_AN_ANSWER:
            for entry in self._unfinished():
                self._end(entry, f"{SILENCE}: {error}")

    def _look(self) -> None:
        is_placing = self._read_queue()
        if is_placing:
            self._adopt_unconfirmed()
        has_withdrawn = self._withdraw_the_moved()
        for entry in self._unfinished():
            if entry.slurm_id:
                self._follow(entry, self._queued.get(entry.slurm_id))
        for entry in self._waiting():
            self._end_if_hopeless(entry)
        if is_placing and not has_withdrawn:
            self._place()

    def _read_queue(self) -> bool:
        """Returns whether jobs are to be placed, for which all of the user's jobs were read."""
        before, waiting = self._queued, self._waiting()
        watched = [entry.slurm_id for entry in self._unfinished() if entry.slurm_id]
        watched += [other.id for other in self._of_other_runs()] if waiting else []
        is_due = self._pace.placing_is_due or any(map(self._is_stuck_too_long, waiting))
        is_placing = bool(waiting) and is_due
        self._queued = queue.read() if is_placing else queue.read(watched)
        if any(queue.differs(before.get(job), self._queued.get(job)) for job in watched):
            self._pace.note_change(time.monotonic())
            if waiting and not is_placing:
                self._queued, is_placing = queue.read(), True
        return is_placing

    def _of_other_runs(self) -> list[Queued]:
        jobs = self._queued.values()
        return [job for job in jobs if job.owner != self._tag and job.state == "RUNNING"]

    def _adopt_unconfirmed(self) -> None:
        """A busy SLURM can accept a job, and its sbatch still report a failure."""
        for job in self._queued.values():
            if (job.owner, job.plan) == (self._tag, self._plan.id) and not job.has_ended:
                entry = self._entries[job.job]
                if not (entry.slurm_id or entry.outcome):
                    entry.slurm_id = job.id
                elif entry.slurm_id != job.id:
                    queue.cancel(job.id)

    def _withdraw_the_moved(self) -> bool:
        """Jobs that wait in an unforeseen partition could start on any node there."""
        moved = [
            (entry, entry.job, queued)
            for entry in self._unfinished()
            if entry.job
            and (queued := self._queued.get(entry.slurm_id or ""))
            and not queued.partitions <= self._nodes.partitions_seen(entry.job)
        ]
        for entry, job, queued in moved:
            self._nodes.seen_in(job, queued.partitions)
            tell(f"the site has moved {entry.id} to {','.join(sorted(queued.partitions))}")
            if queued.is_waiting:
                queue.withdraw(queued.id)  # if it has started meanwhile, it is adopted again
                entry.slurm_id, entry.nodes = None, frozenset()
            self._pace.note_change(time.monotonic())
        return bool(moved)

    def _follow(self, entry: _Entry, queued: Queued | None) -> None:
        title = f"SLURM job {entry.slurm_id}"
        if queued is None:
            self._end(entry, None if self._is_done(entry) else f"{title} left the queue unseen")
            return
        if queued.is_waiting:
            entry.has_started = False
            if queued.reason != "None":  # which is all that SLURM says until it has looked
                self._notify(entry, f"waits as {title}: {queued.reason}")
            return
        if entry.job and not entry.has_started:
            self._nodes.started(entry.job, queued.nodes)
            self._served |= queued.nodes
        self._last_moved[entry.group] = time.monotonic()
        entry.nodes, entry.has_started = queued.nodes or entry.nodes, True
        self._note_stuck(entry, queued.state == "COMPLETING")
        if queued.has_ended:
            cause = f"{title} {queue.ENDINGS[queued.state]}"
            self._end(entry, None if queued.state == "COMPLETED" else cause)
        elif queued.state in ("SUSPENDED", "STOPPED"):  # its timings would include the pause
            self._end(entry, f"{title} was suspended, and so was cancelled", cancel=True)
        elif self._is_stuck_too_long(entry):
            self._end(entry, None if self._is_done(entry) else f"{title} hangs in COMPLETING")

    def _note_stuck(self, entry: _Entry, is_stuck: bool) -> None:
        if not is_stuck:
            entry.stuck_since = None
        elif entry.stuck_since is None:
            entry.stuck_since = self._pace.polls

    def _is_stuck_too_long(self, entry: _Entry) -> bool:
        since = entry.stuck_since
        return since is not None and self._pace.polls - since >= _STUCK_POLLS

    def _waited(self, entry: _Entry) -> float:
        """An unsubmitted job counts from when its group last moved, so all of them end together."""
        now = time.monotonic()
        return now - (entry.queued_at or self._last_moved.get(entry.group, now))

    def _end_if_hopeless(self, entry: _Entry) -> None:
        max_wait = self._plan.targets[entry.job.target].max_wait if entry.job else None
        longest, deadline = max_wait or _LONGEST_WAIT_MINUTES, self._plan.config.get("deadline")
        hosts = entry.job.hosts if entry.job else []
        why = entry.last_message[0] or "was behind our other jobs"
        if entry.id in self._refused and not entry.slurm_id:
            self._end(entry, f"not submitted: {self._refused[entry.id]}")
        elif deadline and time.monotonic() - self._began > 60 * deadline:
            cause = f"did not start within the run's `deadline` of {counted(deadline, 'minute')}"
            self._end(entry, f"{cause}; it {why}", cancel=True)
        elif self._waited(entry) > 60 * longest:
            cause = f"did not start within its `max_wait` of {counted(longest, 'minute')}"
            self._end(entry, f"{cause}; it {why}", cancel=True)
            if entry.slurm_id and len(hosts) == 1:
                self._busy.update(hosts)
        elif len(hosts) > 1 and not entry.slurm_id and (busy := self._busy.intersection(hosts)):
            self._end(entry, f"{hostlist.compress(busy)} stayed busy for a whole `max_wait`")

    def _place(self) -> None:
        needs_nodes = any(entry.job for entry in self._waiting())
        if needs_nodes and (self._pace.survey_is_due or self._nodes.lacks_a_partition):
            self._nodes.refresh()
            self._pace.note_survey()
        found = {entry.id: self._request(entry) for entry in self._waiting()}
        self._pace.note_placing()
        requests = {job_id: request for job_id, request in found.items() if request}
        submitted = [entry for entry in self._waiting() if entry.slurm_id and entry.id in requests]
        in_turn = self._in_turn()
        conversions = [entry.id for entry in in_turn if not entry.job]
        held_back = [requests[entry.id] for entry in in_turn if entry.id in requests]
        held_back.sort(key=lambda request: placement.precedence(request, self._served))
        assigned = placement.assign(held_back, self._held(), self._free_slots())
        self._submit_each(dict.fromkeys(conversions, frozenset[str]()) | assigned)
        for entry in submitted:
            self._widen(entry, requests[entry.id])
        if held_back and not assigned and not any(entry.queued_at for entry in self._unfinished()):
            self._notify(self._entries[held_back[0].job], "waits for another run's jobs to end")

    def _request(self, entry: _Entry) -> NodeRequest | None:
        """The nodes that a waiting job needs. Ends the job if it has long been stuck."""
        request, queued = None, self._queued.get(entry.slurm_id or "")
        blocker = queued.reason if queued and queued.is_blocked else None
        if entry.job:
            if queued and not entry.nodes:  # it was taken over
                rest = self._nodes.rest_of_partition(entry.job, queued.excluded)
                entry.nodes = frozenset(entry.job.hosts or rest)
            if queued and self._waited(entry) > _SPREADING_SECONDS:
                self._nodes.waited_long_for(entry.nodes)
            try:
                request = self._nodes.request(entry.job)
            except pools.NoNodes as error:
                blocker = str(error)
                if entry.stuck_since is None:
                    tell(f"{entry.id} cannot start, and may soon be given up: {error}")
        self._note_stuck(entry, blocker is not None)
        if self._is_stuck_too_long(entry):
            self._end(entry, f"could not start: {blocker}", cancel=True)
        return request

    def _in_turn(self) -> list[_Entry]:
        """The unsubmitted jobs. Targets take turns, so that none can use up the cap on jobs."""
        load = Counter(entry.group[0] for entry in self._unfinished() if entry.slurm_id)
        unsubmitted, turn = [entry for entry in self._waiting() if not entry.slurm_id], {}
        for entry in unsubmitted:
            turn[entry.id] = load[entry.group[0]]
            load[entry.group[0]] += 1
        return sorted(unsubmitted, key=lambda entry: turn[entry.id])

    def _free_slots(self) -> float:
        return self._max_jobs - sum(bool(entry.slurm_id) for entry in self._unfinished())

    def _held(self, *, but: _Entry | None = None) -> list[HeldNodes]:
        """The nodes of this run's measuring jobs, and of this user's jobs from other runs."""
        return [
            HeldNodes(entry.nodes, self._plan.targets[entry.job.target].share_nodes)
            for entry in self._unfinished()
            if entry.job and entry.slurm_id and entry is not but
        ] + [HeldNodes(other.nodes, shares=True) for other in self._of_other_runs()]

    def _submit_each(self, assigned: dict[str, frozenset[str]]) -> None:
        """Once sbatch says to wait, it is offered no more of that target's jobs this time."""
        began, told_to_wait = time.monotonic(), set()
        for job_id, nodes in assigned.items():
            entry = self._entries[job_id]
            if self._is_stopped or self._free_slots() <= 0:
                return
            if time.monotonic() - began > _SUBMITTING_SECONDS:
                self._pace.note_change(time.monotonic())  # the next poll goes on
                return
            if entry.group[0] not in told_to_wait:
                self._submit(entry, nodes)
                if not (entry.slurm_id or entry.outcome):
                    told_to_wait.add(entry.group[0])

    def _submit(self, entry: _Entry, nodes: frozenset[str]) -> None:
        if self._is_done(entry):  # by an earlier invocation's job, since this one was planned
            self._end(entry, None)
            return
        entry.queued_at = entry.queued_at or time.monotonic()
        self._last_moved.setdefault(entry.group, entry.queued_at)
        excluded = self._nodes.avoided
        if entry.job:
            excluded = set() if entry.job.hosts else self._nodes.rest_of_partition(entry.job, nodes)
        name = queue.job_name(self._run, self._plan.id, entry.id)
        try:
            entry.slurm_id, entry.nodes = self._ready[entry.id](name, excluded), nodes
            tell(f"{entry.id} has been submitted as SLURM job {entry.slurm_id}")
        except SlurmError as error:
            if submit_limits.is_temporary(str(error)):
                self._notify(entry, f"waits for sbatch to accept it: {error}")
            elif entry.job and self._may_need_a_held_node(entry.job, str(error), excluded):
                self._notify(entry, "waits for our other jobs to leave a node that suits it")
            else:
                self._end(entry, f"sbatch refused it: {error}")

    def _may_need_a_held_node(self, job: Job, error: str, excluded: set[str]) -> bool:
        """Where the site hides its nodes, those that were free may all have other GPUs."""
        is_unsuited = self._nodes.is_blind(job) and "configuration is not available" in error
        return is_unsuited and any(held.nodes & excluded for held in self._held())

    def _widen(self, entry: _Entry, request: NodeRequest) -> None:
        """Let a queued job also start on nodes that none of our other jobs needs."""
        assert entry.job and entry.slurm_id
        nodes = placement.widened(request, entry.nodes, self._held(but=entry))
        rest = self._nodes.rest_of_partition(entry.job, nodes)
        if nodes != entry.nodes and queue.exclude(entry.slurm_id, rest):
            entry.nodes = nodes

    def _is_done(self, entry: _Entry) -> bool:
        if entry.job:
            return records.is_finished(self._run, entry.job)
        dataset = resources.converted_by(self._plan, entry.id)
        return dataset is not None and dataset.is_converted

    def _end(self, entry: _Entry, failure: str | None, *, cancel: bool = False) -> None:
        if cancel and entry.slurm_id:
            queue.cancel(entry.slurm_id)
        entry.outcome = Outcome(failure, entry.slurm_id)
        self._pace.note_change(time.monotonic())

    def _notify(self, entry: _Entry, message: str) -> None:
        """Show a message if it is new, or as a reminder during a long wait."""
        (last, when), now = entry.last_message, time.monotonic()
        if message != last or now - when > _REMINDER_SECONDS:
            tell(f"{entry.id} {message}")
            entry.last_message = message, now
