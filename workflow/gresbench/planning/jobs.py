"""Groups a target's cases into jobs, and picks the nodes of jobs that need certain ones."""

import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from gresbench.core.case import DEFAULT_FRAMEWORK, NO_FRAMEWORK, Case, size_name
from gresbench.core.errors import InputError, suggestion
from gresbench.core.jobs import MINUTES_PER_CASE, Job, Target
from gresbench.core.record import FINAL, Record
from gresbench.machine import gpus
from gresbench.planning import pairs
from gresbench.results import records
from gresbench.slurm import pools
from gresbench.slurm.cluster import Survey
from gresbench.suites.planning import planning_of

_MINUTES_PER_SEARCH = 30  # about ten batch sizes, each built and compiled afresh
_SLOWEST_GPU = 4  # times a V100's time: a T4, or a seventh of an A100
_HEADROOM = 2

DevicesByNode = dict[str | None, int]  # for `each_node` and `each_device`. None is this machine


def count(cases: list[Case], repeats: int, devices: DevicesByNode) -> int:
    """How many `jobs_of` would give."""

    def of_group(case: Case) -> int:
        if any(devices) and pairs.takes_pairs(case):
            return pairs.count(len(devices), repeats)
        return repeats * (max(len(devices), 1) if case.nodes == 1 else 1)

    return sum(of_group(group[0]) for _, group in _groups(cases))


def jobs_of(
    target: Target,
    cases: list[Case],
    repeats: int,
    devices: DevicesByNode,
    previous: list[Record],
    compile_minutes: dict[str, int],
) -> Iterator[Job]:
    """`previous` holds the measurements whose hosts are to be used again, if any.

    Each job of a framework gets its `compile_minutes`, since any may be the first to start.
    """
    groups, hosts = list(_grouped(target, cases, compile_minutes)), _UsedHosts(previous)
    nodes = [node for node in devices if node]
    paired = {case.id for case in cases if nodes and pairs.takes_pairs(case)}
    for repeat in range(1, repeats + 1):
        for group in groups:
            if group.case_ids[0] in paired:
                continue
            job = replace(group, name=f"{group.name}-r{repeat}", repeat=repeat)
            if job.nodes == 1 and devices:
                yield from _on_each_node(job, target, devices)
            else:
                yield replace(job, hosts=hosts.of(job))
    for group in groups:
        if group.case_ids[0] in paired:
            yield from _on_pairs(group, nodes, repeats)


def _grouped(target: Target, cases: list[Case], compile_minutes: dict[str, int]) -> Iterator[Job]:
    """Each named by its stem, without a repeat."""
    for stem, group in _groups(cases):
        allowed = [_minutes(case, target) for case in group]
        ids, first = [case.id for case in group], group[0]
        minutes = math.ceil((sum(allowed) + compile_minutes.get(first.framework, 0)) / len(group))
        yield Job(target.name, stem, 1, first.devices, ids, minutes, first.nodes)


def _minutes(case: Case, target: Target) -> float:
    suite = planning_of(case.suite)
    minutes = (suite.minutes(case) or MINUTES_PER_CASE) + _MINUTES_PER_SEARCH * case.largest_batch
    return max(minutes, _HEADROOM * (suite.seconds(case, target, _SLOWEST_GPU) or 0) / 60)


def _groups(cases: list[Case]) -> Iterator[tuple[str, list[Case]]]:
    """The cases that share an allocation, with the stem of its name.

    Each suite says which may. They agree in framework and size, as a rule in precision, and in
    their data set, so that none waits for a download or conversion that it does not need.
    """
    groups: dict[str, dict[str | None, list[Case]]] = defaultdict(lambda: defaultdict(list))
    for case in cases:
        size = size_name(case.devices, case.nodes)
        framework = "" if case.framework in (DEFAULT_FRAMEWORK, NO_FRAMEWORK) else case.framework
        suite = planning_of(case.suite)
        precision = "" if suite.precisions_share_a_job else case.precision
        group_name = "pair" if pairs.takes_pairs(case) else suite.group(case)
        parts = (case.suite, framework, group_name, precision, size)
        groups["-".join(filter(None, parts))][case.dataset].append(case)
    for stem, by_dataset in groups.items():
        for dataset, group in by_dataset.items():
            yield f"{stem}-on-{dataset}" if dataset and len(by_dataset) > 1 else stem, group


def devices_by_node(target: Target, survey: Survey, previous: list[Record]) -> DevicesByNode:
    """With nodes that are down. Empty without `each_node` and `each_device`."""
    is_gpu, most = target.device_kind == "gpu", max(target.devices_per_node)
    if not target.each_node:
        return {None: max(most, gpus.count() if is_gpu else 0)} if target.each_device else {}
    try:
        nodes = pools.of_target(survey(), target)
    except pools.NoNodes as error:
        raise InputError(f"targets.{target.name}: {error}") from None
    counts = {node.name: node.count(target.gpu_type) if is_gpu else most for node in nodes}
    names = {name for record in previous for name in record.nodes} or counts
    return {name: counts.get(name, most) for name in sorted(names)}


def _on_each_node(job: Job, target: Target, devices: DevicesByNode) -> Iterator[Job]:
    for node, count in devices.items():
        name = f"{job.name}@{node}"
        pinned = replace(job, name=name, hosts=[node], on_node=node) if node else job
        # SLURM cannot be asked for a certain GPU, so the job holds them all.
        in_turn = target.each_device and job.devices == 1
        yield replace(pinned, devices=count, each_device=True) if in_turn else pinned


def _on_pairs(job: Job, nodes: list[str], repeats: int) -> Iterator[Job]:
    for number, of_round in enumerate(pairs.rounds(nodes, repeats), start=1):
        for pair in of_round:
            name = f"{job.name}-r{number}@{'+'.join(pair)}"
            yield replace(job, name=name, repeat=number, hosts=list(pair), on_pair=",".join(pair))


def measurements_in(run: Path) -> list[Record]:
    counted = map(records.counted, records.read_run(run).values())
    found = [record for record in counted if record.status in FINAL and record.target.partition]
    if not found:
        raise InputError(f"same_hosts_as: {run} has no measurement on SLURM; name a run's folder")
    return sorted(found, key=lambda record: record.repeat)


def records_of(target: Target, earlier: list[Record]) -> list[Record]:
    """The records of the target with this name, or else with this partition and GPU type."""
    if not (earlier and target.partition):
        return []
    place = (target.partition, target.gpu_type)
    same_name = [record for record in earlier if record.target.name == target.name]
    previous = same_name or [
        record for record in earlier if (record.target.partition, record.target.gpu_type) == place
    ]
    if not previous:
        hint = suggestion(target.name, (record.target.name for record in earlier))
        raise InputError(f"same_hosts_as: that run did not measure '{target.name}'; {hint}")
    return previous


class _UsedHosts:
    """The hosts of the same repeat. Further repeats and new cases take the used hosts in turn."""

    def __init__(self, previous: list[Record]) -> None:
        self._previous = previous
        self._by_case: dict[str, list[int]] = defaultdict(list)
        for index, record in enumerate(previous):
            self._by_case[record.case.id].append(index)
        self._by_group: dict[str, tuple[dict[int, list[str]], list[tuple[str, ...]]]] = {}

    def of(self, job: Job) -> list[str]:
        if (group := job.case_ids[0]) not in self._by_group:  # a case is in one group only
            self._by_group[group] = self._look_up(job)
        by_repeat, used = self._by_group[group]
        if job.repeat in by_repeat:
            return by_repeat[job.repeat]
        return list(used[(job.repeat - 1) % len(used)]) if used else []

    def _look_up(self, job: Job) -> tuple[dict[int, list[str]], list[tuple[str, ...]]]:
        indices = sorted(index for case in job.case_ids for index in self._by_case.get(case, ()))
        same_cases = [self._previous[index] for index in indices]
        usable = same_cases or [
            record
            for record in self._previous
            if record.case.nodes == job.nodes and record.case.devices >= job.devices
        ]
        by_repeat = {record.repeat: record.nodes for record in reversed(same_cases)}
        return by_repeat, list(dict.fromkeys(tuple(record.nodes) for record in usable))
