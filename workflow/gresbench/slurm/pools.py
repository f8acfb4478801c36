"""Which of the cluster's nodes belong to a target, and which of those can take a job."""

import functools
import re
from collections.abc import Callable
from dataclasses import replace

from gresbench.core.errors import GresbenchError, suggestion
from gresbench.core.jobs import Job, Target
from gresbench.slurm import commands, hostlist
from gresbench.slurm.cluster import BECOME_OPERATOR, Node, host_list, states


class NoNodes(GresbenchError):
    """The message says why, and what to change."""


def in_partition(cluster: list[Node], partition: str) -> list[Node]:
    nodes = [node for node in cluster if node.partition == partition]
    if not nodes:
        known = dict.fromkeys(node.partition for node in cluster)
        raise NoNodes(f"there is no partition '{partition}'; {suggestion(partition, known)}")
    return nodes


def of_target(cluster: list[Node], target: Target) -> list[Node]:
    """The nodes of a target, including those that are down."""
    assert target.partition
    where, nodes = f"partition {target.partition}", in_partition(cluster, target.partition)
    if unknown := set(target.nodelist) - {node.name for node in nodes}:
        raise NoNodes(f"{where} has no node {hostlist.compress(unknown)}; fix `nodelist`")
    if target.nodelist:
        listed = set(target.nodelist)
        where, nodes = "the `nodelist`", [node for node in nodes if node.name in listed]
    if nodes[0].is_hidden:
        _check_hidden(target, nodes)
    if target.device_kind == "gpu":
        nodes = _with_its_gpus(nodes, target, where)
    if target.constraint and not nodes[0].is_hidden:
        nodes = [node for node in nodes if satisfies(node.features, target.constraint)]
        if not nodes:
            raise NoNodes(f"no such node in {where} meets the constraint '{target.constraint}'")
    if target.reservation:
        nodes = [node for node in nodes if node.name in _reserved(target.reservation)]
        if not nodes:
            raise NoNodes(f"the reservation '{target.reservation}' has no such node in {where}")
    return nodes


def _check_hidden(target: Target, nodes: list[Node]) -> None:
    """SLURM can pick among hidden nodes, but these keys must know which suit the target."""
    hidden = "SLURM hides its nodes from you (PrivateData=nodes)"
    if not target.nodelist and (target.each_node or target.one_switch):
        key = "each_node" if target.each_node else "one_switch"
        raise NoNodes(
            f"{hidden}, so `{key}` needs a `nodelist` of those that suit the target, "
            f"among {host_list(nodes)}, or have an administrator run {BECOME_OPERATOR}"
        )
    if target.each_device and target.device_kind == "gpu" and not target.gpus_by_node:
        raise NoNodes(
            f"{hidden}, so `each_device` cannot count their GPUs; use `each_node`, "
            f"or have an administrator run {BECOME_OPERATOR}"
        )


def _with_its_gpus(nodes: list[Node], target: Target, where: str) -> list[Node]:
    """Where SLURM shows no GPUs, the target's word is taken, and each job checks it."""
    types = dict.fromkeys(name for node in nodes for name in node.gpus)
    if not types and (target.gpus_by_node or nodes[0].is_hidden):
        stated = {target.gpu_type or "": max(target.devices_per_node)}
        return [replace(node, gpus=stated) for node in nodes]
    if not types:
        raise NoNodes(
            f"{where} has no GPUs; for its CPUs, add `device_kind: cpu`, "
            "and for GPUs that have no GRES, `gpus_by_node: true`"
        )
    if target.gpu_type and target.gpu_type not in types:
        named = [name for name in types if name]
        hint = suggestion(target.gpu_type, named) if named else "leave `gpu_type` out"
        raise NoNodes(f"{where} has no GPUs of the type '{target.gpu_type}'; {hint}")
    nodes = [node for node in nodes if node.count(target.gpu_type)]
    if target.gpus_by_node and (mixed := [node for node in nodes if len(node.gpus) > 1]):
        raise NoNodes(
            f"a job on {host_list(mixed)} would get GPUs of several types; remove `gpus_by_node`"
        )
    return nodes


def for_job(cluster: list[Node], target: Target, job: Job) -> list[Node]:
    """The nodes that are large enough and in service: at least as many as the job needs."""
    return among(of_target(cluster, target), target, job)


def among(nodes: list[Node], target: Target, job: Job) -> list[Node]:
    """`for_job`, given the target's nodes."""
    if nodes[0].partition_state != "up":
        raise NoNodes(f"partition {target.partition} is {nodes[0].partition_state}")
    if job.hosts:
        if gone := set(job.hosts) - {node.name for node in nodes}:
            raise NoNodes(f"{hostlist.compress(gone)} is not among the target's nodes")
        nodes = [node for node in nodes if node.name in job.hosts]
    if not nodes[0].is_hidden:
        nodes = _large_enough(nodes, target, job.devices_per_node)
    if len(nodes) < job.nodes:
        raise NoNodes(f"a job needs {job.nodes} nodes, and only {host_list(nodes)} can hold it")
    unavailable = [node for node in nodes if not node.in_service]
    if len(nodes) - len(unavailable) < job.nodes:
        verb = "is" if len(unavailable) == 1 else "are"
        raise NoNodes(f"{host_list(unavailable)} {verb} {states(unavailable)}")
    return [node for node in nodes if node.in_service]


def _large_enough(nodes: list[Node], target: Target, devices: int) -> list[Node]:
    assert target.cpus_per_device
    gpus = devices if target.device_kind == "gpu" else 0
    # A site that does not schedule memory leaves it at SLURM's default of 1.
    megabytes = devices * (target.megabytes_per_device or 0) if nodes[0].megabytes > 1 else 0
    needs: list[tuple[int, str, str, Callable[[Node], int]]] = [
        (gpus, "GPUs", "devices_per_node", lambda node: node.count(target.gpu_type)),
        (devices * target.cpus_per_device, "CPUs", "cpus_per_device", lambda node: node.cpus),
        (megabytes, "MB", "mem_per_device", lambda node: node.megabytes),
    ]
    for needed, unit, key, capacity in needs:
        if (most := max(map(capacity, nodes))) < needed:
            largest = max(nodes, key=capacity)
            withheld = {"CPUs": largest.withheld_cpus, "MB": largest.withheld_megabytes}.get(unit)
            besides = f" that a job can use, of {most + withheld:,}" if withheld else ""
            raise NoNodes(
                f"a job needs {needed:,} {unit} on a node, and the largest has {most:,}{besides}; "
                f"lower `{key}`"
            )
        nodes = [node for node in nodes if capacity(node) >= needed]
    return nodes


def satisfies(features: frozenset[str], constraint: str) -> bool:
    """As SLURM reads it: from the left, with no precedence. Of [a*2&b*2], either will do."""
    text = re.sub(r"\[.*?\]", lambda part: f"({part[0][1:-1].replace('&', '|')})", constraint)
    tokens = iter(re.findall(r"[&,|()]|[^&,|()]+", re.sub(r"\*\d+", "", text)))

    def group() -> bool:
        met, is_or = True, False
        for token in tokens:
            if token == ")":
                break
            if token in "&,|":
                is_or = token == "|"
            else:
                value = group() if token == "(" else token in features
                met = (met or value) if is_or else (met and value)
        return met

    return group()


@functools.cache
def _reserved(name: str) -> frozenset[str]:
    listing = commands.run("scontrol", "--oneliner", "show", "reservation")
    nodes = dict(re.findall(r"ReservationName=(\S+) .*?\bNodes=(\S*)", listing))
    if name not in nodes:
        hint = suggestion(name, nodes) if nodes else "the cluster has none"
        raise NoNodes(f"there is no reservation '{name}'; {hint}")
    return frozenset(hostlist.expand(nodes[name].replace("(null)", "")))
