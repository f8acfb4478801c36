"""Snakemake resources for the SLURM plugin. None leaves an option out of the sbatch line."""

import shlex
from dataclasses import dataclass

from gresbench.plan import Job, Plan, Target

CONVERSION_CPUS = 4
_CONVERSION_MEGABYTES, _CONVERSION_MINUTES = 4000, 240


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


def for_measuring(plan: Plan, job: Job) -> Resources:
    """One task that holds all of the job's GPUs.

    This asks by `gres`. The plugin's `gpu` resource can start one task for each GPU, or spread the
    GPUs over nodes, and either gives a wrong number.
    """
    target, minutes = plan.targets[job.target], plan.time_limit(job)
    assert target.cpus_per_device and target.mem_per_device and minutes
    gres, extra = None, []
    if target.device_kind == "gpu":
        gpus = f"{target.gpu_type}:{job.devices}" if target.gpu_type else str(job.devices)
        if "-" in gpus:  # the plugin refuses a hyphen in `gres`
            extra.append(f"--gpus-per-node={gpus}")
        else:
            gres = f"gpu:{gpus}"
    if target.reservation:
        extra.append(f"--reservation={target.reservation}")
    return Resources(
        cpus_per_task=target.cpus_per_device * job.devices,
        mem_mb=target.mem_per_device * job.devices,
        runtime=minutes,
        slurm_partition=target.partition,
        slurm_account=target.account,
        qos=target.qos,
        constraint=target.constraint,
        gres=gres,
        slurm_extra=shlex.join(extra) or None,
    )


def for_converting(plan: Plan) -> Resources:
    """In a CPU target's partition if there is one, else the cluster's default; never with a GPU."""
    remote = [target for target in plan.targets.values() if target.partition]
    host: Target | None = next((target for target in remote if target.device_kind == "cpu"), None)
    return Resources(
        cpus_per_task=CONVERSION_CPUS,
        mem_mb=_CONVERSION_MEGABYTES,
        runtime=_CONVERSION_MINUTES,
        slurm_partition=host.partition if host else None,
        slurm_account=next((t.account for t in (host, *remote) if t and t.account), None),
        qos=host.qos if host else None,
    )
