"""Finds the jobs that SLURM would refuse, accept and never start, or start where they must fail."""

import functools
import os
from collections import Counter
from collections.abc import Callable
from dataclasses import replace

from gresbench.core.jobs import Job
from gresbench.results.plan import Plan
from gresbench.slurm import architectures, pools, rerouting, resources, sbatch
from gresbench.slurm.cluster import Node
from gresbench.slurm.guarantees import Guarantees
from gresbench.slurm.limits import Amounts, Limits
from gresbench.slurm.resources import Resources


def obstacles(plan: Plan, jobs: list[Job], cluster: list[Node]) -> dict[str, str]:
    """Why each such job cannot run, by its id. Conversions that the jobs need are checked too."""
    limits, test, found = Limits(), functools.cache(sbatch.refusal), {}
    guarantees, measuring = Guarantees(cluster), _MeasuringPools(plan, cluster)
    for job_id, request in resources.of_jobs(plan, jobs).items():
        job = plan.jobs.get(job_id)
        try:
            pool = measuring.of(job) if job else _converting_pool(request, cluster)
        except pools.NoNodes as error:
            found[job_id] = str(error)
            continue
        asked = _amounts(request, pool) | (_gpus(plan, job) if job and request.gres else {})
        place = (request.partition or "", request.qos, request.account)
        # One test covers all the nodes of `each_node`.
        general = resources.for_measuring(plan, replace(job, hosts=[])) if job else request
        if cause := limits.excess(asked, *place, whole_nodes=request.exclusive) or test(general):
            found[job_id] = cause + ("" if job else " (the key `conversion` places this job)")
        elif job:
            partition = sbatch.destination(general)
            broken = guarantees.broken(plan.targets[job.target], job, partition)
            broken = broken or _held_by_the_driver(job, request)
            if cause := broken or _moved_away(plan, job, cluster, partition, test):
                found[job_id] = cause
    return found


def _held_by_the_driver(job: Job, request: Resources) -> str:
    """Under scrontab or sbatch, the driver is itself a job on some node."""
    node = os.environ.get("SLURMD_NODENAME")
    if not (request.exclusive and node in job.hosts):
        return ""
    return (
        f"it needs the whole of {node}, where gresbench itself runs as a job; "
        "start gresbench on a login node, or in a partition that it does not measure"
    )


def _moved_away(
    plan: Plan, job: Job, cluster: list[Node], partition: str, test: Callable[[Resources], str]
) -> str:
    """Why a job that the site moves to `partition` could give no figure. Empty if it could."""
    target = plan.targets[job.target]
    if target.device_kind != "gpu" or partition == target.partition:
        return ""
    own = pools.for_job(cluster, target, replace(job, hosts=[]))
    asked_for = pools.of_target(cluster, target)
    doubts = [rerouting.doubt(n, asked_for, target) for n in cluster if n.partition == partition]
    # A filter may list several partitions, of which a test shows one.
    on_its_own = replace(job, hosts=[node.name for node in own[: job.nodes]])
    if not (doubts and all(doubts) and test(resources.for_measuring(plan, on_its_own))):
        return ""
    return (
        f"the site moves its jobs to {partition}, whose GPUs may differ: {doubts[0]}; "
        "to measure them, name that `partition`"
    )


def summarise(found: dict[str, str]) -> list[str]:
    """A line for each target and cause."""
    counts = Counter((job_id.partition("/")[0], cause) for job_id, cause in found.items())
    return [
        f"{name}{f' ({count} jobs)' if count > 1 else ''}: {cause}"
        for (name, cause), count in counts.items()
    ]


class _MeasuringPools:
    """Goes through the cluster once for each target, since `each_node` has jobs for every node."""

    def __init__(self, plan: Plan, cluster: list[Node]) -> None:
        self._plan, self._cluster = plan, cluster
        self._nodes = functools.cache(self._look_up)

    def of(self, job: Job) -> list[Node]:
        nodes, cause = self._nodes(job.target, self._plan.framework_of(job))
        if cause:
            raise pools.NoNodes(cause)
        pinned = [nodes[name] for name in job.hosts if name in nodes]
        return pools.among(pinned or list(nodes.values()), self._plan.targets[job.target], job)

    def _look_up(self, name: str, framework: str) -> tuple[dict[str, Node], str]:
        """The target's nodes by name, and why it can run no job, if so."""
        target = self._plan.targets[name].for_framework(framework)
        try:
            nodes = pools.of_target(self._cluster, target)
        except pools.NoNodes as error:
            return {}, str(error)
        has_its_own = target.python or target.container
        cause = "" if has_its_own else architectures.target_obstacle(nodes)
        return {node.name: node for node in nodes}, cause or ""


def _converting_pool(request: Resources, cluster: list[Node]) -> list[Node]:
    """It runs in Snakemake's Python, on any node of its partition."""
    if request.partition:
        nodes = pools.in_partition(cluster, request.partition)
    else:
        nodes = [node for node in cluster if node.in_default_partition]
    if cause := architectures.mismatch([node for node in nodes if node.gpus or not request.gres]):
        raise pools.NoNodes(
            f"it needs Snakemake's Python, but in partition {nodes[0].partition}, {cause}; "
            "name other nodes with `conversion: {partition: NAME}`"
        )
    return nodes


def _amounts(request: Resources, pool: list[Node]) -> Amounts:
    """A job that holds whole nodes has all of their CPUs counted against it."""
    whole = min((node.cpus for node in pool), default=0) if request.exclusive else 0
    return {
        "time": request.minutes,
        "node": request.nodes,
        "cpu": max(request.cpus, whole) * request.nodes,
        "mem": (request.megabytes or 0) * request.nodes,
    }


def _gpus(plan: Plan, job: Job) -> Amounts:
    typed = f"gres/gpu:{plan.targets[job.target].gpu_type}".lower()
    return {"gres/gpu": job.devices, typed: job.devices}
