"""Expands a config into a plan, and finds what would go wrong before anything is submitted."""

import functools
from collections.abc import Iterable
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from gresbench.config.load import Loaded
from gresbench.config.models import Config
from gresbench.config.presets import PRESETS
from gresbench.core.case import Case
from gresbench.core.errors import InputError
from gresbench.core.jobs import RESULTS, SOURCE_KEYS, Job, Key, Target, TooLarge
from gresbench.core.plurals import counted
from gresbench.core.record import FINAL, Record
from gresbench.machine import published_file
from gresbench.planning import (
    capacity,
    jobs,
    memory,
    only,
    pairs,
    presets,
    rerun,
    size,
    whole_nodes,
)
from gresbench.planning.cases import expand, precision_notes
from gresbench.planning.datasets import (
    refuse_changed_data,
    resolve_datasets,
    source_notes,
    unused_datasets,
)
from gresbench.planning.environments import (
    Deployment,
    compile_minutes,
    driver_notes,
    environments_of,
    with_images,
)
from gresbench.planning.targets import given_keys, resolve_targets, shortfalls
from gresbench.results import plan, records
from gresbench.results.plan import Plan
from gresbench.slurm import cluster, commands, discovery, hostlist
from gresbench.suites.planning import planning_of

_NO_DEPLOYMENT = Deployment()


def make_plan(
    loaded: Loaded,
    *,
    on_slurm: bool,
    deployment: Deployment = _NO_DEPLOYMENT,
    survey: cluster.Survey = cluster.survey,
) -> Plan:
    try:
        return _plan(loaded, on_slurm, deployment, functools.cache(survey))
    except InputError as error:
        raise InputError(f"{loaded.origin}: {error}") from None


def _plan(loaded: Loaded, on_slurm: bool, deployment: Deployment, survey: cluster.Survey) -> Plan:
    config, preset = loaded.config, loaded.preset
    defaults = given_keys(loaded.site and loaded.site.target_defaults)
    commands.use_cluster((defaults | given_keys(config.target_defaults)).get("cluster"))
    discovered, notes = _discovered(loaded, survey) if on_slurm else ({}, [])
    targets = resolve_targets(loaded, discovered, on_slurm=on_slurm, survey=survey)
    commands.use_cluster(next((t.cluster for t in targets.values() if t.cluster), None))
    if on_slurm and (ignored := commands.ignored_job_settings()):
        notes.append(f"ignoring {', '.join(ignored)}: only the config says what jobs ask for")
    earlier = jobs.measurements_in(Path(config.same_hosts_as)) if config.same_hosts_as else []
    previous = {name: jobs.records_of(target, earlier) for name, target in targets.items()}
    pinned = {name: jobs.devices_by_node(t, survey, previous[name]) for name, t in targets.items()}
    capacity_of = functools.cache(lambda name: capacity.of_target(targets[name], survey, RESULTS))
    loaded = presets.fitted(loaded, targets, survey, capacity_of)
    config = loaded.config
    size.check_cases(config, targets.values(), pinned)
    skipped: list[str] = []
    by_target = {name: _cases_for(target, config, skipped) for name, target in targets.items()}
    for name, target in targets.items():
        by_target[name] = pairs.feasible(target, by_target[name], pinned[name], skipped)
    cases = {case.id: case for target_cases in by_target.values() for case in target_cases}
    if not cases:
        reasons = [f"`only: {config.only}` may match no case's name"] if config.only else []
        raise InputError("; ".join(["there is nothing to measure", *skipped, *reasons]))
    too_large: list[TooLarge] = []
    for name, target in targets.items():
        refused = {r.case_id: r for r in memory.too_large(target, by_target[name], capacity_of)}
        too_large += refused.values()
        by_target[name] = [case for case in by_target[name] if case.id not in refused]
        notes += memory.notes(target, by_target[name], len(refused), capacity_of)
    counts = {name: jobs.count(by_target[name], config.repeats, pinned[name]) for name in targets}
    size.check_jobs(counts, config.repeats)
    datasets = resolve_datasets(cases.values(), config)
    chosen = {
        name: list(environments_of(target, by_target[name], deployment, survey))
        for name, target in targets.items()
    }
    environments = [choice for choices in chosen.values() for choice in choices]
    targets = {name: with_images(target, chosen[name]) for name, target in targets.items()}
    every_job: list[Job] = []
    for name, target in targets.items():
        minutes = compile_minutes(target, chosen[name], survey)
        every_job += jobs.jobs_of(
            target, by_target[name], config.repeats, pinned[name], previous[name], minutes
        )
        notes += driver_notes(target, chosen[name], survey)
    if earlier and (unpinned := sum(not job.hosts for job in every_job)):
        twinless = counted(unpinned, "job")
        notes.append(f"same_hosts_as: that run has no twin for {twinless}, which may go anywhere")
    notes = [
        *presets.notes(preset, targets, survey),
        *_site_notes(loaded),
        *notes,
        *skipped,
        *precision_notes(cases.values()),
        *shortfalls(targets.values()),
        *source_notes(datasets.values()),
        *unused_datasets(config, list(datasets)),
    ]
    made = Plan(
        run=config.name,
        preset=preset,
        targets=targets,
        datasets=datasets,
        cases=cases,
        # All first repeats, then all second ones, so that a slow hour is spread over the cases.
        jobs={job.id: job for job in sorted(every_job, key=lambda j: (bool(j.on_pair), j.repeat))},
        notes=notes,
        config=_resolved(loaded, targets),
        discovered=discovered,
        conda=deployment.conda,
        apptainer_args=deployment.apptainer_args,
        environments=environments,
        too_large=too_large,
        published=published_file.read(Path(config.published)) if config.published else [],
    )
    if config.rerun_of:
        origin = rerun.read(Path(config.rerun_of))
        differences = rerun.differences(origin, made)
        made = replace(made, notes=[*notes, *differences], preset=preset or origin.preset_of(made))
    return made


def _discovered(loaded: Loaded, survey: cluster.Survey) -> tuple[dict[str, Any], list[str]]:
    """Targets are discovered once for a run, so that a node that is down today changes nothing."""
    if loaded.config.targets or (loaded.site and loaded.site.targets):
        return {}, []
    previous = plan.latest(RESULTS / loaded.config.name)
    if previous and previous.discovered:
        return previous.discovered, []
    found = discovery.discover(survey())
    if loaded.preset and PRESETS[loaded.preset].tests_every_node and not loaded.config.only_targets:
        found = whole_nodes.without_duplicates(found, survey())
    if not found.targets:
        raise InputError("; ".join(["sinfo lists no usable GPU, so name `targets`", *found.notes]))
    return found.targets, [f"discovered {', '.join(found.targets)}", *found.notes]


def _site_notes(loaded: Loaded) -> list[str]:
    if (site := loaded.site) is None:
        return []
    doubts = [f"unconfirmed: {doubt}" for doubt in site.unconfirmed]
    return [f"the site's profile follows {site.source} ({site.date})", *doubts]


def _cases_for(target: Target, config: Config, notes: list[str]) -> list[Case]:
    cases: dict[str, Case] = {}
    for number, benchmark in enumerate(config.benchmarks, start=1):
        if not benchmark.is_for(target.name):
            continue
        try:
            expanded, skipped = expand(benchmark, target)
        except InputError as error:
            raise InputError(f"benchmarks[{number}]: {error}") from None
        notes += [f"benchmarks[{number}] on {target.name}: {reason}" for reason in skipped]
        cases |= {case.id: case for case in only.matching(config.only, expanded)}
    unbounded = any(planning_of(case.suite).minutes(case) is None for case in cases.values())
    if target.partition and not target.time_limit and unbounded:
        raise InputError(
            f"targets.{target.name} needs a `time_limit`, since `epochs` can take any time "
            "(ten ImageNet epochs at 576 images/s take over six hours)"
        )
    if target.each_device and not any(case.devices == 1 for case in cases.values()):
        raise InputError(f"targets.{target.name}: `each_device` needs a case on one device")
    return list(cases.values())


def _resolved(loaded: Loaded, targets: dict[str, Target]) -> dict[str, Any]:
    """A config that gives the same plan without presets, profiles or a look at the hardware."""
    config, site = loaded.config, loaded.site
    resolved = config.model_dump(exclude_none=True, exclude={"target_defaults", "only_targets"})
    if config.reference_target not in targets:  # `only_targets` has left it out
        resolved.pop("reference_target", None)
    for entry in resolved["benchmarks"]:
        if "only_targets" in entry:
            entry["only_targets"] = [name for name in entry["only_targets"] if name in targets]
    resolved["benchmarks"] = [e for e in resolved["benchmarks"] if e.get("only_targets") != []]
    if conversion := given_keys(site and site.conversion) | given_keys(config.conversion):
        resolved["conversion"] = conversion
    if site and site.cost_unit:
        resolved.setdefault("cost_unit", site.cost_unit)
    return resolved | {"targets": {name: _as_config(target) for name, target in targets.items()}}


def _as_config(target: Target) -> dict[str, Any]:
    settings = asdict(target) | {"name": None, "nodelist": hostlist.compress(target.nodelist)}
    if target.nodes == [1]:
        del settings["nodes"]
    return {key: value for key, value in settings.items() if value or isinstance(value, float)}


def pending_jobs(plan: Plan, attempts: dict[Key, list[Record]]) -> list[Job]:
    """The jobs with a case that has no final record yet."""
    final = [record for tries in attempts.values() for record in tries if record.status in FINAL]
    _refuse_changed_targets(plan, final)
    for dataset in plan.datasets.values():
        refuse_changed_data(dataset, final)
    return [
        job
        for job in plan.jobs.values()
        if not all(records.is_settled(attempts.get(key, ())) for key in job.keys)
    ]


def _refuse_changed_targets(plan: Plan, stored: Iterable[Record]) -> None:
    """Otherwise the old hardware's records would count for the new, which is never measured."""
    planned = {(job.target, plan.framework_of(job)) for job in plan.jobs.values()}
    listed = {name: set(target.nodelist) for name, target in plan.targets.items()}
    for record in stored:
        target = plan.targets.get(record.target.name)
        if target is None:
            continue
        if target.nodelist and not set(record.nodes) <= listed[target.name]:
            raise InputError(
                f"run '{plan.run}' has measured the target '{target.name}' on "
                f"{hostlist.compress(record.nodes)}, which its `nodelist` now leaves out; "
                "give the target another name, or the run another `name`"
            )
        framework = record.case.framework
        now = target.for_framework(framework).defining_settings()
        for key, before in record.target.for_framework(framework).defining_settings().items():
            if key in SOURCE_KEYS and (target.name, framework) not in planned:
                continue  # --sdm gives no image to a framework that is not measured
            if (after := now[key]) != before:
                raise InputError(
                    f"run '{plan.run}' has measured the target '{target.name}' with {key} "
                    f"{before or 'unset'}, and it is now {after or 'unset'}; "
                    "give the target another name, or the run another `name`"
                )
