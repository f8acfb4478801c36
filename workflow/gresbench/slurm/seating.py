"""What an invocation knows of the nodes: which can take a job, and which its repeats have used."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from pathlib import Path

from gresbench.core.jobs import Job
from gresbench.results import records
from gresbench.results.plan import Plan
from gresbench.slurm import pools
from gresbench.slurm.cluster import Node
from gresbench.slurm.placement import Want


class Seating:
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

    def want(self, job: Job) -> Want:
        """Raises NoNodes."""
        target, size = (
            self._plan.targets[job.target],
            (job.target, job.devices, job.nodes, *job.hosts),
        )
        if size not in self._pools:
            usable = [node for node in self._cluster if node.name not in self.avoided]
            self._pools[size] = pools.for_job(usable, target, job)
        pool = self._pools[size]
        taken = () if target.reservation else (node.name for node in pool if node.is_reserved)
        visits, slow = self._visits[job.target, job.case_ids[0]], frozenset({*self._slow, *taken})
        return Want(job.id, job.nodes, pool, visits, target.share_nodes, slow)

    def others(self, job: Job, own: frozenset[str]) -> set[str]:
        """The rest of a job's partition."""
        partition = self._plan.targets[job.target].partition
        return {node.name for node in self._cluster if node.partition == partition} - own

    def started(self, job: Job, nodes: frozenset[str]) -> None:
        self._visits[job.target, job.case_ids[0]].update(nodes)
        self._slow -= nodes

    def waited_long_for(self, nodes: frozenset[str]) -> None:
        self._slow |= nodes
