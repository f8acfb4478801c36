"""Fills in what a config leaves unsaid about its targets."""

from collections.abc import Iterable, Iterator
from typing import Any

from gresbench.config.models import Config, TargetConfig
from gresbench.errors import InputError
from gresbench.hardware import cpus, gpus
from gresbench.plan import Target

_SLURM_CPUS_PER_DEVICE = {"gpu": 4, "cpu": 1}
_SLURM_MEGABYTES_PER_DEVICE = 16000
_EXAMPLE = """\
  targets:
    a100: {partition: gpu, gpu_type: A100, devices_per_node: [1, 2, 4]}

`sinfo -o '%R %G'` lists the partitions and their GPU types."""


def resolve_targets(config: Config, *, on_slurm: bool) -> dict[str, Target]:
    given = config.targets or {"local": TargetConfig()}
    remote = [name for name, target in given.items() if target.partition]
    if remote and not on_slurm:
        raise InputError(
            f"targets.{remote[0]} has a partition, so its jobs must go through SLURM; "
            "add `--profile slurm`"
        )
    if on_slurm and not remote:
        raise InputError(f"under SLURM, name at least one target with a partition:\n\n{_EXAMPLE}")
    return {
        name: _in_partition(name, target) if target.partition else _on_this_machine(name, target)
        for name, target in given.items()
    }


def _in_partition(name: str, given: TargetConfig) -> Target:
    kind = given.device_kind or "gpu"
    filled: dict[str, Any] = {
        "device_kind": kind,
        "devices_per_node": sorted(set(given.devices_per_node or [1])),
        "cpus_per_device": given.cpus_per_device or _SLURM_CPUS_PER_DEVICE[kind],
        "mem_per_device": given.mem_per_device or _SLURM_MEGABYTES_PER_DEVICE,
    }
    return Target(name=name, **given.model_dump() | filled)


def _on_this_machine(name: str, given: TargetConfig) -> Target:
    present = 0 if given.device_kind == "cpu" else gpus.count()
    kind = given.device_kind or ("gpu" if present else "cpu")
    share = given.cpus_per_device
    if kind == "gpu":
        counts = given.devices_per_node or device_series(max(present, 1))
    else:
        cores = cpus.usable_cores()
        counts = given.devices_per_node or ([1, 2] if cpus.deal(cores, 2, share or 1) else [1])
        # The same share at every count, or two devices would be one device cut in half.
        share = share or cpus.fair_share(cores, max(counts))
    return Target(
        name, kind, sorted(set(counts)), cpus_per_device=share, time_limit=given.time_limit
    )


def shortfalls(targets: Iterable[Target]) -> Iterator[str]:
    """Warnings for targets that ask more of this machine than it has."""
    for target in (target for target in targets if target.partition is None):
        most = max(target.devices_per_node)
        needs = {"CPUs": (most * (target.cpus_per_device or 0), sum(map(len, cpus.usable_cores())))}
        if target.device_kind == "gpu":
            needs["GPUs"] = (most, gpus.count())
        for kind, (wanted, present) in needs.items():
            if wanted > present:
                yield f"targets.{target.name} needs {wanted} {kind}, and this machine has {present}"


def device_series(most: int) -> list[int]:
    """1, 2, 4... and the full count."""
    return sorted({2**power for power in range(most.bit_length())} | {most})
