"""What the verdicts of `accept` do not cover."""

from collections.abc import Iterator

from gresbench.analysis import methods
from gresbench.analysis.acceptance import unit_of
from gresbench.core.plurals import counted
from gresbench.core.record import TOO_LARGE
from gresbench.gates import runs
from gresbench.gates.phrases import first_few
from gresbench.gates.requirement_findings import Outcome
from gresbench.gates.runs import ok
from gresbench.gates.units import Verdict, with_fewer_gpus
from gresbench.results.measurement import Measurement
from gresbench.results.pooling import grouped, groups
from gresbench.slurm import hostlist
from gresbench.suites import reporting

_MOST_NAMED = 5
_BURN_IN_SECONDS = 4 * 3600


def notes(
    now: list[Measurement],
    before: list[Measurement],
    verdicts: list[Verdict],
    outcomes: list[Outcome],
) -> Iterator[str]:
    for target, of_target in grouped(now, lambda measurement: measurement.target).items():
        measured = set(map(unit_of, of_target))  # and not the GPUs that only a fault names
        judged = [
            v for v in verdicts if v.target == target and (v.unit in measured or not v.faults)
        ]
        required = {f.case for o in outcomes for f in o.findings if f.target == target and f.case}
        earlier = {m.on_node for m in before if m.target == target and m.on_node}
        yield from (f"{target}: {text}." for text in _limits(of_target, judged, earlier, required))
    yield from _untested(now)
    yield from _turned_around(outcomes)
    if any(measurement.imported for measurement in before):
        yield "Some of the baseline's figures were imported, and not measured by gresbench."
    yield _on_heat(now)


def _untested(measurements: list[Measurement]) -> Iterator[str]:
    """What holds of several targets is said once."""
    targets: dict[str, list[str]] = {}
    by_target = grouped(measurements, lambda measurement: measurement.target)
    for target, of_target in by_target.items():
        on_cpus = any(measurement.device_kind == "cpu" for measurement in ok(of_target))
        said = ["The devices were CPUs, so these figures say nothing of any GPU."] * on_cpus
        for sentence in dict.fromkeys([*said, *reporting.untested(of_target)]):
            targets.setdefault(sentence, []).append(target)
    for sentence, names in targets.items():
        yield sentence if len(names) == len(by_target) else f"{', '.join(names)}: {sentence}"


def _on_heat(measurements: list[Measurement]) -> str:
    """Devices cool between cases, so it gives the longest load, and not their sum."""
    longest: dict[tuple[str, ...], float] = {}
    for m in ok(measurements):
        if m.elapsed_seconds and reporting.sections_of(m.case.suite).loads_devices(m.case):
            for host in (m.on_node,) if m.on_node else m.hosts:
                longest[m.target, host] = max(longest.get((m.target, host), 0), m.elapsed_seconds)
    warning = "A short run is not a burn-in: it misses faults that need hours of heat."
    if not longest:
        return warning
    least, most = min(longest.values()), max(longest.values())
    said = f"The longest timed load on a node lasted {_span(least, most)}."
    return said if least >= _BURN_IN_SECONDS else f"{said} {warning}"


def _span(least: float, most: float) -> str:
    """Such as "60 to 61 seconds"."""
    first, last = _duration(least), _duration(most)
    if first == last:
        return last
    count, _, unit = first.partition(" ")
    return f"{count if last.endswith((unit, f'{unit}s')) else first} to {last}"


def _duration(seconds: float) -> str:
    if seconds < 1:
        return "under a second"
    for unit, size in (("hour", 3600), ("minute", 60)):
        if seconds >= 2 * size:
            return counted(int(seconds / size), unit)
    return counted(int(seconds), "second")


def _limits(
    measurements: list[Measurement],
    verdicts: list[Verdict],
    baseline_hosts: set[str],
    required: set[str],
) -> Iterator[str]:
    """What the verdicts on one target do not cover."""
    placed = [measurement for measurement in measurements if unit_of(measurement).host]
    hosts = {unit_of(measurement).host for measurement in placed}
    if baseline_hosts & hosts and (gone := baseline_hosts - hosts):
        yield f"the baseline measured {hostlist.compress(gone)}, which this run leaves out"
    # A suite that tests nodes says itself what it found unsupported.
    told = (m for m in measurements if m.status != "unsupported" or not reporting.tests_nodes(m))
    refused = {m.case.id for m in told if m.status in runs.CANNOT_RUN}
    if excused := refused - {measurement.case.id for measurement in ok(measurements)}:
        yield f"{counted(len(excused), 'case')} ran on no node, for lack of memory or support"
    if required:
        yield from _outside_the_contract(measurements, required)
    elif alone := sum(bool(verdict.peers and not verdict.baseline) for verdict in verdicts):
        yield (
            f"only peers judged {alone:,} of {len(verdicts):,} nodes or GPUs, so a fault that "
            "all share would pass. Give --baseline a run of good nodes, or --require a contract"
        )
    if not any(m.on_node or m.on_pair for m in measurements):
        met = hostlist.compress(verdict.host for verdict in verdicts)
        covered = f"this covers only {met}" if met else "this covers no node by name"
        yield f"{covered}. Set `each_node: true` to test every node"
    has_gpus = any(measurement.device_kind == "gpu" for measurement in measurements)
    if has_gpus and all(measurement.on_device is None for measurement in measurements):
        yield _on_single_gpus(ok(placed))
    fewer = with_fewer_gpus(measurements)
    for said, nodes in grouped(fewer, lambda node: fewer[node]).items():
        if not any(said in verdict.reasons for verdict in verdicts):
            yield f"{hostlist.compress(node.host for node in nodes)}: {said}"
    rated = grouped(reporting.with_peers(ok(placed)), unit_of)
    if partly := sum(
        max(s.cases for s in v.standings) < len({m.case.id for m in rated.get(v.unit, ())})
        for v in verdicts
        if v.standings
    ):
        yield f"some cases had too few peers to judge {partly:,} of its nodes or GPUs"
    if too_large := sum(measurement.status == TOO_LARGE for measurement in measurements):
        yield f"{counted(too_large, 'measurement')} would not fit its devices, and did not run"
    others = (m for m in measurements if m.status != TOO_LARGE and not reporting.tests_nodes(m))
    if unplaced := sum(not unit_of(measurement).host for measurement in others):
        yield f"{counted(unplaced, 'measurement')} spanned nodes or had no host, so judged no node"
    for suite, used in methods.by_suite(measurements).items():
        if len(used) > 1:
            yield (
                f"the {suite} suite was measured by {methods.named(used)}, and peers must share "
                "one; measure again under a new `name`"
            )
    alike = groups(ok(placed), lambda m: (m.case.id, m.device_name, m.method))
    if any(len({measurement.environment_id for measurement in group}) > 1 for group in alike):
        yield "drivers or libraries differ within the run; each node or GPU is judged by its latest"


def _on_single_gpus(measured: list[Measurement]) -> str:
    """Without `each_device`. A record does not say how many GPUs its node has, so give a count."""
    whole = list(filter(_judges_each_gpu, measured))
    if not whole or set(map(unit_of, whole)) != set(map(unit_of, measured)):
        return "this covers only the GPUs that the jobs got. Set `each_device: true` to test each"
    gpus = counted(min(measurement.case.devices for measurement in whole), "GPU")
    said = (
        f"the health tests judged {gpus} on each node, one by one. Any further GPUs were not tested"
    )
    if all(map(reporting.tests_nodes, measured)):
        return said
    return f"{said}. The benchmarks were timed by node; `each_device: true` times each GPU"


def _judges_each_gpu(m: Measurement) -> bool:
    """Whether it loaded all the target's GPUs, with the node to itself."""
    if not (m.record and reporting.tests_nodes(m)):
        return False
    target = m.record.target
    is_whole = target.exclusive and m.case.devices >= max(target.devices_per_node)
    return is_whole and reporting.sections_of(m.case.suite).loads_devices(m.case)


def _outside_the_contract(measurements: list[Measurement], required: set[str]) -> Iterator[str]:
    outside = [m for m in ok(measurements) if m.case.name not in required]
    if tests := {m.case.id for m in outside if reporting.tests_nodes(m)}:
        yield (
            f"no requirement covers the rate of {counted(len(tests), 'health test')}, "
            "so a low rate that all nodes share can pass"
        )
    if rest := list(dict.fromkeys(m.case.name for m in outside if not reporting.tests_nodes(m))):
        named = first_few(rest, _MOST_NAMED)  # as a contract must spell them
        yield f"no requirement covers {counted(len(rest), 'case')}: {named}"


def _turned_around(outcomes: list[Outcome]) -> Iterator[str]:
    """A limit on the good side of a metric passes the worst of nodes."""
    for outcome, *other_bound in groups(outcomes, lambda each: each.requirement.number):
        number, bound = outcome.requirement.number, outcome.requirement.bound
        for metric in () if other_bound else outcome.metrics:
            if (metric.better == "higher") != (bound == "at_least"):
                yield (
                    f"Requirement {number} has `{bound}`, but {metric.better} is better for "
                    f"{metric.name}. Check that you meant this."
                )
