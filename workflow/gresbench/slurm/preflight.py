"""Finds the jobs that SLURM would refuse, or accept and never start."""

import functools
from collections import Counter
from dataclasses import replace

from gresbench.core.jobs import Job
from gresbench.results.plan import Plan
from gresbench.slurm import commands, pools, resources
from gresbench.slurm.cluster import Node
from gresbench.slurm.commands import SlurmError
from gresbench.slurm.limits import Amounts, Limits
from gresbench.slurm.resources import Resources


def obstacles(plan: Plan, jobs: list[Job], cluster: list[Node]) -> dict[str, str]:
    """Why each such job cannot run, by its id. Conversions that the jobs need are checked too."""
    limits, test, found = Limits(), functools.cache(_test_submission), {}
    for job_id, request in resources.of_jobs(plan, jobs).items():
        job, gpu_type = plan.jobs.get(job_id), None
        try:
            if job:
                pools.for_job(cluster, plan.targets[job.target], job)
                gpu_type = plan.targets[job.target].gpu_type
            elif request.slurm_partition:
                pools.in_partition(cluster, request.slurm_partition)
        except pools.NoNodes as error:
            found[job_id] = str(error)
            continue
        gpus = job.devices if job and plan.targets[job.target].device_kind == "gpu" else 0
        place = (request.slurm_partition or "", request.qos, request.slurm_account)
        # One test covers all the nodes of `each_node`.
        general = resources.for_measuring(plan, replace(job, hosts=[])) if job else request
        if cause := limits.excess(_amounts(request, gpus, gpu_type), *place) or test(general):
            found[job_id] = cause + ("" if job else " (the key `conversion` places this job)")
    return found


def summarise(found: dict[str, str]) -> list[str]:
    """A line for each target and cause."""
    counts = Counter((job_id.partition("/")[0], cause) for job_id, cause in found.items())
    return [
        f"{name}{f' ({count} jobs)' if count > 1 else ''}: {cause}"
        for (name, cause), count in counts.items()
    ]


def _amounts(request: Resources, gpus: int, gpu_type: str | None) -> Amounts:
    return {
        "time": request.runtime,
        "node": request.nodes,
        "gres/gpu": gpus,
        f"gres/gpu:{gpu_type}".lower(): gpus,
        "cpu": request.cpus_per_task * request.nodes,
        "mem": request.mem_mb * request.nodes,
    }


def _test_submission(request: Resources) -> str:
    """Why sbatch would refuse a job, such as its account or QoS. Empty if it would accept it."""
    try:
        commands.run("sbatch", "--test-only", *request.options(), "--wrap=true")
    except SlurmError as error:
        if not commands.is_temporary(str(error)):
            names = {"account": request.slurm_account, "qos": request.qos}
            hints = [
                f" (`{k}` is {v or 'unset'})" for k, v in names.items() if k in str(error).lower()
            ]
            return f"sbatch refuses it: {error}{''.join(hints)}"
    return ""
