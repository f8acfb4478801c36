"""Assigns nodes to our jobs, so that no two share a node and repeats use different nodes.

Each queued job gets a set of nodes, and SLURM picks among them. A job with one named node would
wait for that node while others became free.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from gresbench.core.jobs import Job
from gresbench.results import records
from gresbench.results.plan import Plan
from gresbench.slurm import pools
from gresbench.slurm.cluster import Node


@dataclass(frozen=True)
class NodeRequest:
    job: str
    count: int  # of nodes
    pool: list[Node]  # that can take it
    visits: Counter[str] = field(default_factory=Counter)  # of each node, by the other repeats
    shares: bool = False  # whether it may run beside another that shares
    slow: frozenset[str] = frozenset()  # nodes that a repeat should not wait for


@dataclass(frozen=True)
class HeldNodes:
    nodes: frozenset[str]
    shares: bool = False


def candidates(request: NodeRequest, held: Sequence[HeldNodes]) -> list[str]:
    """The free nodes among those that its repeats have used least, idle ones first."""
    taken = {name for use in held if not (use.shares and request.shares) for name in use.nodes}
    visits = sorted(request.visits[n.name] for n in request.pool if n.name not in request.slow)
    max_visits = visits[request.count - 1] if len(visits) >= request.count else math.inf
    free = [n for n in request.pool if n.name not in taken and request.visits[n.name] <= max_visits]
    free.sort(key=lambda n: (n.name in request.slow, n.state[:4] != "idle", n.state[:5] == "alloc"))
    return [node.name for node in free]


def assign(
    requests: Sequence[NodeRequest], held: Sequence[HeldNodes], max_jobs: float = math.inf
) -> dict[str, frozenset[str]]:
    """Give nodes to each job, in order, that can have enough now. Stop after `max_jobs` jobs."""
    held, assigned = list(held), dict[str, frozenset[str]]()
    for index, request in enumerate(requests):
        if len(assigned) >= max_jobs:
            break
        if not (free := candidates(request, held)):
            continue
        if len(free) >= request.count:
            names = set(free)
            rivals = sum(any(n.name in names for n in other.pool) for other in requests[index:])
            share = max(request.count, len(free) // int(min(rivals, max_jobs - len(assigned))))
            assigned[request.job] = frozenset(free if request.shares else free[:share])
        # A job of several nodes keeps those that are free, or smaller jobs would starve it.
        held.append(HeldNodes(assigned.get(request.job, frozenset(free)), request.shares))
    return assigned


class NodeTracker:
    """Which nodes can take a job, and which nodes the repeats of each case have used."""

    def __init__(self, run: Path, plan: Plan, avoided: Iterable[str] = ()) -> None:
        self._plan, self.avoided = plan, set(avoided)
        self._cluster: list[Node] = []
        self._pools: dict[object, list[Node]] = {}
        self._slow: set[str] = set()
        self._visits: dict[tuple[str, str], Counter[str]] = defaultdict(Counter)
        for attempts in records.read_run(run).values():
            if records.is_settled(attempts):
                record = records.counted(attempts)
                self._visits[record.target.name, record.case.id].update(record.nodes)

    def refresh(self, cluster: list[Node]) -> None:
        self._cluster, self._pools = cluster, {}

    def request(self, job: Job) -> NodeRequest:
        """Raises NoNodes if too few nodes can take the job."""
        target = self._plan.targets[job.target]
        size = (job.target, job.devices, job.nodes, *job.hosts)
        if size not in self._pools:
            usable = [node for node in self._cluster if node.name not in self.avoided]
            self._pools[size] = pools.for_job(usable, target, job)
        pool = self._pools[size]
        reserved = () if target.reservation else (node.name for node in pool if node.is_reserved)
        visits = self._visits[job.target, job.case_ids[0]]
        slow = frozenset({*self._slow, *reserved})
        return NodeRequest(job.id, job.nodes, pool, visits, target.share_nodes, slow)

    def rest_of_partition(self, job: Job, nodes: frozenset[str]) -> set[str]:
        """The nodes of a job's partition that are not among `nodes`."""
        partition = self._plan.targets[job.target].partition
        return {node.name for node in self._cluster if node.partition == partition} - nodes

    def started(self, job: Job, nodes: frozenset[str]) -> None:
        self._visits[job.target, job.case_ids[0]].update(nodes)
        self._slow -= nodes

    def waited_long_for(self, nodes: frozenset[str]) -> None:
        self._slow |= nodes
