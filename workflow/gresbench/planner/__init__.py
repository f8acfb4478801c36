"""Expands a config into a plan, and finds what would go wrong before anything is submitted."""

import math
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import asdict
from typing import Any

from gresbench import records
from gresbench.case import Case
from gresbench.config.load import Loaded
from gresbench.config.models import Config
from gresbench.config.presets import PRESETS
from gresbench.errors import InputError
from gresbench.plan import MINUTES_PER_CASE, Job, Plan, Target
from gresbench.planner.cases import expand
from gresbench.planner.datasets import refuse_changed_data, resolve_datasets, unused_datasets
from gresbench.planner.suites import SUITES
from gresbench.planner.targets import resolve_targets, shortfalls


def make_plan(loaded: Loaded, *, on_slurm: bool) -> Plan:
    try:
        return _plan(loaded.config, loaded.preset, on_slurm)
    except InputError as error:
        raise InputError(f"{loaded.origin}: {error}") from None


def _plan(config: Config, preset: str | None, on_slurm: bool) -> Plan:
    targets = resolve_targets(config, on_slurm=on_slurm)
    notes = [PRESETS[preset].note] if preset else []
    by_target = {name: _cases_for(target, config, notes) for name, target in targets.items()}
    cases = {case.id: case for own in by_target.values() for case in own}
    if not cases:
        reasons = [f"`only: {config.only}` may match no case's name"] if config.only else []
        raise InputError(
            "; ".join(["there is nothing to measure", *notes[bool(preset) :], *reasons])
        )
    datasets = resolve_datasets(cases.values(), config)
    notes += [*shortfalls(targets.values()), *unused_datasets(config, list(datasets))]
    return Plan(
        run=config.name,
        preset=preset,
        targets=targets,
        datasets=datasets,
        cases=cases,
        jobs={
            f"{job.target}/{job.name}": job
            for repeat in range(1, config.repeats + 1)
            for target, own in by_target.items()
            for job in _jobs(target, own, repeat)
        },
        notes=notes,
        config=_resolved(config, targets),
    )


def _cases_for(target: Target, config: Config, notes: list[str]) -> list[Case]:
    cases: dict[str, Case] = {}
    for number, benchmark in enumerate(config.benchmarks, start=1):
        try:
            expanded, skipped = expand(benchmark, target.devices_per_node)
        except InputError as error:
            raise InputError(f"benchmarks[{number}]: {error}") from None
        notes += [f"benchmarks[{number}] on {target.name}: {reason}" for reason in skipped]
        cases |= {case.id: case for case in expanded if re.search(config.only or "", case.name)}
    unbounded = any(SUITES[case.suite].minutes(case) is None for case in cases.values())
    if target.partition and not target.time_limit and unbounded:
        raise InputError(
            f"targets.{target.name} needs a `time_limit`, since `epochs` can take any time "
            "(ten ImageNet epochs at 576 images/s take over six hours)"
        )
    return list(cases.values())


def _jobs(target: str, cases: list[Case], repeat: int) -> Iterator[Job]:
    """Each suite says which of its cases share an allocation, at one precision and device count."""
    groups = defaultdict(list)
    for case in cases:
        parts = (case.suite, SUITES[case.suite].group(case), case.precision, f"{case.devices}dev")
        groups["-".join(filter(None, parts))].append(case)
    for stem, own in groups.items():
        each = [SUITES[case.suite].minutes(case) or MINUTES_PER_CASE for case in own]
        minutes = math.ceil(sum(each) / len(each))
        ids = [case.id for case in own]
        yield Job(target, f"{stem}-r{repeat}", repeat, own[0].devices, ids, minutes)


def _resolved(config: Config, targets: dict[str, Target]) -> dict[str, Any]:
    """A config that gives the same plan without presets or a look at this machine."""
    spelled_out = {
        name: {key: value for key, value in asdict(target).items() if value and key != "name"}
        for name, target in targets.items()
    }
    return config.model_dump(exclude_none=True) | {"targets": spelled_out}


def pending_jobs(plan: Plan, attempts: dict[records.Key, list[records.Record]]) -> list[Job]:
    """The jobs with a case that has no final record yet."""
    final = [r for own in attempts.values() for r in own if r.status in records.FINAL]
    _refuse_changed_targets(plan, final)
    for dataset in plan.datasets.values():
        refuse_changed_data(dataset, final)
    return [
        job
        for job in plan.jobs.values()
        if not all(
            records.is_settled(attempts.get((job.target, case_id, job.repeat), ()))
            for case_id in job.case_ids
        )
    ]


def _refuse_changed_targets(plan: Plan, stored: Iterable[records.Record]) -> None:
    """Or the old hardware's records would pass for the new one's, and it would not be measured."""
    for record in stored:
        target = plan.targets.get(record.target.name)
        if target is None:
            continue
        for key, before in record.target.hardware().items():
            if (after := target.hardware()[key]) != before:
                raise InputError(
                    f"run '{plan.run}' has measured the target '{target.name}' with {key} "
                    f"{before or 'unset'}, and it is now {after or 'unset'}; "
                    "give the target another name, or the run another `name`"
                )
