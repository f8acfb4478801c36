"""What the figures say is wrong: each a sentence with its evidence, and what to try."""

import statistics
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

from gresbench.analysis import input_bound, node_findings, stats
from gresbench.analysis.ceilings import Ceilings
from gresbench.analysis.comparison import Ratio
from gresbench.analysis.faults import Fault
from gresbench.analysis.finding import TITLES as TITLES
from gresbench.analysis.finding import Finding as Finding
from gresbench.analysis.finding import merged
from gresbench.analysis.input_bound import InputBound
from gresbench.analysis.scaling import WORTHWHILE_EFFICIENCY, Curve
from gresbench.analysis.slow_units import SlowUnits
from gresbench.analysis.summary import Summary
from gresbench.analysis.wording import evidence, percent, three_figures, times
from gresbench.core.case import PROGRAM, Case
from gresbench.core.plurals import counted
from gresbench.core.step_options import COMPILER_OPTIONS
from gresbench.results.measurement import Measurement
from gresbench.results.pooling import groups

_INPUT_REMEDIES = {
    "cores": "Raise `cpus_per_device` beyond what the GPU needs.",
    "storage": "More cores are unlikely to help: suspect storage, and try `stage_to`.",
    None: "Raise `cpus_per_device`; failing that, suspect storage and try `stage_to`.",
}


def find(
    summaries: Sequence[Summary],
    curves: Iterable[Curve],
    precision_gains: Iterable[Ratio],
    real_over_synthetic: Iterable[Ratio],
    ceilings: Ceilings,
    margin: float,
    scaling_remedy: Callable[[Case], str | None] = lambda _case: None,
    node_tests: Sequence[Measurement] = (),
    faults: Mapping[Fault, str] | None = None,
    has_peers: Callable[[Case], bool] = lambda _case: True,
) -> list[Finding]:
    """`scaling_remedy` has one for each case whose devices do not just all-reduce gradients.

    `node_tests` are not among the summaries. They gave the `faults`, each with its place in words.
    """
    measurements = [repeat for summary in summaries for repeat in summary.repeats]
    rated = [m for m in (*measurements, *node_tests) if has_peers(m.case)]
    standings = node_findings.slow_standings(rated, margin)
    slow = SlowUnits({unit: max(each.shortfall, 0) for unit, each in standings.items()})
    bound = input_bound.find(summaries, real_over_synthetic)
    of_cases = [
        *_suspect(summaries),
        *(_held_back(each, ceilings, slow) for each in bound),
        *_poor_scaling(curves, ceilings, scaling_remedy, slow),
        *_no_precision_gain(precision_gains, margin, slow),
        *(finding for summary in summaries for finding in _unsteady(summary, margin, slow)),
    ]
    explained = [finding for finding in of_cases if finding.due_to]
    found = [
        *(
            node_findings.with_symptoms(finding, explained, measurements)
            for finding in node_findings.faulty_or_slow(standings, faults or {}, node_tests)
        ),
        *node_findings.throttling(measurements, slow),
        *merged(finding for finding in of_cases if not finding.due_to),
        *_one_node(summaries),
    ]
    return sorted(found, key=lambda finding: list(TITLES).index(finding.kind))


def _about(summary: Summary, kind: str, severity: float, sentence: str, remedy: str) -> Finding:
    case, tool = summary.case, summary.first.tool
    return Finding(
        kind, sentence, remedy, summary.target, tool, case.name, case.suite, severity=severity
    )


def _blamed(finding: Finding, summary: Summary, slow: SlowUnits, is_explained: bool) -> Finding:
    return replace(finding, due_to=slow.under(summary.repeats)) if is_explained else finding


def _suspect(summaries: Sequence[Summary]) -> Iterator[Finding]:
    for summary in summaries:
        rate, ceiling = summary.gflops_per_device, summary.ceiling_gflops
        if rate and ceiling and rate > ceiling:
            yield _about(
                summary,
                "suspect",
                rate / ceiling,
                f"Its rate means {three_figures(rate)} GFLOP/s on each device, "
                f"{percent(rate / ceiling)} of the {three_figures(ceiling)} "
                "that matrix multiplication reached.",
                "Trust neither figure until both are measured again on an idle node. "
                "Only Winograd's convolutions, which save multiplications, can rightly do this.",
            )


def _held_back(bound: InputBound, ceilings: Ceilings, slow: SlowUnits) -> Finding:
    real, share = bound.summary, bound.summary.input_wait_share
    waited = "waited for input"
    if share is not None:
        waited += f" for {percent(share)} of the timed window"
    if ratio := bound.over_synthetic:
        said = (
            f"On {real.case.data} it runs at {percent(ratio.estimate.value)} of its synthetic "
            f"twin, {three_figures(real.throughput.value)} against "
            f"{three_figures(ratio.reference.throughput.value)} {real.case.unit} "
            f"({evidence(ratio.estimate, ratio.fewest_jobs, as_percent=True)})."
        )
        said += "" if share is None else f" The device {waited}."
    else:
        said = f"On {real.case.data} the device {waited} ({counted(len(real.jobs), 'repeat')})."
    cited, cause = ceilings.on_input(real, bound.rate_if_fed) if bound.rate_if_fed else ("", None)
    loss = 1 - ratio.estimate.value if ratio else share or 0
    finding = _about(real, "input_bound", loss, said + cited, _INPUT_REMEDIES[cause])
    if (healthy := slow.healthy(real)) is None:
        return finding
    twins = [Ratio.of(healthy, slow.healthy(ratio.reference) or ratio.reference)] if ratio else []
    return _blamed(finding, real, slow, not any(input_bound.find([healthy], twins)))


def _poor_scaling(
    curves: Iterable[Curve],
    ceilings: Ceilings,
    remedy_of: Callable[[Case], str | None],
    slow: SlowUnits,
) -> Iterator[Finding]:
    for curve in curves:
        for point in curve:
            case, efficiency = point.summary.case, point.efficiency
            if efficiency.value < WORTHWHILE_EFFICIENCY and not efficiency.high >= 1:
                jobs = min(len(point.summary.jobs), len(point.baseline.jobs))
                place = f" on {case.nodes} nodes" if case.nodes > 1 else ""
                remedy = remedy_of(case)
                finding = _about(
                    point.summary,
                    "poor_scaling",
                    1 - efficiency.value,
                    f"{case.devices} devices{place} give {times(point.speedup.value)} the rate of "
                    f"{point.baseline.case.devices}, an efficiency of {percent(efficiency.value)} "
                    f"({evidence(efficiency, jobs, as_percent=True)})."
                    + ("" if remedy else ceilings.on_exchange(point)),
                    _scaling_remedy(point.summary.first, remedy),
                )
                ideal = slow.rate(point.baseline) * case.devices / point.baseline.case.devices
                is_explained = slow.rate(point.summary) / ideal >= WORTHWHILE_EFFICIENCY
                finding = _blamed(finding, point.summary, slow, is_explained)
                yield replace(finding, spans_nodes=case.nodes > 1)
                if not finding.due_to:
                    break


def _scaling_remedy(measurement: Measurement, of_suite: str | None) -> str:
    if measurement.case.mode == PROGRAM:
        return "Check that the figure is of all devices together; docs/command.md has `combine`."
    if measurement.case.scaling == "independent":
        shared = "The devices exchange nothing, so look at what they share: CPUs, PCIe, cooling."
        return of_suite or shared
    if measurement.transport == "TCP" and measurement.device_kind == "gpu":
        return "NCCL used TCP. If the nodes have InfiniBand, make its libraries visible to the job."
    if of_suite:
        return of_suite
    if measurement.case.scaling == "strong":
        return "Each device's share of the batch shrinks. Try a larger one, or `batch_size`."
    return "Try a larger batch. `variable_update: independent` shows what the exchange costs."


def _no_precision_gain(gains: Iterable[Ratio], margin: float, slow: SlowUnits) -> Iterator[Finding]:
    for gain in gains:
        case = gain.summary.case
        if case.precision != "tf32" and not case.is_ceiling and gain.estimate.value <= 1 + margin:
            finding = _about(
                gain.summary,
                "no_precision_gain",
                -gain.estimate.value,
                f"{case.precision} runs at {times(gain.estimate.value)} the rate of "
                f"{gain.reference.case.precision} ({evidence(gain.estimate, gain.fewest_jobs)}).",
                _precision_remedy(gain.summary.first),
            )
            is_explained = slow.rate(gain.summary) / slow.rate(gain.reference) > 1 + margin
            yield _blamed(finding, gain.summary, slow, is_explained)


def _precision_remedy(measurement: Measurement) -> str:
    is_fp8 = measurement.case.precision == "fp8"
    if measurement.device_kind == "cpu":
        return f"Most CPUs emulate {8 if is_fp8 else 16}-bit floats, so this is expected here."
    option = COMPILER_OPTIONS.get(measurement.case.framework)
    compiled = f" or `{option}`" if option and not measurement.case.options.get(option) else ""
    if is_fp8:
        return f"fp8 gains only in large matrix products. Try a larger batch{compiled}."
    return f"Try a larger batch{compiled}, and see whether it is input-bound."


def _unsteady(summary: Summary, margin: float, slow: SlowUnits) -> Iterator[Finding]:
    for finding in _variations(summary, margin):
        if finding.kind == "noisy":
            is_explained = slow.explain_noise(summary, margin)
        else:
            elsewhere = _variations(slow.healthy(summary) or summary, margin)
            is_explained = all(other.kind != finding.kind for other in elsewhere)
        yield _blamed(finding, summary, slow, is_explained)


def _variations(summary: Summary, margin: float) -> Iterator[Finding]:
    repeats, rates = summary.repeats, summary.sample().jobs
    drifts = [repeat.drift for repeat in repeats if repeat.drift is not None]
    if drifts and abs(drift := statistics.median(drifts)) > margin:
        yield _about(
            summary,
            "drift",
            abs(drift),
            f"Steps in the last third of the window took {percent(abs(drift))} "
            f"{'longer' if drift > 0 else 'less'} than in the first "
            f"(the median of {counted(len(drifts), 'measurement')}).",
            "The device may be heating up: time more `steps`."
            if drift > 0
            else "Raise `warmup_steps`.",
        )
    if never := sum(repeat.steady is False for repeat in repeats):
        yield _about(
            summary,
            "never_steady",
            never / len(repeats),
            f"Step times never settled in {never} of {counted(len(repeats), 'warm-up')}.",
            "Look for other work on the node, or raise `warmup_steps`.",
        )
    if len(rates) > 1 and (spread := stats.spread(rates)) > margin:
        yield _about(
            summary,
            "noisy",
            spread,
            f"{counted(len(rates), 'repeat')} range from {three_figures(min(rates))} to "
            f"{three_figures(max(rates))} {summary.case.unit}, a spread of {percent(spread)}.",
            "Other jobs shared the node: try `exclusive`."
            if any(repeat.shared_node for repeat in repeats)
            else "Raise `repeats`, or time more `steps`. `each_node` shows whether nodes differ.",
        )


def _one_node(summaries: Sequence[Summary]) -> Iterator[Finding]:
    for of_target in groups(summaries, lambda summary: (summary.target, summary.first.tool)):
        if alone := [summary for summary in of_target if len(summary.hosts) == 1]:
            host, *others = {summary.hosts[0] for summary in alone}
            yield Finding(
                "one_node",
                f"All repeats of {len(alone)} of {counted(len(of_target), 'case')} ran on "
                f"{'one node each' if others else host}, "
                "so their figures describe that node alone.",
                "If the target has more nodes, raise `repeats` or set `each_node`.",
                alone[0].target,
                alone[0].first.tool,
            )
