"""Finds out how much memory a target's devices have. In doubt, the upper bound errs upwards."""

import re
import socket
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from gresbench.core.capacity import GIB, Capacity
from gresbench.core.errors import GresbenchError
from gresbench.core.jobs import Target
from gresbench.core.record import Record
from gresbench.environments import cards
from gresbench.machine import memory
from gresbench.planning import earlier
from gresbench.slurm import pools
from gresbench.slurm.cluster import Node, Survey

_MIB = 2**20
_USABLE = 0.93  # of a card's nominal size, at least: ECC takes a sixteenth of GDDR memory
_SAME_DEVICES = ("cluster", "partition", "device_kind", "gpu_type", "constraint")


def of_target(target: Target, survey: Survey, results: Path) -> Capacity | None:
    """None if nothing tells. `results` holds the earlier runs."""
    if target.device_memory:
        return _between([target.device_memory * _MIB], "by `device_memory`")
    if target.device_kind == "cpu":
        return _of_host(target, survey)
    if target.partition is None and (sizes := cards.memory_on_this_machine()):
        return _between(sizes, "by nvidia-smi")
    return _by_records(target, survey, results) or _by_name(target, survey)


def _between(sizes: list[int], source: str, *, is_shared: bool = False) -> Capacity:
    return Capacity(min(sizes), max(sizes), source, is_shared)


def _nodes(target: Target, survey: Survey) -> list[Node]:
    with suppress(GresbenchError):  # the checks before submission report it
        return pools.of_target(survey(), target) if target.partition else []
    return []


def _of_host(target: Target, survey: Survey) -> Capacity | None:
    share = "as its share of the host's memory"
    if target.partition is None:
        return _between([memory.total_bytes()], share, is_shared=True)
    if target.megabytes_per_device:
        return _between([target.megabytes_per_device * _MIB], "by `mem_per_device`")
    # A site that does not schedule memory leaves it at 1 MB.
    sizes = [node.megabytes * _MIB for node in _nodes(target, survey)]
    return _between(sizes, share, is_shared=True) if sizes and min(sizes) > GIB else None


def _by_records(target: Target, survey: Survey, results: Path) -> Capacity | None:
    """They count only if they are of every kind of node that the target has."""
    seen = [
        (set(record.nodes), gpu["memory_bytes"])
        for record in earlier.of_target_named(target.name, results)
        if _had_its_devices(record, target)
        for gpu in record.gpus
        if gpu.get("memory_bytes")
    ]
    nodes = _nodes(target, survey) if seen else []
    if usable := {node.name for node in nodes} or set(target.nodelist):
        seen = [(hosts, size) for hosts, size in seen if hosts <= usable]
    met = {host for hosts, _ in seen for host in hosts}
    if not seen or _kinds(nodes) - _kinds(node for node in nodes if node.name in met):
        return None
    return _between([size for _, size in seen], "by earlier records")


def _had_its_devices(record: Record, target: Target) -> bool:
    if target.partition is None and record.host != socket.gethostname():
        return False
    return all(getattr(record.target, key) == getattr(target, key) for key in _SAME_DEVICES)


def _kinds(nodes: Iterable[Node]) -> set[object]:
    return {(frozenset(node.gpus), node.features) for node in nodes}


def _by_name(target: Target, survey: Survey) -> Capacity | None:
    sizes = cards.sizes_in_gb(target.gpu_type or "")
    nodes = [] if sizes else _nodes(target, survey)
    if nodes:
        by_node = [_sizes_on(node, target) for node in nodes]
        sizes = [size for found in by_node for size in found] if all(by_node) else []
    if not sizes and target.constraint:
        choices = [_sizes_in(re.split("[&,]", part)) for part in target.constraint.split("|")]
        sizes = [size for found in choices for size in found] if all(choices) else []
    if not sizes and len(_kinds(nodes)) <= 1:
        sizes = cards.sizes_in_gb(target.partition or "")
    if not sizes:
        return None
    return Capacity(int(_USABLE * min(sizes) * GIB), max(sizes) * GIB, "by the GPU's name")


def _sizes_on(node: Node, target: Target) -> list[int]:
    types = [target.gpu_type] if target.gpu_type else list(node.gpus)
    return _sizes_in(types if all(map(cards.sizes_in_gb, types)) else node.features)


def _sizes_in(names: Iterable[str]) -> list[int]:
    return [size for name in names for size in cards.sizes_in_gb(name)]
