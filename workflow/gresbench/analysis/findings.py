"""What the figures say is wrong: each a sentence with its evidence, and what to try."""

import statistics
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from gresbench.analysis import acceptance, input_bound, stats
from gresbench.analysis.ceilings import Ceilings
from gresbench.analysis.comparison import Ratio
from gresbench.analysis.faults import FAULT, POSSIBLE_FAULT, Fault, explain_speed
from gresbench.analysis.input_bound import InputBound
from gresbench.analysis.scaling import WORTHWHILE_EFFICIENCY, Curve
from gresbench.analysis.summary import Summary
from gresbench.analysis.wording import counted, evidence, percent, three_figures, times
from gresbench.core.case import PROGRAM, Case
from gresbench.core.step_options import COMPILER_OPTIONS
from gresbench.results.measurement import TOOL, Measurement
from gresbench.results.pooling import groups

TITLES = {  # the gravest first
    FAULT: "Faults",
    POSSIBLE_FAULT: "Possible faults",
    "suspect": "Suspect rates",
    "slow_node": "Slow nodes or GPUs",
    "throttling": "Throttling",
    "input_bound": "Input-bound",
    "poor_scaling": "Poor scaling",
    "no_precision_gain": "Mixed precision is no faster",
    "drift": "Drift",
    "never_steady": "No steady state",
    "noisy": "Noisy repeats",
    "one_node": "All repeats on one node",
}
_INPUT_REMEDIES = {
    "cores": "Raise `cpus_per_device` beyond what the GPU needs.",
    "storage": "More cores are unlikely to help: suspect storage, and try `stage_to`.",
    None: "Raise `cpus_per_device`; failing that, suspect storage and try `stage_to`.",
}
_FAULTS = ("thermal", "hw_")  # throttle reasons that a healthy card under load does not give


@dataclass(frozen=True)
class Finding:
    kind: str
    sentence: str
    remedy: str
    target: str
    tool: str | None = None
    case: str | None = None  # its name, unless the finding is about the whole target
    suite: str | None = None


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
    found = [
        *(_of_fault(fault, place, node_tests) for fault, place in (faults or {}).items()),
        *_suspect(summaries),
        *_slow_units(rated, margin, list(faults or ())),
        *_throttling(measurements),
        *(_held_back(each, ceilings) for each in input_bound.find(summaries, real_over_synthetic)),
        *_poor_scaling(curves, ceilings, scaling_remedy),
        *_no_precision_gain(precision_gains, margin),
        *(finding for summary in summaries for finding in _unsteady(summary, margin)),
        *_one_node(summaries),
    ]
    return sorted(found, key=lambda finding: list(TITLES).index(finding.kind))


def _about(summary: Summary, kind: str, sentence: str, remedy: str) -> Finding:
    case = summary.case
    return Finding(
        kind, sentence, remedy, summary.target, summary.first.tool, case.name, case.suite
    )


def _of_fault(fault: Fault, place: str, node_tests: Sequence[Measurement]) -> Finding:
    suite = next((m.case.suite for m in node_tests if m.case.name in fault.cases), None)
    place = place.replace("between", "Between", 1) if fault.is_of_a_path else place
    return Finding(
        FAULT if fault.is_certain else POSSIBLE_FAULT,
        f"{place}: {fault.sentence}",
        fault.remedy,
        fault.target,
        TOOL,
        suite=suite,
    )


def _suspect(summaries: Sequence[Summary]) -> Iterator[Finding]:
    for summary in summaries:
        rate, ceiling = summary.gflops_per_device, summary.ceiling_gflops
        if rate and ceiling and rate > ceiling:
            yield _about(
                summary,
                "suspect",
                f"Its rate means {three_figures(rate)} GFLOP/s on each device, "
                f"{percent(rate / ceiling)} of the {three_figures(ceiling)} "
                "that matrix multiplication reached.",
                "Trust neither figure until both are measured again on an idle node. "
                "Only Winograd's convolutions, which save multiplications, can rightly do this.",
            )


def _slow_units(
    measurements: Sequence[Measurement], margin: float, faults: Sequence[Fault]
) -> Iterator[Finding]:
    units = acceptance.standings(
        acceptance.against_peers(acceptance.table_of(measurements), margin)
    )
    for unit, standing in sorted(units.items(), key=lambda pair: -pair[1].shortfall):
        of_node = (f for f in faults if (f.target, f.hosts) == (unit.target, (unit.host,)))
        of_unit = [fault for fault in of_node if unit.device in (None, fault.device)]
        if standing.verdict == "slow" and not explain_speed(of_unit, standing.worst_case, "slow"):
            name = ("" if unit.device is None else f"Device {unit.device} of ") + unit.host
            yield Finding(
                "slow_node",
                f"{name} is {percent(standing.worst_shortfall)} slower than its "
                f"{counted(standing.peers, 'peer')} in this case, and {standing.shortfall:.0%} "
                f"over {counted(standing.cases, 'case')}.",
                "Run `gresbench accept` for its power limit, clocks and PCIe link.",
                unit.target,
                case=standing.worst_case,
            )


def _throttling(measurements: Sequence[Measurement]) -> Iterator[Finding]:
    for on_host in groups(measurements, lambda m: (m.target, m.host_list)):
        if hit := [m for m in on_host if m.throttle_reasons]:
            reasons = sorted({reason for m in hit for reason in m.throttle_reasons or ()})
            is_fault = any(sign in reason for sign in _FAULTS for reason in reasons)
            yield Finding(
                "throttling",
                f"GPUs of {hit[0].host_list} were held back by {', '.join(reasons)} "
                f"in {len(hit)} of {counted(len(on_host), 'measurement')}.",
                "Check the node's cooling and power; gpus.csv has each card's temperature."
                if is_fault
                else "A power cap is usual under full load. Compare the limits in gpus.csv.",
                hit[0].target,
                hit[0].tool,
            )


def _held_back(bound: InputBound, ceilings: Ceilings) -> Finding:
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
    return _about(real, "input_bound", said + cited, _INPUT_REMEDIES[cause])


def _poor_scaling(
    curves: Iterable[Curve], ceilings: Ceilings, remedy_of: Callable[[Case], str | None]
) -> Iterator[Finding]:
    for curve in curves:
        for point in curve:
            case, efficiency = point.summary.case, point.efficiency
            if efficiency.value < WORTHWHILE_EFFICIENCY and not efficiency.high >= 1:
                jobs = min(len(point.summary.jobs), len(point.baseline.jobs))
                place = f" on {case.nodes} nodes" if case.nodes > 1 else ""
                remedy = remedy_of(case)
                yield _about(
                    point.summary,
                    "poor_scaling",
                    f"{case.devices} devices{place} give {times(point.speedup.value)} the rate of "
                    f"{point.baseline.case.devices}, an efficiency of {percent(efficiency.value)} "
                    f"({evidence(efficiency, jobs, as_percent=True)})."
                    + ("" if remedy else ceilings.on_exchange(point)),
                    _scaling_remedy(point.summary.first, remedy),
                )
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


def _no_precision_gain(gains: Iterable[Ratio], margin: float) -> Iterator[Finding]:
    for gain in gains:
        case = gain.summary.case
        if case.precision != "tf32" and not case.is_ceiling and gain.estimate.value <= 1 + margin:
            yield _about(
                gain.summary,
                "no_precision_gain",
                f"{case.precision} runs at {times(gain.estimate.value)} the rate of "
                f"{gain.reference.case.precision} ({evidence(gain.estimate, gain.fewest_jobs)}).",
                _precision_remedy(gain.summary.first),
            )


def _precision_remedy(measurement: Measurement) -> str:
    is_fp8 = measurement.case.precision == "fp8"
    if measurement.device_kind == "cpu":
        return f"Most CPUs emulate {8 if is_fp8 else 16}-bit floats, so this is expected here."
    option = COMPILER_OPTIONS.get(measurement.case.framework)
    compiled = f" or `{option}`" if option and not measurement.case.options.get(option) else ""
    if is_fp8:
        return f"fp8 gains only in large matrix products. Try a larger batch{compiled}."
    return f"Try a larger batch{compiled}, and see whether it is input-bound."


def _unsteady(summary: Summary, margin: float) -> Iterator[Finding]:
    repeats, rates = summary.repeats, summary.sample().jobs
    drifts = [repeat.drift for repeat in repeats if repeat.drift is not None]
    if drifts and abs(drift := statistics.median(drifts)) > margin:
        yield _about(
            summary,
            "drift",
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
            f"Step times never settled in {never} of {counted(len(repeats), 'warm-up')}.",
            "Look for other work on the node, or raise `warmup_steps`.",
        )
    if len(rates) > 1 and (spread := stats.spread(rates)) > margin:
        yield _about(
            summary,
            "noisy",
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
