"""Turns the cluster's nodes into targets: one for each partition and GPU type."""

import math
import re
from collections import defaultdict
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any

from gresbench.core.errors import InputError
from gresbench.slurm import architectures
from gresbench.slurm.cluster import BECOME_OPERATOR, COMMAND, Node, host_list, states

_MIG = re.compile(r"(?<![a-z\d])([1-7])g[._](\d+)gb", re.IGNORECASE)
_AMD = re.compile(r"(?<![a-z])(mi\d{2,3}|instinct|radeon|rocm)", re.IGNORECASE)
_SUGGESTS_GPUS = re.compile(
    r"(?<![a-z])(?<!no[_-])(?<!non[_-])(gpu|cuda|rocm|[pvah]100|g?[hb][23]00|l40s?|mi\d{3})",
    re.IGNORECASE,
)
_BY_NODE = "`gpus_by_node: true` and `devices_per_node` up to a node's count"
_MEMORY_FOR_JOBS = 0.9  # a site may keep back more than its settings say
_SHORT_LIMIT_MINUTES = 60


@dataclass
class Discovery:
    targets: dict[str, dict[str, Any]] = field(default_factory=dict)  # as a config holds them
    notes: list[str] = field(default_factory=list)


def discover(cluster: list[Node]) -> Discovery:
    if any(node.is_hidden for node in cluster):
        raise InputError(
            "SLURM hides its nodes from you (PrivateData=nodes), so no target can be discovered; "
            "write `targets`, each with a `partition` and a `gpu_type`, or have an administrator "
            f"run {BECOME_OPERATOR}, or save the output of `{COMMAND}` for `discover --sinfo`"
        )
    groups: dict[str, dict[str, list[Node]]] = defaultdict(lambda: defaultdict(list))
    for node in cluster:
        for gpu_type in node.gpus:
            groups[node.partition][gpu_type].append(node)
    found = Discovery()
    for partition, by_type in sorted(groups.items()):
        for gpu_type, nodes in sorted(by_type.items()):
            name = _name(partition, gpu_type, taken=set(found.targets))
            if why := _why_unusable(nodes):
                found.notes.append(f"{name} is left out: {why}")
                continue
            working = [node for node in nodes if node.in_service]
            found.targets[name] = _target(gpu_type, working)
            if not gpu_type and len(by_type) > 1:  # otherwise SLURM may give GPUs of any type
                found.targets[name]["nodelist"] = host_list(nodes)
            found.notes += [f"{name}: {remark}" for remark in _remarks(gpu_type, nodes)]
    found.notes += _without_gres(cluster, set(groups))
    return found


def device_series(most: int) -> list[int]:
    """1, 2, 4... and the full count."""
    return sorted({2**power for power in range(most.bit_length())} | {most})


def is_mig(gpu_type: str) -> bool:
    return bool(_MIG.search(gpu_type))


def _name(partition: str, gpu_type: str, taken: set[str]) -> str:
    """a100 for the partition a100, and gpu-a100 for the A100s of the partition gpu."""
    kind = re.sub(r"^(nvidia|amd)[_-]", "", gpu_type.lower())
    is_in_name = kind in ("", *re.split(r"[_-]", partition.lower()), partition.lower())
    name = re.sub(r"[^A-Za-z0-9_.-]+", "-", partition if is_in_name else f"{partition}-{kind}")
    unique = name = name.lstrip("_.-")[:90] or "gpu"
    number = 1
    while unique in taken:
        unique = f"{name}-{(number := number + 1)}"
    return unique


def _why_unusable(nodes: list[Node]) -> str | None:
    if nodes[0].partition_state != "up":
        return f"its partition is {nodes[0].partition_state}"
    if not any(node.in_service for node in nodes):
        return f"its nodes ({host_list(nodes)}) are all {states(nodes)}"
    return None


def _target(gpu_type: str, nodes: list[Node]) -> dict[str, Any]:
    """CPUs and memory per GPU are the least of any node, so each can run a job on all its GPUs."""
    most = max(node.gpus[gpu_type] for node in nodes)
    cpus = min(node.cpus * _share(gpu_type, node) for node in nodes)
    megabytes = int(_MEMORY_FOR_JOBS * min(n.megabytes * _share(gpu_type, n) for n in nodes))
    memory = f"{megabytes // 1024}G" if megabytes >= 1024 else f"{megabytes}M"
    limit = nodes[0].max_minutes
    target = {
        "partition": nodes[0].partition,
        "gpu_type": gpu_type,
        "devices_per_node": [1] if is_mig(gpu_type) else device_series(most),
        "cpus_per_device": max(1, int(cpus)),
        # A site that does not schedule memory leaves it at 1 MB, and sbatch refuses any more.
        "mem_per_device": memory if megabytes else "site",
        "time_limit": int(limit) if limit <= _SHORT_LIMIT_MINUTES else None,
    }
    return {key: value for key, value in target.items() if value}


def _share(gpu_type: str, node: Node) -> Fraction:
    """Of the node, for one device. Each card has an equal share, which its MIG slices divide."""
    cards = math.ceil(sum(count * _part_of_a_card(name) for name, count in node.gpus.items()))
    return _part_of_a_card(gpu_type) / cards


def _part_of_a_card(gpu_type: str) -> Fraction:
    """3g.40gb has three of a card's seven parts. An A30 has four parts, of 6 GB each."""
    if not (profile := _MIG.search(gpu_type)):
        return Fraction(1)
    parts, gigabytes = map(int, profile.groups())
    has_four = gigabytes == 6 * parts or re.search(r"a30|rtx", gpu_type, re.IGNORECASE)
    return Fraction(parts, 4 if has_four else 7)


def _remarks(gpu_type: str, nodes: list[Node]) -> list[str]:
    remarks = []
    if unavailable := [node.name for node in nodes if not node.in_service]:
        remarks.append(f"{len(unavailable)} of {len(nodes)} nodes are down or drained")
    if is_mig(gpu_type):
        part = _part_of_a_card(gpu_type)
        remarks.append(
            f"a MIG slice, with {part} of a card's CPUs and memory; a process can use only one"
        )
    if "amd" in gpu_type.lower() or any(
        map(_AMD.search, [gpu_type] if gpu_type else _words(nodes))
    ):
        remarks.append("AMD GPUs need a ROCm TensorFlow; give `python`, `modules` or `container`")
    if obstacle := architectures.target_obstacle(nodes):
        remarks.append(obstacle)
    if not gpu_type and len(nodes) > 1:
        remarks.append("its GPUs have no type; if their models differ, split it with `constraint`")
    return remarks


def _words(nodes: list[Node]) -> set[str]:
    return {word for node in nodes for word in (node.partition, *node.features)}


def _without_gres(cluster: list[Node], with_gres: set[str]) -> list[str]:
    """SLURM does not know such GPUs, or how many a node has, so no target can be proposed."""
    others = [node for node in cluster if node.partition not in with_gres]
    likely = {node.partition for node in others if any(map(_SUGGESTS_GPUS.search, _words([node])))}
    if likely:
        names = ", ".join(sorted(likely))
        return [f"no GRES for GPUs in {names}; if there are GPUs, write a target with {_BY_NODE}"]
    if others and not with_gres:
        return [f"if the site gives GPUs by whole node, write a target with {_BY_NODE}"]
    return []
