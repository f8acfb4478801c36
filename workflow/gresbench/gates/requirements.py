"""Holds each node, GPU and group of nodes to the figures of a contract."""

import difflib
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from gresbench.analysis import thresholds
from gresbench.analysis.acceptance import unit_of
from gresbench.analysis.summary import Summary
from gresbench.analysis.thresholds import Readings, Trial
from gresbench.config.contract import Contract, Requirement
from gresbench.core.errors import InputError, suggestion
from gresbench.core.metric import Metric
from gresbench.core.plurals import counted
from gresbench.gates import pair_findings, runs
from gresbench.gates.runs import ok
from gresbench.keys.limits import LimitError, shortened
from gresbench.planning import only
from gresbench.results import pooling
from gresbench.results.measurement import WRONG_RESULTS, Measurement
from gresbench.results.pooling import grouped, groups
from gresbench.slurm import hostlist
from gresbench.suites.naming import readable_names

WORST_FINDING_FIRST = ("fail", "unmeasured", "undecided", "pass")
_NOISE_FROM = {
    "peers": "; noise taken from its peers",
    "assumed": f"; {thresholds.ASSUMED_NOISE:.0%} noise assumed",
}


class Subject(NamedTuple):
    """A node, one of its GPUs, or the nodes that ran a case together."""

    target: str
    hosts: tuple[str, ...]  # empty if they are not known
    device: int | None = None


@dataclass(frozen=True)
class Finding:
    """One requirement on one subject in one case. docs/accepting.md explains the fields."""

    requirement: int
    bound: str
    limit: float
    target: str
    hosts: tuple[str, ...]
    device: int | None
    case: str | None  # None if its target has no case that matches
    verdict: str  # one of WORST_FINDING_FIRST
    reason: str
    metric: str | None = None
    unit: str | None = None
    value: float | None = None
    low: float | None = None
    high: float | None = None
    repeats: int = 0
    noise_from: str | None = None
    repeats_needed: int | None = None


@dataclass(frozen=True)
class Outcome:
    """One requirement over the whole run."""

    requirement: Requirement
    cases: list[str]
    metrics: list[Metric]  # one of each name; they have the same unit
    problems: list[str]  # why it could not be tested, somewhere
    findings: list[Finding]

    @property
    def verdict(self) -> str:
        found = {finding.verdict for finding in self.findings}
        if self.problems or not found:
            found.add("unmeasured")
        return min(found, key=WORST_FINDING_FIRST.index)

    @property
    def wanted(self) -> str:
        """Such as "throughput at least 2,500 images/s"."""
        names = " or ".join(metric.name for metric in self.metrics) or self.requirement.metric
        unit = self.metrics[0].unit if self.metrics else ""
        return f"{names or 'the headline'} {_demand(self.requirement)} {unit}".strip()


class _Cell(NamedTuple):
    """A subject's measurements of one case."""

    subject: Subject
    case: str | None
    measurements: Sequence[Measurement] = ()


def hold(contract: Contract, measurements: Sequence[Measurement]) -> list[Outcome]:
    by_target = grouped(measurements, lambda measurement: measurement.target)
    names, tested = readable_names(measurements), []
    for requirement in contract.requirements:
        origin = f"{contract.file}, line {requirement.line}"
        tested.append(_tested(requirement, by_target, names, origin))
    every = [trial for _, trials in tested for trial in trials.values()]
    verdicts = iter(thresholds.verdicts(every))
    for outcome, trials in tested:
        for at, trial in trials.items():
            finding = outcome.findings[at]
            name = names[str(finding.case)]
            outcome.findings[at] = _decided(finding, name, trial, next(verdicts), len(every))
    in_pairs = {(m.target, m.case.name) for m in measurements if m.on_pair}
    return [_with_pairs_by_node(outcome, in_pairs) for outcome, _ in tested]


def _with_pairs_by_node(outcome: Outcome, in_pairs: set[tuple[str, str]]) -> Outcome:
    findings: list[Finding] = []
    for case, of_case in grouped(outcome.findings, lambda f: (f.target, f.case)).items():
        findings += pair_findings.by_node(of_case) if case in in_pairs else of_case
    return replace(outcome, findings=findings)


def _tested(
    requirement: Requirement,
    by_target: dict[str, list[Measurement]],
    names: Mapping[str, str],
    origin: str,
) -> tuple[Outcome, dict[int, Trial]]:
    """With the trials that still need a verdict, by their findings' places."""
    if requirement.target and requirement.target not in by_target:
        name = shortened(requirement.target)
        problem = f"the run has no target '{name}'; {suggestion(name, by_target)}"
        return Outcome(requirement, [], [], [problem], []), {}
    targets = [requirement.target] if requirement.target else list(by_target)
    matched = {target: _matching(requirement, by_target[target], origin) for target in targets}
    cells = [cell for target in targets for cell in _cells(matched[target], by_target[target])]
    every = [measurement for target in targets for measurement in matched[target]]
    metrics = _metrics(requirement, every, origin)
    problems = [
        problem
        for target in targets
        for problem in _problems(
            requirement, matched[target], by_target[target], names, bool(every)
        )
    ]
    findings, measured = [], {}
    for at, cell in enumerate(cells):
        pool = _pool(requirement, cell)
        findings.append(_unjudged(requirement, cell, pool, names.get(cell.case or "", "")))
        if pool and findings[-1].metric and findings[-1].verdict != "fail":
            measured[at] = pool
    trials: dict[int, Trial] = {}
    for peers in groups(measured, lambda at: _work(measured[at].first)):
        readings = [_readings(cells[at], measured[at], str(findings[at].metric)) for at in peers]
        at_least = requirement.bound == "at_least"
        found = thresholds.trials(readings, requirement.limit, at_least=at_least)
        trials |= zip(peers, found, strict=True)
    cases = list(dict.fromkeys(measurement.case.name for measurement in every))
    return Outcome(requirement, cases, metrics, problems, findings), trials


def _matching(
    requirement: Requirement, measurements: list[Measurement], origin: str
) -> list[Measurement]:
    cases = {measurement.case.id: measurement.case for measurement in measurements}
    try:
        wanted = {case.id for case in only.matching(requirement.case, list(cases.values()))}
    except LimitError as error:
        raise LimitError(f"{origin}: case:{str(error).removeprefix('only:')}") from None
    return [measurement for measurement in measurements if measurement.case.id in wanted]


def _metric_of(requirement: Requirement, measurement: Measurement) -> Metric | None:
    name = requirement.metric
    return measurement.metrics.get(name) if name else measurement.headline


def _metrics(requirement: Requirement, matched: list[Measurement], origin: str) -> list[Metric]:
    found = [(metric, m.case.name) for m in ok(matched) if (metric := _metric_of(requirement, m))]
    if len(by_unit := {metric.unit: case for metric, case in found}) > 1:
        examples = " and ".join(f"{unit} ({case})" for unit, case in by_unit.items())
        raise InputError(
            f"{origin}: '{shortened(requirement.case)}' matches figures in {examples}, and one "
            "limit cannot fit them all; narrow `case`, or give `metric`"
        )
    return list({metric.name: metric for metric, _ in found}.values())


def _problems(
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
        elif not any(_metric_of(requirement, measurement) for measurement in ok(of_case)):
            name = shortened(requirement.metric)
            near_name = suggestion(name, ok(of_case)[0].metrics)
            yield f"{case} has no metric '{name}' on {target}; {near_name}"
        elif (size := of_case[0].case.nodes) > 1 and (rest := _left_out(of_case, of_target)):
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


def _subject_of(measurement: Measurement) -> Subject:
    if measurement.case.nodes > 1:
        return Subject(measurement.target, measurement.hosts)
    target, host, device = unit_of(measurement)
    return Subject(target, (host,), device) if host else Subject(target, ())


def _left_out(of_case: list[Measurement], of_target: list[Measurement]) -> set[Subject]:
    """The target's nodes that were in none of the sets that ran a case which spans nodes."""
    took_part = {host for measurement in of_case for host in measurement.hosts}
    met: set[str] = set()
    for m in of_target:
        # A set has SLURM's names for its nodes, which need not be their host names.
        if not (m.case.nodes == 1 and m.record and took_part.intersection(m.record.nodes)):
            met.update(_subject_of(m).hosts)
    return {Subject(of_case[0].target, (host,)) for host in met - took_part}


def _cells(matched: list[Measurement], of_target: list[Measurement]) -> Iterator[_Cell]:
    """Also an empty one for each node or GPU of the target that lacks a case."""
    met = set(map(_subject_of, of_target))
    nodes = {Subject(subject.target, (host,)) for subject in met for host in subject.hosts}
    gpus = {subject for subject in met if subject.device is not None}
    finest = gpus | (nodes - {gpu._replace(device=None) for gpu in gpus})
    if not matched:
        yield from (_Cell(node, None) for node in sorted(nodes))
    for case, of_case in grouped(matched, lambda measurement: measurement.case.name).items():
        found = grouped(of_case, _subject_of)
        if of_case[0].case.nodes > 1:
            expected = _left_out(of_case, of_target)
        else:
            expected = finest if any(subject.device is not None for subject in found) else nodes
        for subject in sorted(found.keys() | expected, key=lambda s: (s.hosts, s.device or 0)):
            # A job that never got a node says nothing more than that the nodes lack its case.
            if subject.hosts or ok(found[subject]) or not expected:
                yield _Cell(subject, case, found.get(subject, ()))


def _pool(requirement: Requirement, cell: _Cell) -> Summary | None:
    """Its latest environment, as among peers. But a new driver excuses no earlier error."""
    if not (pools := pooling.pools(cell.measurements)):
        return None
    if requirement.limit == 0:
        return Summary(ok(cell.measurements))
    return Summary(max(pools, key=lambda pool: max(m.time_order for m in pool)))


def _work(measurement: Measurement) -> tuple[object, ...]:
    """What peers share."""
    m = measurement
    return m.target, m.case.id, m.device_name, m.data_fingerprint, m.method, m.tool


def _readings(cell: _Cell, pool: Summary, metric: str) -> Readings:
    sample = pool.sample(metric)
    return Readings(cell.subject.hosts, sample.value, sample.jobs)


def _unjudged(requirement: Requirement, cell: _Cell, pool: Summary | None, case: str) -> Finding:
    """It has a `metric` only if there is a figure to judge. `case` is in words."""
    rule = requirement.number, requirement.bound, requirement.limit
    blank = Finding(
        *rule,
        *cell.subject,
        cell.case,
        "unmeasured",
        "no case matches; fix the contract, or add the case",
    )
    if wrong := next((m for m in cell.measurements if m.has_wrong_results), None):
        said = f"{case} {runs.wrong_values(wrong)}"
        failed = replace(blank, verdict="fail", reason=said)
        if wrong.ok and (count := _metric_of(requirement, wrong)) and count.name == WRONG_RESULTS:
            return replace(failed, metric=count.name, unit=count.unit, value=count.value)
        return failed
    if pool is None:
        why = runs.statuses(cell.measurements) if cell.measurements else "was not measured"
        return replace(blank, reason=f"{case} {why}") if cell.case else blank
    metric = _metric_of(requirement, pool.first)
    if metric is None or metric.name not in pool.metric_names:
        name = metric.name if metric else shortened(requirement.metric)
        return replace(blank, reason=f"{name} was not measured in {case}")
    if doubt := runs.unstated(pool.case):
        return replace(blank, verdict="undecided", reason=f"{case}: {doubt}")
    return replace(blank, metric=metric.name, unit=metric.unit)


def _decided(finding: Finding, case: str, trial: Trial, verdict: str, among: int) -> Finding:
    limit, source = finding.limit, trial.noise.source
    side = f"{abs(trial.value / limit - 1):.1%} " if limit else ""
    side += "below" if trial.value < limit else "above"
    reason = (
        f"{finding.metric} is {figure(trial.value, limit)} {finding.unit}, "
        f"{'just at' if trial.value == limit else side} the limit of {limit:,.12g}, "
        f"in {case} ({counted(trial.repeats, 'repeat')}{_NOISE_FROM.get(source, '')})"
    )
    needed = None
    if verdict == "undecided":
        needed = thresholds.repeats_needed(trial, among)
        reason += f". It may be {figure(trial.low, limit)} to {figure(trial.high, limit)}, and "
        if needed:
            reason += f"needs about {needed} repeats to decide"
        else:
            reason += f"is too near the limit for {thresholds.MOST_REPEATS} repeats to tell"
            reason += ". Agree a tolerance with the vendor, and put it in the limit"
    return replace(
        finding,
        verdict=verdict,
        reason=reason,
        value=trial.value,
        low=trial.low,
        high=trial.high,
        repeats=trial.repeats,
        noise_from=source,
        repeats_needed=needed,
    )


def _demand(requirement: Requirement) -> str:
    return f"{requirement.bound.replace('_', ' ')} {requirement.limit:,.12g}"


def figure(value: float, limit: float) -> str:
    """With four digits, or as many more as show on which side of the limit it is."""
    for digits in range(max(4, len(f"{abs(value):.0f}")), 13):
        rounded = float(f"{value:.{digits}g}")
        if (rounded > limit, rounded < limit) == (value > limit, value < limit):
            break
    return f"{rounded:,.12g}"
