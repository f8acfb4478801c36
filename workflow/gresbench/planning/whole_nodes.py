"""For presets that test every node: all of a node's GPUs, and each node once."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

from gresbench.core.errors import InputError
from gresbench.core.jobs import Target
from gresbench.slurm import discovery, pools
from gresbench.slurm.cluster import Node, Survey


def with_all_gpus(target: Target, survey: Survey) -> Target:
    """For a target on SLURM that gives no `devices_per_node`."""
    if target.device_kind != "gpu" or discovery.is_mig(target.gpu_type or ""):
        return target
    if not (most := _most_gpus(target, survey)):
        raise InputError(
            f"targets.{target.name}: SLURM does not show how many GPUs a node has; "
            "give the count in `devices_per_node`"
        )
    return replace(target, devices_per_node=discovery.device_series(most))


def untested_gpus(targets: Iterable[Target], survey: Survey) -> Iterator[str]:
    for target in targets:
        if target.partition and target.device_kind == "gpu":
            tested, most = max(target.devices_per_node), _most_gpus(target, survey)
            if tested < most:
                yield (
                    f"targets.{target.name}: a node has up to {most} GPUs, and "
                    f"`devices_per_node` lets only {tested} be tested"
                )


def without_duplicates(found: discovery.Discovery, cluster: list[Node]) -> discovery.Discovery:
    """Sites often put the same nodes in several partitions."""
    gpus = {name: _gpus_of(keys, cluster) for name, keys in found.targets.items()}
    kept: list[str] = []
    notes = []
    for name in sorted(gpus, key=lambda name: -len(gpus[name])):
        if wider := next((other for other in kept if gpus[name] <= gpus[other]), None):
            notes.append(f"{name} is left out: {wider} has all of its GPUs")
        else:
            kept.append(name)
    targets = {name: keys for name, keys in found.targets.items() if name in kept}
    return discovery.Discovery(targets, [*found.notes, *notes])


def _gpus_of(keys: dict[str, Any], cluster: list[Node]) -> set[tuple[str, str]]:
    gpu_type = keys.get("gpu_type", "")
    nodes = pools.in_partition(cluster, keys["partition"])
    return {(node.name, gpu_type) for node in nodes if gpu_type in node.gpus}


def _most_gpus(target: Target, survey: Survey) -> int:
    """0 if SLURM shows none."""
    try:
        names = {node.name for node in pools.of_target(survey(), target)}
    except pools.NoNodes as error:
        raise InputError(f"targets.{target.name}: {error}") from None
    # Not the nodes that `of_target` gives, which take the target's word for GPUs without GRES.
    return max(node.count(target.gpu_type) for node in survey() if node.name in names)
