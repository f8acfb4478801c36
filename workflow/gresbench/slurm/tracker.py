"""Which nodes can take a job, and which nodes the repeats of each case have used."""

import functools
from collections import Counter, defaultdict
from collections.abc import Iterable
from pathlib import Path

from gresbench.core.jobs import Job
from gresbench.results import records
from gresbench.results.plan import Plan
from gresbench.slurm import cluster, rerouting, resources, sbatch, topology
from gresbench.slurm.cluster import Node
from gresbench.slurm.placement import NodeRequest


class NodeTracker:
    def __init__(self, run: Path, plan: Plan, jobs: list[Job], avoided: Iterable[str] = ()) -> None:
        self._plan, self.avoided = plan, set(avoided)
        self._cluster: list[Node] = []
        self._surveyed: set[str] = set()
        self._pools: dict[object, list[Node]] = {}
        self._slow: set[str] = set()
        self._leaves = functools.cache(topology.read)
        # A submit filter goes by what a job asks for, so equal requests end up in one place.
        self._requests = {
            job.id: resources.for_measuring(plan, job).anywhere()
            for job in jobs
            if plan.targets[job.target].partition
        }
        self._routes = {
            request: frozenset({sbatch.destination(request)}) for request in self._requests.values()
        }
        self._seen = dict(self._routes)  # also where earlier jobs went
        self._visits: dict[tuple[str, str], Counter[str]] = defaultdict(Counter)
        for attempts in records.read_run(run).values():
            if records.is_settled(attempts):
                record = records.counted(attempts)
                self._visits[record.target.name, record.case.id].update(record.nodes)

    @property
    def lacks_a_partition(self) -> bool:
        return not self._partitions() <= self._surveyed

    def is_blind(self, job: Job) -> bool:
        """Whether nothing says which nodes of its partition suit the job."""
        is_named = job.hosts or self._plan.targets[job.target].nodelist
        return not is_named and any(node.is_hidden for node in self._cluster[:1])

    def _partitions(self) -> set[str]:
        return {request.partition or "" for request in self._routes}.union(*self._seen.values())

    def refresh(self) -> None:
        wanted = self._partitions()
        self._cluster, self._surveyed, self._pools = cluster.survey(wanted), wanted, {}

    def partitions_seen(self, job: Job) -> frozenset[str]:
        """That such a job has ended up in. Placement covers no others."""
        return self._seen[self._requests[job.id]]

    def seen_in(self, job: Job, found: frozenset[str]) -> None:
        request = self._requests[job.id]
        self._routes[request], self._seen[request] = found, self._seen[request] | found

    def request(self, job: Job) -> NodeRequest:
        """Raises NoNodes if too few nodes can take the job."""
        target, route = self._plan.targets[job.target], self._routes[self._requests[job.id]]
        size = (job.target, route, job.devices, job.nodes, *job.hosts)
        if size not in self._pools:
            usable = [node for node in self._cluster if node.name not in self.avoided]
            self._pools[size] = rerouting.pool(usable, target, job, route)
        pool, is_blind = self._pools[size], self.is_blind(job)
        reserved = () if target.reservation else (node.name for node in pool if node.is_reserved)
        # A repeat cannot wait for a node that may not suit it.
        visits = Counter[str]() if is_blind else self._visits[job.target, job.case_ids[0]]
        slow, leaves = frozenset({*self._slow, *reserved}), []
        if target.one_switch and job.nodes > 1:
            leaves = topology.large_enough(self._leaves(min(route)), pool, job.nodes)
        is_pinned = target.each_node and bool(job.hosts)
        return NodeRequest(
            job.id, job.nodes, pool, visits, target.share_nodes, slow, leaves, is_blind, is_pinned
        )

    def rest_of_partition(self, job: Job, nodes: frozenset[str]) -> set[str]:
        """The nodes that SLURM could give a job, and that are not among `nodes`."""
        seen = self.partitions_seen(job)
        return {node.name for node in self._cluster if node.partition in seen} - nodes

    def started(self, job: Job, nodes: frozenset[str]) -> None:
        self._visits[job.target, job.case_ids[0]].update(nodes)
        self._slow -= nodes

    def waited_long_for(self, nodes: frozenset[str]) -> None:
        self._slow |= nodes
