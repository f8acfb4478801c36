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
    limits, trial, found = Limits(), functools.cache(_trial), {}
    for job_id, asked in resources.of_jobs(plan, jobs).items():
        job, gpu_type = plan.jobs.get(job_id), None
        try:
            if job:
                pools.for_job(cluster, plan.targets[job.target], job)
                gpu_type = plan.targets[job.target].gpu_type
            elif asked.slurm_partition:
                pools.in_partition(cluster, asked.slurm_partition)
        except pools.NoNodes as error:
            found[job_id] = str(error)
            continue
        gpus = job.devices if job and plan.targets[job.target].device_kind == "gpu" else 0
        place = (asked.slurm_partition or "", asked.qos, asked.slurm_account)
        # One trial stands for all the nodes of `each_node`.
        general = resources.for_measuring(plan, replace(job, hosts=[])) if job else asked
        if cause := limits.excess(_amounts(asked, gpus, gpu_type), *place) or trial(general):
            found[job_id] = cause + ("" if job else " (the key `conversion` places this job)")
    return found


def in_brief(found: dict[str, str]) -> list[str]:
    """A line for each target and cause."""
    counts = Counter((job_id.partition("/")[0], cause) for job_id, cause in found.items())
    return [
        f"{name}{f' ({count} jobs)' if count > 1 else ''}: {cause}"
        for (name, cause), count in counts.items()
    ]


def _amounts(asked: Resources, gpus: int, gpu_type: str | None) -> Amounts:
    return {
        "time": asked.runtime,
        "node": asked.nodes,
        "gres/gpu": gpus,
        f"gres/gpu:{gpu_type}".lower(): gpus,
        "cpu": asked.cpus_per_task * asked.nodes,
        "mem": asked.mem_mb * asked.nodes,
    }


def _trial(asked: Resources) -> str:
    """What sbatch has against a job: its account, its QoS, or a rule of the site's own."""
    try:
        commands.ask("sbatch", "--test-only", *asked.options(), "--wrap=true")
    except SlurmError as error:
        if not commands.is_passing(str(error)):
            names = {"account": asked.slurm_account, "qos": asked.qos}
            blamed = [
                f" (`{k}` is {v or 'unset'})" for k, v in names.items() if k in str(error).lower()
            ]
            return f"sbatch refuses it: {error}{''.join(blamed)}"
    return ""
