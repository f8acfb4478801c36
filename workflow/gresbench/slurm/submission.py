"""Decides when and where each waiting job is submitted, and submits it."""

import time
from collections import Counter

from gresbench.core.errors import tell
from gresbench.core.jobs import Job
from gresbench.slurm import placement, pools, queue, submit_limits
from gresbench.slurm.commands import SlurmError
from gresbench.slurm.job_table import Entry, JobTable
from gresbench.slurm.placement import HeldNodes, NodeRequest
from gresbench.slurm.tracker import NodeTracker

_SUBMITTING_SECONDS = 30  # of one poll, so that no job leaves the queue unseen meanwhile
_SPREADING_SECONDS = 3600  # repeats stop waiting for a node that has kept a job waiting this long


class Submitter:
    def __init__(self, jobs: JobTable, nodes: NodeTracker, max_jobs: float) -> None:
        self._jobs, self._nodes, self._max_jobs = jobs, nodes, max_jobs
        self._served: set[str] = set()  # nodes on which a job of ours has started

    def note_start(self, job: Job, nodes: frozenset[str]) -> None:
        self._nodes.started(job, nodes)
        self._served |= nodes

    def place(self) -> None:
        needs_nodes = any(entry.job for entry in self._jobs.waiting())
        if needs_nodes and (self._jobs.pace.survey_is_due or self._nodes.lacks_a_partition):
            self._nodes.refresh()
            self._jobs.pace.note_survey()
        found = {entry.id: self._request(entry) for entry in self._jobs.waiting()}
        self._jobs.pace.note_placing()
        requests = {job_id: request for job_id, request in found.items() if request}
        submitted = [
            entry for entry in self._jobs.waiting() if entry.slurm_id and entry.id in requests
        ]
        in_turn = self._in_turn()
        conversions = [entry.id for entry in in_turn if not entry.job]
        held_back = [requests[entry.id] for entry in in_turn if entry.id in requests]
        held_back.sort(key=lambda request: placement.precedence(request, self._served))
        assigned = placement.assign(held_back, self._held(), self._free_slots())
        self._submit_each(dict.fromkeys(conversions, frozenset[str]()) | assigned)
        for entry in submitted:
            self._widen(entry, requests[entry.id])
        has_queued = any(entry.queued_at for entry in self._jobs.unfinished())
        if held_back and not assigned and not has_queued:
            first = self._jobs.entries[held_back[0].job]
            self._jobs.notify(first, "waits for another run's jobs to end")

    def _request(self, entry: Entry) -> NodeRequest | None:
        """The nodes that a waiting job needs. Ends the job if it has long been stuck."""
        request, queued = None, self._jobs.queued.get(entry.slurm_id or "")
        blocker = queued.reason if queued and queued.is_blocked else None
        if entry.job:
            if queued and not entry.nodes:  # it was taken over
                rest = self._nodes.rest_of_partition(entry.job, queued.excluded)
                entry.nodes = frozenset(entry.job.hosts or rest)
            if queued and self._jobs.waited(entry) > _SPREADING_SECONDS:
                self._nodes.waited_long_for(entry.nodes)
            try:
                request = self._nodes.request(entry.job)
            except pools.NoNodes as error:
                blocker = str(error)
                if entry.stuck_since is None:
                    tell(f"{entry.id} cannot start, and may soon be given up: {error}")
        self._jobs.note_stuck(entry, blocker is not None)
        if self._jobs.is_stuck_too_long(entry):
            self._jobs.end(entry, f"could not start: {blocker}", cancel=True)
        return request

    def _in_turn(self) -> list[Entry]:
        """The unsubmitted jobs. Targets take turns, so that none can use up the cap on jobs."""
        load = Counter(entry.group[0] for entry in self._jobs.unfinished() if entry.slurm_id)
        unsubmitted, turn = [entry for entry in self._jobs.waiting() if not entry.slurm_id], {}
        for entry in unsubmitted:
            turn[entry.id] = load[entry.group[0]]
            load[entry.group[0]] += 1
        return sorted(unsubmitted, key=lambda entry: turn[entry.id])

    def _free_slots(self) -> float:
        return self._max_jobs - sum(bool(entry.slurm_id) for entry in self._jobs.unfinished())

    def _held(self, *, but: Entry | None = None) -> list[HeldNodes]:
        """The nodes of this run's measuring jobs, and of this user's jobs from other runs."""
        return [
            HeldNodes(entry.nodes, self._jobs.plan.targets[entry.job.target].share_nodes)
            for entry in self._jobs.unfinished()
            if entry.job and entry.slurm_id and entry is not but
        ] + [HeldNodes(other.nodes, shares=True) for other in self._jobs.of_other_runs()]

    def _submit_each(self, assigned: dict[str, frozenset[str]]) -> None:
        """Once sbatch says to wait, it is offered no more of that target's jobs this time."""
        began, told_to_wait = time.monotonic(), set()
        for job_id, nodes in assigned.items():
            entry = self._jobs.entries[job_id]
            if self._jobs.is_stopped or self._free_slots() <= 0:
                return
            if time.monotonic() - began > _SUBMITTING_SECONDS:
                self._jobs.pace.note_change(time.monotonic())  # the next poll goes on
                return
            if entry.group[0] not in told_to_wait:
                self._submit(entry, nodes)
                if not (entry.slurm_id or entry.outcome):
                    told_to_wait.add(entry.group[0])

    def _submit(self, entry: Entry, nodes: frozenset[str]) -> None:
        if self._jobs.is_done(entry):  # by an earlier invocation's job, since this one was planned
            self._jobs.end(entry, None)
            return
        entry.queued_at = entry.queued_at or time.monotonic()
        self._jobs.last_moved.setdefault(entry.group, entry.queued_at)
        excluded = self._nodes.avoided
        if entry.job:
            excluded = set() if entry.job.hosts else self._nodes.rest_of_partition(entry.job, nodes)
        name = queue.job_name(self._jobs.run, self._jobs.plan.id, entry.id)
        try:
            entry.slurm_id, entry.nodes = self._jobs.ready[entry.id](name, excluded), nodes
            tell(f"{entry.id} has been submitted as SLURM job {entry.slurm_id}")
        except SlurmError as error:
            if submit_limits.is_temporary(str(error)):
                self._jobs.notify(entry, f"waits for sbatch to accept it: {error}")
            elif entry.job and self._may_need_a_held_node(entry.job, str(error), excluded):
                self._jobs.notify(entry, "waits for our other jobs to leave a node that suits it")
            else:
                self._jobs.end(entry, f"sbatch refused it: {error}")

    def _may_need_a_held_node(self, job: Job, error: str, excluded: set[str]) -> bool:
        """Where the site hides its nodes, those that were free may all have other GPUs."""
        is_unsuited = self._nodes.is_blind(job) and "configuration is not available" in error
        return is_unsuited and any(held.nodes & excluded for held in self._held())

    def _widen(self, entry: Entry, request: NodeRequest) -> None:
        """Let a queued job also start on nodes that none of our other jobs needs."""
        assert entry.job and entry.slurm_id
        nodes = placement.widened(request, entry.nodes, self._held(but=entry))
        rest = self._nodes.rest_of_partition(entry.job, nodes)
        if nodes != entry.nodes and queue.exclude(entry.slurm_id, rest):
            entry.nodes = nodes
