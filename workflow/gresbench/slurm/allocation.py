"""The allocation that this process runs in, and whether it is what the target asked for."""

import os
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import TypeVar

from gresbench.core.errors import CaseError
from gresbench.core.jobs import Job, Target
from gresbench.core.plurals import counted
from gresbench.core.record import AllocationFacts
from gresbench.slurm import cluster, commands, hostlist, pools, rerouting, topology
from gresbench.slurm.commands import SlurmError

T = TypeVar("T")
_TRIES = 3


@dataclass(frozen=True)
class Allocation:
    id: str
    partition: str
    nodes: list[str]
    cpus: int
    queue_wait_seconds: int | None
    end: int | None  # SLURM's clock started before ours, and a site may cut the limit
    start: int | None = None
    # YES if other jobs may be on its CPUs. Whole nodes give NO; from SLURM 26.05, so do most jobs.
    over_subscribe: str = ""
    switches: list[str] | None = None  # the leaf switch of each node

    @property
    def is_oversubscribed(self) -> bool:
        return self.over_subscribe == "YES"

    def facts(self) -> AllocationFacts:
        return AllocationFacts(
            nodes=self.nodes,
            queue_wait_seconds=self.queue_wait_seconds,
            partition=self.partition,
            switches=self.switches,
            oversubscribed=self.is_oversubscribed,
        )

    def mismatch(self, target: Target, job: Job) -> str | None:
        """Sites' submit filters can change a job, and its figures would carry the wrong name."""
        allowed, switches = job.hosts or target.nodelist or self.nodes, set(self.switches or ())
        if self.partition != target.partition and (doubt := self._doubt(target, job)):
            asked, got = f"partition {target.partition}", f"is in {self.partition}"
            if target.device_kind == "gpu":
                got += f", whose GPUs may differ: {doubt}; to measure them, name that `partition`"
        elif len(self.nodes) != job.nodes:
            asked, got = counted(job.nodes, "node"), f"has {len(self.nodes)}"
        elif not set(self.nodes) <= set(allowed):
            asked, got = hostlist.compress(allowed), f"is on {hostlist.compress(self.nodes)}"
        elif target.exclusive and self.over_subscribe in ("YES", "OK"):
            asked, got = "whole nodes", f"may share them (OverSubscribe={self.over_subscribe})"
        elif target.one_switch and job.nodes > 1 and len(switches) != 1:
            under = " and ".join(sorted(switches)) or "switches that SLURM does not name"
            asked, got = "one switch", f"is under {under}"
        else:
            return None
        return f"asked for {asked}, but job {self.id} {got}"

    def _doubt(self, target: Target, job: Job) -> str | None:
        """Why its nodes, in another partition, may not be like the target's."""
        if set(self.nodes) == set(job.hosts):
            return None
        both = {self.partition, target.partition or ""}
        nodes = _patiently(lambda: cluster.survey(both), "sinfo did not describe the job's nodes")
        granted = [n for n in nodes if n.partition == self.partition and n.name in self.nodes]
        if len(granted) < len(self.nodes):
            return "sinfo does not show them"
        try:
            asked_for = pools.of_target(nodes, target)
        except (pools.NoNodes, SlurmError) as error:
            return str(error)
        return next(filter(None, (rerouting.doubt(n, asked_for, target) for n in granted)), None)


def job_id() -> str | None:
    return os.environ.get("SLURM_JOB_ID")


def current() -> Allocation:
    """From squeue, since a job's variables do not hold all of it."""
    if (job := job_id()) is None:
        raise CaseError("wrong_device", "the target has a partition, but this is no SLURM job")
    granted = _patiently(lambda: _read(job), f"squeue did not say what job {job} was given")
    with suppress(CaseError):  # the switches then stay unknown
        leaves = _patiently(lambda: topology.read(granted.partition), "no topology")
        granted = replace(granted, switches=topology.switches_of(leaves, granted.nodes))
    return granted


def _read(job: str) -> Allocation:
    output = commands.run("squeue", "-h", f"--jobs={job}", "-o", "%P|%N|%C|%h|%V|%S|%e")
    partition, nodes, cpus, sharing, *times = output.strip().split("|")
    submitted, started, end = (int(t) if t.isdecimal() else None for t in times)
    wait = started - submitted if started and submitted else None
    used = partition.partition(",")[0]  # of several that it was queued in, SLURM puts this first
    return Allocation(job, used, hostlist.expand(nodes), int(cpus), wait, end, started, sharing)


def _patiently(ask: Callable[[], T], failure: str) -> T:
    for tries_left in reversed(range(_TRIES)):
        try:
            return ask()
        except (SlurmError, ValueError) as error:
            problem = error
            time.sleep(5 if tries_left else 0)
    raise CaseError("failed", f"{failure}: {problem}")
