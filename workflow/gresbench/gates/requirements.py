"""Holds each node, GPU and group of nodes to the figures of a contract."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from gresbench.analysis import thresholds
from gresbench.analysis.summary import Summary
from gresbench.analysis.thresholds import Readings, Trial
from gresbench.config.contract import Contract, Requirement
from gresbench.core.errors import suggestion
from gresbench.core.plurals import counted
from gresbench.gates import pair_findings, runs
from gresbench.gates.requirement_findings import Finding, Outcome, figure
from gresbench.gates.requirement_matching import matching, metric_of, metrics_of, problems_of
from gresbench.gates.requirement_subjects import Cell, cells_of
from gresbench.gates.runs import ok
from gresbench.keys.limits import shortened
from gresbench.results import pooling
from gresbench.results.measurement import WRONG_RESULTS, Measurement
from gresbench.results.pooling import grouped, groups
from gresbench.suites.naming import readable_names

_NOISE_FROM = {
    "peers": "; noise taken from its peers",
    "assumed": f"; {thresholds.ASSUMED_NOISE:.0%} noise assumed",
}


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
    matched = {target: matching(requirement, by_target[target], origin) for target in targets}
    cells = [cell for target in targets for cell in cells_of(matched[target], by_target[target])]
    every = [measurement for target in targets for measurement in matched[target]]
    metrics = metrics_of(requirement, every, origin)
    problems = [
        problem
        for target in targets
        for problem in problems_of(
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


def _pool(requirement: Requirement, cell: Cell) -> Summary | None:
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


def _readings(cell: Cell, pool: Summary, metric: str) -> Readings:
    sample = pool.sample(metric)
    return Readings(cell.subject.hosts, sample.value, sample.jobs)


def _unjudged(requirement: Requirement, cell: Cell, pool: Summary | None, case: str) -> Finding:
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
        if wrong.ok and (count := metric_of(requirement, wrong)) and count.name == WRONG_RESULTS:
            return replace(failed, metric=count.name, unit=count.unit, value=count.value)
        return failed
    if pool is None:
        why = runs.statuses(cell.measurements) if cell.measurements else "was not measured"
        return replace(blank, reason=f"{case} {why}") if cell.case else blank
    metric = metric_of(requirement, pool.first)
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
