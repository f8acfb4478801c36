"""What a job asks for, as resources for the SLURM plugin. None leaves an option out."""

import shlex
from dataclasses import dataclass

from gresbench.core.jobs import Job
from gresbench.data.sources import SAMPLE, Dataset
from gresbench.results.plan import Plan
from gresbench.slurm import hostlist

_CONVERSION_CPUS, _CONVERSION_MEGABYTES, _CONVERSION_MINUTES = 4, 4000, 240
_STAGING_MINUTES = 30


@dataclass(frozen=True)
class Resources:
    cpus_per_task: int
    mem_mb: int
    runtime: int
    slurm_partition: str | None = None
    slurm_account: str | None = None
    qos: str | None = None
    constraint: str | None = None
    gres: str | None = None
    slurm_extra: str | None = None
    nodes: int = 1
    tasks_per_gpu: int = 0  # if unset, the plugin uses `tasks`, and starts a task for each GPU

    # With `mpi`, the plugin does not start srun, so the job can start one across its nodes.
    @property
    def mpi(self) -> str | None:
        return "srun" if self.nodes > 1 else None

    @property
    def tasks(self) -> int | None:
        return self.nodes if self.nodes > 1 else None

    def options(self) -> list[str]:
        """The same request as sbatch's options."""
        named = {
            "partition": self.slurm_partition,
            "account": self.slurm_account,
            "qos": self.qos,
            "time": self.runtime,
            "nodes": self.nodes,
            "ntasks": self.tasks or (None if self.gres else 1),
            "gres": self.gres,
            "cpus-per-task": self.cpus_per_task,
            "mem": self.mem_mb,
            "constraint": self.constraint,
        }
        given = [f"--{name}={value}" for name, value in named.items() if value is not None]
        return [*given, *shlex.split(self.slurm_extra or "")]


def for_measuring(plan: Plan, job: Job) -> Resources:
    """One task on each node, which holds all of the job's GPUs there.

    This asks by `gres`. The plugin's `gpu` resource can start one task for each GPU, or spread the
    GPUs over nodes, and either gives a wrong number.
    """
    target, minutes, count = plan.targets[job.target], plan.time_limit(job), job.devices_per_node
    assert target.cpus_per_device and target.mem_per_device and minutes
    gres, extra = None, []
    if target.device_kind == "gpu":
        gpus = f"{target.gpu_type}:{count}" if target.gpu_type else str(count)
        if "-" in gpus:  # the plugin refuses a hyphen in `gres`
            extra.append(f"--gpus-per-node={gpus}")
        else:
            gres = f"gpu:{gpus}"
    if job.nodes > 1:
        extra.append("--ntasks-per-node=1")
    if job.hosts:
        extra.append(f"--nodelist={hostlist.compress(job.hosts)}")
    if target.reservation:
        extra.append(f"--reservation={target.reservation}")
    if target.exclusive:
        extra.append("--exclusive")
    return Resources(
        cpus_per_task=target.cpus_per_device * count,
        mem_mb=target.mem_per_device * count,
        runtime=minutes,
        slurm_partition=target.partition,
        slurm_account=target.account,
        qos=target.qos,
        constraint=target.constraint,
        gres=gres,
        slurm_extra=shlex.join(extra) or None,
        nodes=job.nodes,
    )


def for_converting(plan: Plan, dataset: Dataset) -> Resources:
    """As `conversion` says; else in a CPU target's partition; else in the cluster's default."""
    given = plan.config.get("conversion", {})
    remote = [target for target in plan.targets.values() if target.partition]
    cpu_target = next((target for target in remote if target.device_kind == "cpu"), None)
    if "partition" in given:
        cpu_target = None
    account = next((t.account for t in (cpu_target, *remote) if t and t.account), None)
    is_small = dataset.kind == "arrays"
    return Resources(
        cpus_per_task=1 if is_small else given.get("cpus", _CONVERSION_CPUS),
        mem_mb=_CONVERSION_MEGABYTES,
        runtime=given.get("time_limit", _STAGING_MINUTES if is_small else _CONVERSION_MINUTES),
        slurm_partition=given.get("partition", cpu_target and cpu_target.partition),
        slurm_account=given.get("account", account),
        qos=given.get("qos", cpu_target and cpu_target.qos),
        gres=f"gpu:{given['gpus']}" if "gpus" in given else None,
    )


def of_jobs(plan: Plan, jobs: list[Job]) -> dict[str, Resources]:
    """By id, what these jobs ask of SLURM. The conversions that they need come first."""
    datasets = (data for job in jobs for data in plan.datasets_to_prepare(job))
    remote = [job for job in jobs if plan.targets[job.target].partition]
    queued = (data for data in datasets if data.name != SAMPLE)  # `sample` is converted locally
    conversions = {conversion_id(data.name): for_converting(plan, data) for data in queued}
    return conversions | {job.id: for_measuring(plan, job) for job in remote}


def conversion_id(dataset: str) -> str:
    return f"convert-{dataset}"


def converted_by(plan: Plan, job_id: str) -> Dataset | None:
    return {conversion_id(data.name): data for data in plan.datasets.values()}.get(job_id)
