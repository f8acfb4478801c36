"""The cases and metrics that a requirement names, and why some cannot be tested."""

import difflib
import re
from collections.abc import Iterator, Mapping

from gresbench.config.contract import Requirement
from gresbench.core.errors import InputError, suggestion
from gresbench.core.metric import Metric
from gresbench.gates import runs
from gresbench.gates.requirement_subjects import left_out
from gresbench.gates.runs import ok
from gresbench.keys.limits import LimitError, shortened
from gresbench.planning import only
from gresbench.results.measurement import Measurement
from gresbench.results.pooling import grouped
from gresbench.slurm import hostlist


def matching(
    requirement: Requirement, measurements: list[Measurement], origin: str
) -> list[Measurement]:
    cases = {measurement.case.id: measurement.case for measurement in measurements}
    try:
        wanted = {case.id for case in only.matching(requirement.case, list(cases.values()))}
    except LimitError as error:
        raise LimitError(f"{origin}: case:{str(error).removeprefix('only:')}") from None
    return [measurement for measurement in measurements if measurement.case.id in wanted]


def metric_of(requirement: Requirement, measurement: Measurement) -> Metric | None:
    name = requirement.metric
    return measurement.metrics.get(name) if name else measurement.headline


def metrics_of(requirement: Requirement, matched: list[Measurement], origin: str) -> list[Metric]:
    found = [(metric, m.case.name) for m in ok(matched) if (metric := metric_of(requirement, m))]
    if len(by_unit := {metric.unit: case for metric, case in found}) > 1:
        examples = " and ".join(f"{unit} ({case})" for unit, case in by_unit.items())
        raise InputError(
            f"{origin}: '{shortened(requirement.case)}' matches figures in {examples}, and one "
            "limit cannot fit them all; narrow `case`, or give `metric`"
        )
    return list({metric.name: metric for metric, _ in found}.values())


def problems_of(
    requirement: Requirement,
    matched: list[Measurement],
    of_target: list[Measurement],
    names: Mapping[str, str],
    matches_elsewhere: bool,
) -> Iterator[str]:
    target = of_target[0].target
    if not matched:
        near = _nearest(requirement.case, {measurement.case.name for measurement in of_target})
        fix = "; if it is not meant for that target, give `target`" * matches_elsewhere
        yield f"no case on {target} matches; the nearest: {', '.join(near)}{fix}"
    for case, of_case in grouped(matched, lambda m: names[m.case.name]).items():
        if not ok(of_case):
            yield f"{case} has no figure on {target}: it {runs.statuses(of_case)}"
        elif not any(metric_of(requirement, measurement) for measurement in ok(of_case)):
            name = shortened(requirement.metric)
            near_name = suggestion(name, ok(of_case)[0].metrics)
            yield f"{case} has no metric '{name}' on {target}; {near_name}"
        elif (size := of_case[0].case.nodes) > 1 and (rest := left_out(of_case, of_target)):
            nodes = hostlist.compress(node.hosts[0] for node in rest)
            yield (
                f"{nodes} of {target} took no part in {case}; under a new `name`, give each set "
                f"of {size} nodes a target of its own, with `nodelist`"
            )


def _nearest(pattern: str, names: set[str]) -> list[str]:
    words = set(re.findall(r"\w+", pattern.lower()))

    def distance(name: str) -> tuple[int, float, str]:
        shared = words & set(re.findall(r"\w+", name.lower()))
        likeness = difflib.SequenceMatcher(None, pattern.lower()[:200], name.lower()).ratio()
        return -len(shared), -likeness, name

    return sorted(names, key=distance)[:3]
