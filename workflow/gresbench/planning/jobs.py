"""Groups a target's cases into jobs, and ties to its nodes those that must run on certain ones."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from gresbench.core.case import Case, size_name
from gresbench.core.errors import InputError, suggestion
from gresbench.core.jobs import MINUTES_PER_CASE, Job, Target
from gresbench.core.record import FINAL, Record
from gresbench.machine import gpus
from gresbench.results import records
from gresbench.slurm import pools
from gresbench.slurm.cluster import Node
from gresbench.suites.planning import planning_of

Survey = Callable[[], list[Node]]  # asks the cluster, which most plans need not
_MINUTES_PER_SEARCH = 30  # about ten batch sizes, each built and compiled afresh


def jobs_of(
    target: Target, cases: list[Case], repeats: int, survey: Survey, earlier: list[Record]
) -> Iterator[Job]:
    """`earlier` holds the measurements whose hosts are to be used again, if any."""
    twins = _twins(target, earlier) if earlier and target.partition else []
    devices = _devices_by_node(target, survey, twins)
    for repeat in range(1, repeats + 1):
        for job in _grouped(target.name, cases, repeat):
            if job.nodes == 1 and devices:
                yield from _on_each(job, target, devices)
            else:
                yield replace(job, hosts=_hosts_of(job, twins))


def _grouped(target: str, cases: list[Case], repeat: int) -> Iterator[Job]:
    """Each suite says which of its cases share an allocation, at one precision and device count."""
    groups = defaultdict(list)
    for case in cases:
        size = size_name(case.devices, case.nodes)
        parts = (case.suite, planning_of(case.suite).group(case), case.precision, size)
        groups["-".join(filter(None, parts))].append(case)
    for stem, own in groups.items():
        each = [
            (planning_of(case.suite).minutes(case) or MINUTES_PER_CASE)
            + _MINUTES_PER_SEARCH * case.largest_batch
            for case in own
        ]
        minutes = math.ceil(sum(each) / len(each))
        ids = [case.id for case in own]
        yield Job(target, f"{stem}-r{repeat}", repeat, own[0].devices, ids, minutes, own[0].nodes)


def _devices_by_node(target: Target, survey: Survey, twins: list[Record]) -> dict[str | None, int]:
    """Of the nodes that are each to be measured; None is this machine. One that is down counts."""
    is_gpu, most = target.device_kind == "gpu", max(target.devices_per_node)
    if not target.each_node:
        return {None: max(most, gpus.count() if is_gpu else 0)} if target.each_device else {}
    try:
        nodes = pools.of_target(survey(), target)
    except pools.NoNodes as error:
        raise InputError(f"targets.{target.name}: {error}") from None
    counts = {node.name: node.count(target.gpu_type) if is_gpu else most for node in nodes}
    names = {name for record in twins for name in record.nodes} or counts
    return {name: counts.get(name, most) for name in sorted(names)}


def _on_each(job: Job, target: Target, devices: dict[str | None, int]) -> Iterator[Job]:
    for node, count in devices.items():
        own = replace(job, name=f"{job.name}@{node}", hosts=[node], on_node=node) if node else job
        # SLURM cannot be asked for a certain GPU, so the job holds them all.
        in_turn = target.each_device and job.devices == 1
        yield replace(own, devices=count, each_device=True) if in_turn else own


def measurements_in(run: Path) -> list[Record]:
    counted = map(records.counted, records.read_run(run).values())
    found = [own for own in counted if own.status in FINAL and own.target.partition]
    if not found:
        raise InputError(f"same_hosts_as: {run} has no measurement on SLURM; name a run's folder")
    return sorted(found, key=lambda record: record.repeat)


def _twins(target: Target, earlier: list[Record]) -> list[Record]:
    """Those of the target of the same name, or else of the same partition and GPU type."""
    place = (target.partition, target.gpu_type)
    twins = [own for own in earlier if own.target.name == target.name] or [
        own for own in earlier if (own.target.partition, own.target.gpu_type) == place
    ]
    if not twins:
        hint = suggestion(target.name, (own.target.name for own in earlier))
        raise InputError(f"same_hosts_as: that run did not measure '{target.name}'; {hint}")
    return twins


def _hosts_of(job: Job, twins: Iterable[Record]) -> list[str]:
    """Its own repeat's. Further repeats, and new cases, go round the hosts that were used."""
    alike = [own for own in twins if own.case.nodes == job.nodes]
    same_cases = [own for own in alike if own.case.id in job.case_ids]
    for record in same_cases:
        if record.repeat == job.repeat:
            return record.nodes
    roomy = [own for own in alike if own.case.devices >= job.devices]
    used = list(dict.fromkeys(tuple(own.nodes) for own in same_cases or roomy))
    return list(used[(job.repeat - 1) % len(used)]) if used else []
