"""Takes an invocation's jobs through SLURM: when and where each is submitted, and how it ends.

Every job ends in bounded time, with a cause, and no wait is silent.
"""

import math
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

from gresbench.core.errors import tell
from gresbench.core.jobs import Job
from gresbench.results import records
from gresbench.results.plan import Plan
from gresbench.slurm import cluster, commands, orphans, placement, pools, queue, resources
from gresbench.slurm.commands import SlurmError
from gresbench.slurm.placement import Holding, Want
from gresbench.slurm.queue import Queued
from gresbench.slurm.seating import Seating

# In polls, which the slurm profile makes every 15 s.
_POLLS_FOR_A_MEND = 20  # that a job may be stuck for: a node may only be rebooting
_POLLS_WITHOUT_AN_ANSWER = 240
_REMINDER_SECONDS = 1800
_SPREADING_SECONDS = 3600  # repeats stop waiting for a node that has kept a job waiting this long
_LONGEST_WAIT_MINUTES = 7 * 24 * 60

# Submits a job under a name, away from some nodes. Gives SLURM's id, or raises SlurmError.
Submit = Callable[[str, set[str]], str]


@dataclass(frozen=True)
class Outcome:
    failure: str | None  # None if all went well
    slurm_id: str | None = None


@dataclass
class _Ticket:
    """A job on its way."""

    id: str
    job: Job | None  # None for a conversion
    slurm_id: str | None = None
    nodes: frozenset[str] = frozenset()  # that it runs on, or may start on
    has_started: bool = False
    queued_at: float | None = None
    stuck_polls: int = 0
    said: tuple[str, float] = ("", 0.0)
    outcome: Outcome | None = None

    @property
    def line(self) -> tuple[str, ...]:
        """Jobs that agree in this wait for the same nodes."""
        return (self.job.target, *self.job.hosts) if self.job else (self.id,)


class Dispatcher:
    def __init__(
        self,
        run: Path,
        plan: Plan,
        pending: list[Job],
        refused: dict[str, str],
        most_jobs: float = math.inf,
        avoided: Iterable[str] = (),
    ) -> None:
        """`refused` gives the cause for each job that is not to be submitted."""
        self._run, self._plan, self._refused, self._most_jobs = run, plan, refused, most_jobs
        self._seating = Seating(run, plan, avoided)
        self._moved: dict[tuple[str, ...], float] = {}  # when each line was last seen to
        self._lock, self._is_stopped, self._silent_polls = threading.Lock(), False, 0
        self._tickets = {
            job_id: _Ticket(job_id, plan.jobs.get(job_id))
            for job_id in resources.of_jobs(plan, pending)
        }
        for job_id, queued in orphans.adopt(run, plan, set(self._tickets)).items():
            ticket = self._tickets[job_id]
            ticket.slurm_id, ticket.queued_at = queued.id, time.monotonic()

    def poll(self, ready: dict[str, Submit]) -> dict[str, Outcome]:
        """Move the jobs on that Snakemake has released, and return those that have ended."""
        with self._lock:
            if self._is_stopped:
                return {}
            for job_id in ready.keys() - self._tickets.keys():  # a conversion that has just ended
                self._tickets[job_id] = _Ticket(job_id, None, outcome=Outcome(None))
            try:
                queued = queue.read()
                self._seating.refresh(cluster.survey())
                self._claim_strays(queued)
                self._place(self._look(ready, queued), ready, queued)
                self._silent_polls = 0
            except SlurmError as error:
                if self._silent_polls == 0:
                    tell(f"SLURM does not answer, and will be asked again: {error}")
                self._silent_polls += 1
                if self._silent_polls > _POLLS_WITHOUT_AN_ANSWER:
                    for ticket in self._open():
                        self._end(ticket, f"SLURM stopped answering: {error}")
            tickets = (self._tickets[job_id] for job_id in ready)
            return {ticket.id: ticket.outcome for ticket in tickets if ticket.outcome}

    def cancel(self) -> None:
        with self._lock:
            self._is_stopped = True
            queue.cancel(*(ticket.slurm_id for ticket in self._open() if ticket.slurm_id))

    def _open(self) -> list[_Ticket]:
        return [ticket for ticket in self._tickets.values() if ticket.outcome is None]

    def _claim_strays(self, queued: dict[str, Queued]) -> None:
        """A busy SLURM can accept a job, and its sbatch still report a failure."""
        ours = (queue.tag_of(self._run), self._plan.id)
        for job in queued.values():
            if (job.owner, job.plan) == ours and not job.has_ended:
                ticket = self._tickets[job.job]
                if not (ticket.slurm_id or ticket.outcome):
                    ticket.slurm_id = job.id
                elif ticket.slurm_id != job.id:
                    queue.cancel(job.id)

    def _look(self, ready: dict[str, Submit], queued: dict[str, Queued]) -> list[Want]:
        """End the jobs that are over or hopeless. Returns what those that have not started want."""
        wants = []
        for ticket in self._open():
            hopeless = None
            if ticket.slurm_id:
                hopeless = self._follow(ticket, queued.get(ticket.slurm_id))
            elif ticket.id not in ready:
                continue
            elif ticket.id in self._refused:
                self._end(ticket, f"not submitted: {self._refused[ticket.id]}")
            if not (ticket.outcome or ticket.has_started):
                if want := self._want(ticket, hopeless):
                    wants.append(want)
                elif not (ticket.job or ticket.slurm_id or ticket.outcome) and self._room() > 0:
                    self._submit(ticket, ready[ticket.id], frozenset())
        return wants

    def _room(self) -> float:
        return self._most_jobs - sum(bool(ticket.slurm_id) for ticket in self._open())

    def _place(
        self, wants: list[Want], ready: dict[str, Submit], queued: dict[str, Queued]
    ) -> None:
        submitted = [want for want in wants if self._tickets[want.job].slurm_id]
        # Targets take turns, so that one with a long queue cannot use up the cap on jobs.
        load, turn = Counter(own.line[0] for own in self._open() if own.slurm_id), {}
        for ticket in (self._tickets[want.job] for want in wants):
            if not ticket.slurm_id:
                turn[ticket.id] = load[ticket.line[0]]
                load[ticket.line[0]] += 1
        held_back = sorted((own for own in wants if own.job in turn), key=lambda own: turn[own.job])
        dealt = placement.deal(held_back, self._held(queued), self._room())
        for job_id, nodes in dealt.items():
            self._submit(self._tickets[job_id], ready[job_id], nodes)
        for want in submitted:
            self._widen(self._tickets[want.job], want, queued)
        if held_back and not dealt and not any(own.queued_at for own in self._open()):
            self._say(self._tickets[held_back[0].job], "waits for another run's jobs to end")

    def _follow(self, ticket: _Ticket, queued: Queued | None) -> str | None:
        """Look at a submitted job. Returns SLURM's reason if it will never start it."""
        title = f"SLURM job {ticket.slurm_id}"
        if queued is None:
            self._end(ticket, None if self._is_done(ticket) else f"{title} left the queue unseen")
            return None
        if queued.is_waiting:
            ticket.has_started = False
            if queued.reason != "None":  # which is all that SLURM says until it has looked
                self._say(ticket, f"waits as {title}: {queued.reason}")
            if ticket.job and not ticket.nodes:  # it was taken over
                rest = self._seating.others(ticket.job, queued.excluded)
                ticket.nodes = frozenset(ticket.job.hosts or rest)
            return queued.reason if queued.is_hopeless else None
        if ticket.job and not ticket.has_started:
            self._seating.started(ticket.job, queued.nodes)
        self._moved[ticket.line] = time.monotonic()
        ticket.nodes, ticket.has_started = queued.nodes or ticket.nodes, True
        ticket.stuck_polls = ticket.stuck_polls + 1 if queued.state == "COMPLETING" else 0
        if queued.has_ended:
            cause = f"{title} {queue.ENDINGS[queued.state]}"
            self._end(ticket, None if queued.state == "COMPLETED" else cause)
        elif queued.state in ("SUSPENDED", "STOPPED"):  # its clock runs on, which voids its times
            self._end(ticket, f"{title} was suspended, and so was cancelled", cancel=True)
        elif ticket.stuck_polls > _POLLS_FOR_A_MEND:
            self._end(ticket, None if self._is_done(ticket) else f"{title} hangs in COMPLETING")
        return None

    def _want(self, ticket: _Ticket, hopeless: str | None) -> Want | None:
        """What a job that has not started needs. It is given up if it cannot have that."""
        want, longest, now = None, _LONGEST_WAIT_MINUTES, time.monotonic()
        # One that we hold back has waited since its line last moved, so all give up together.
        waited = now - (ticket.queued_at or self._moved.get(ticket.line, now))
        if ticket.job:
            longest = self._plan.targets[ticket.job.target].max_wait or longest
            if ticket.slurm_id and waited > _SPREADING_SECONDS:
                self._seating.waited_long_for(ticket.nodes)
            try:
                want = self._seating.want(ticket.job)
            except pools.NoNodes as error:
                hopeless = str(error)
                if not ticket.stuck_polls:
                    tell(f"{ticket.id} cannot start, and may soon be given up: {error}")
        ticket.stuck_polls = ticket.stuck_polls + 1 if hopeless else 0
        if ticket.stuck_polls > _POLLS_FOR_A_MEND:
            self._end(ticket, f"could not start: {hopeless}", cancel=True)
        elif waited > 60 * longest:
            cause = f"did not start within its `max_wait` of {longest} minutes"
            why = ticket.said[0] or "was behind our other jobs"
            self._end(ticket, f"{cause}; it {why}", cancel=True)
        return None if ticket.outcome else want

    def _held(self, queued: dict[str, Queued]) -> list[Holding]:
        """By this run's timed jobs, and by those of this user's other runs that have started."""
        tag = queue.tag_of(self._run)
        return [
            Holding(ticket.nodes, self._plan.targets[ticket.job.target].share_nodes)
            for ticket in self._open()
            if ticket.job and ticket.slurm_id
        ] + [
            Holding(other.nodes, shares=True)
            for other in queued.values()
            if other.owner != tag and other.state == "RUNNING"
        ]

    def _submit(self, ticket: _Ticket, submit: Submit, own: frozenset[str]) -> None:
        if self._is_done(ticket):  # by an earlier invocation's job, since this one was planned
            self._end(ticket, None)
            return
        ticket.queued_at = ticket.queued_at or time.monotonic()
        self._moved.setdefault(ticket.line, ticket.queued_at)
        excluded = self._seating.avoided
        if ticket.job:
            excluded = set() if ticket.job.hosts else self._seating.others(ticket.job, own)
        try:
            ticket.slurm_id = submit(queue.job_name(self._run, self._plan.id, ticket.id), excluded)
            ticket.nodes = own
        except SlurmError as error:
            if commands.is_passing(str(error)):
                self._say(ticket, f"waits for sbatch to accept it: {error}")
            else:
                self._end(ticket, f"sbatch refused it: {error}")

    def _widen(self, ticket: _Ticket, want: Want, queued: dict[str, Queued]) -> None:
        """Let a queued job also start on nodes that no other job of ours has a use for."""
        assert ticket.job and ticket.slurm_id
        more = ticket.nodes.union(placement.options(want, self._held(queued)))
        rest = self._seating.others(ticket.job, more)
        if more != ticket.nodes and queue.exclude(ticket.slurm_id, rest):
            ticket.nodes = more

    def _is_done(self, ticket: _Ticket) -> bool:
        if ticket.job:
            return records.is_finished(self._run, ticket.job)
        dataset = resources.converted_by(self._plan, ticket.id)
        return dataset is not None and dataset.is_converted

    def _end(self, ticket: _Ticket, failure: str | None, *, cancel: bool = False) -> None:
        if cancel and ticket.slurm_id:
            queue.cancel(ticket.slurm_id)
        ticket.outcome = Outcome(failure, ticket.slurm_id)

    def _say(self, ticket: _Ticket, news: str) -> None:
        """Tell of a change, and remind of a long wait."""
        (last, when), now = ticket.said, time.monotonic()
        if news != last or now - when > _REMINDER_SECONDS:
            tell(f"{ticket.id} {news}")
            ticket.said = news, now
