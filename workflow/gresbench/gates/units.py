"""Gives each node and GPU its verdict, from its speed and from what it failed to measure."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from statistics import median_high
from typing import Any

from gresbench.analysis.acceptance import FEWEST_UNITS, Standing, Unit, unit_of
from gresbench.analysis.faults import Fault, explain_speed, name_wrong_results
from gresbench.analysis.wording import listed
from gresbench.core.plurals import counted, plural
from gresbench.core.record import TOO_LARGE
from gresbench.gates import evidence, reasons, runs
from gresbench.gates.requirement_findings import Finding
from gresbench.gates.runs import CANNOT_RUN, UNFINISHED, ok
from gresbench.results.measurement import Measurement
from gresbench.results.pooling import grouped, groups
from gresbench.suites import reporting

FAILING = ("failed", "slow")
WORST_FIRST = ("failed", "slow", "unmeasured", "undecided", "pass")


@dataclass(frozen=True)
class Verdict:
    """An entry of `units` in accept.json, which docs/accepting.md explains."""

    target: str
    host: str
    device: int | None
    verdict: str
    reasons: list[str]
    imported: bool
    cases: int
    peers: Standing | None
    baseline: Standing | None
    shared_node: bool | None
    gpus: list[dict[str, Any]]
    requirements: Sequence[Finding] = ()
    faults: Sequence[Fault] = ()
    follows_devices: Sequence[int] = ()  # of a node whose verdict is only that of these GPUs

    @property
    def unit(self) -> Unit:
        return Unit(self.target, self.host, self.device)

    @property
    def said(self) -> str:
        """Its reasons in one line. Those of faults are whole sentences."""
        return "; ".join(self.reasons).replace(".; ", ". ")

    @property
    def remedies(self) -> list[str]:
        return list(dict.fromkeys(fault.remedy for fault in self.faults))

    @property
    def standings(self) -> list[Standing]:
        return [standing for standing in (self.peers, self.baseline) if standing]


class Known:
    """The cases that are known to run: on each target, and by method on each device model."""

    def __init__(self, measurements: Sequence[Measurement]) -> None:
        measured = ok(measurements)
        self.blameless = reporting.blameless(measurements)
        self.untestable = reporting.untestable(measurements)
        self._units = set(map(unit_of, measured))
        self._on_target = {(m.target, m.case.id) for m in measured}
        self._on_device = {(m.device_name, m.case.id, m.method) for m in measured}

    def has_other_nodes(self, unit: Unit) -> bool:
        """With `each_device`, a suite compares a GPU only with that of the same number."""
        alike = (u for u in self._units if (u.target, u.device) == (unit.target, unit.device))
        return unit.device is None or sum(1 for _ in alike) >= FEWEST_UNITS

    def has_run(self, failure: Measurement) -> bool:
        if failure.status in CANNOT_RUN and failure.device_name:
            return (failure.device_name, failure.case.id, failure.method) in self._on_device
        return (failure.target, failure.case.id) in self._on_target

    def gaps(self, measurements: Iterable[Measurement]) -> list[Measurement]:
        """Those that went wrong. A case too big for every such device is no fault of one."""
        bad = (m for m in measurements if not m.ok or m.has_wrong_results)
        return [m for m in bad if m.status not in {*CANNOT_RUN, TOO_LARGE} or self.has_run(m)]


def _is_test_without_room(measurement: Measurement) -> bool:
    """A benchmark may be too large for a device, but a test of the node must fit."""
    return reporting.tests_nodes(measurement) and measurement.status in ("oom", TOO_LARGE)


def for_baseline(measurements: Sequence[Measurement]) -> list[Measurement]:
    """Those whose rates may be held against an earlier run's."""
    suites = ((m, reporting.sections_of(m.case.suite)) for m in measurements)
    return [m for m, suite in suites if suite.has_peers(m.case) or suite.keeps_baseline(m.case)]


def with_fewer_gpus(measurements: Iterable[Measurement]) -> dict[Unit, str]:
    """The nodes on which `each_device` met fewer GPUs than is usual for their target, in words."""
    gpus = [u for u in dict.fromkeys(map(unit_of, measurements)) if u.host and u.device is not None]
    found: dict[Unit, str] = {}
    for of_target in groups(gpus, lambda gpu: gpu.target):
        by_node = grouped(of_target, lambda gpu: gpu._replace(device=None))
        usual = median_high(map(len, by_node.values()))
        found |= {
            node: (
                f"the run has only {counted(len(own), 'GPU')} for it, where {usual} is usual; "
                "check its GPUs and its GRES, or give it a target of its own"
            )
            for node, own in by_node.items()
            if len(own) < usual
        }
    return found


def judged(
    unit: Unit,
    measurements: Sequence[Measurement],
    peers: Standing | None,
    baseline: Standing | None,
    known: Known,
    case_names: Mapping[str, str],
    of_node: Sequence[Finding] = (),
    lack: str | None = None,
    faults: Sequence[Fault] = (),
    *,
    is_judged_by_suite: bool = False,
    lost_pairs: Sequence[Measurement] = (),
) -> Verdict:
    """`of_node` is what a contract found of its node, the node's GPUs, and its groups of nodes.

    `lack` says what the node seems to be missing. `faults` are those of the node and its GPUs.
    `lost_pairs` are the run's measurements of pairs of nodes that gave no figure.
    """
    own = [f for f in of_node if (f.hosts, f.device) == ((unit.host,), unit.device)]
    shared_with_others = [f for f in of_node if len(f.hosts) > 1 and unit.device is None]
    against = {
        f"its {counted(peers.peers if peers else 0, 'peer')}": peers,
        "the baseline": baseline,
    }
    standings = {name: standing for name, standing in against.items() if standing}
    doubts = {m.case.name: doubt for m in ok(measurements) if (doubt := runs.unstated(m.case))}
    findings = [
        (
            "undecided" if standing.worst_case in doubts else standing.verdict,
            reasons.speed(name, standing, case_names[standing.worst_case]),
        )
        for name, standing in standings.items()
        if unit.device is not None
        or not explain_speed(faults, standing.worst_case, standing.verdict)
    ]
    sound_speeds = [finding for finding in findings if finding[0] == "pass"]
    own_faults = [fault for fault in faults if fault.device == unit.device]
    of_gpus = [fault for fault in faults if unit.device is None and fault.device is not None]
    findings = [(fault.verdict, fault.sentence) for fault in own_faults] + findings
    findings += [("undecided", doubt) for doubt in dict.fromkeys(doubts.values())]
    by_gpus = reasons.missed_by_a_gpu(of_node, faults if unit.device is None else own_faults)
    if unit.device is not None:
        findings += [("failed", reasons.of_its_node(finding)) for finding in by_gpus]
    gaps = known.gaps(measurements)
    gaps += [m for m in lost_pairs if any(fault.shows_in(m) for fault in own_faults)]
    findings += reasons.on_contract([f for f in own if f not in by_gpus], shared_with_others, gaps)
    findings += [("undecided", lack)] if lack else []
    broken: list[Measurement] = []
    testable = [m for m in measurements if id(m) not in known.untestable]
    if bad := [m for m in known.gaps(testable) if not name_wrong_results(faults, m)]:
        broken = [m for m in bad if m.status not in UNFINISHED and known.has_run(m)]
        broken = [m for m in broken if id(m) not in known.blameless]
        broken = [m for m in bad if m.has_wrong_results] or broken
        first = (broken or bad)[0]
        said = reasons.of_gaps(first, measurements, case_names[first.case.name])
        if all(measurement.status == "missing" for measurement in measurements):
            said = "nothing was measured" + runs.detail([first])
            findings = [finding for finding in findings if finding[0] != "unmeasured"]
        findings.insert(len(own_faults), ("failed" if broken else "unmeasured", said))
    elif measurements and not ok(measurements):
        findings.append(("unmeasured", f"it {runs.statuses(measurements)}"))
    elif skipped := reasons.skipped_test(testable):
        cause = runs.cause(skipped)
        findings.append(("unmeasured", f"the {skipped.case.model} test gave no figure ({cause})"))
    elif no_room := next(filter(_is_test_without_room, measurements), None):
        said = f"{case_names[no_room.case.name]} gave no figure ({runs.cause(no_room)})"
        findings.append(("unmeasured", said))
    elif is_judged_by_suite and known.has_other_nodes(unit) and not findings:
        findings.append(("pass", "its tests found no fault"))
    elif measurements and not (standings or of_node or own_faults or of_gpus):
        said = "too few peers to compare with; measure 3 alike, or give --baseline or --require"
        findings.append(("undecided", said))
    elif not findings:
        findings.append(("pass", "no requirement or peer judges its own cases"))
    required = {finding.case for finding in own}
    unrated = (m for m in ok(measurements) if m.speed is None and m.case.name not in required)
    if zero := next(unrated, None):
        said = f"{zero.headline.name} is not above 0 in {case_names[zero.case.name]}"
        findings.append(("undecided", f"{said}, so it has no ratio to others; read metrics.csv"))
    cases = len({measurement.case.id for measurement in ok(measurements)})
    rated = len({measurement.case.id for measurement in for_baseline(ok(measurements))})
    if baseline and baseline.cases < rated:
        said = f"the baseline can judge only {baseline.cases} of its {rated} cases"
        findings.append(("undecided", f"{said}; the rest had only peers"))
    follows: list[int] = []
    if own_faults or of_gpus:
        findings = [finding for finding in findings if finding[0] != "pass"]
    if of_gpus:
        devices = sorted({fault.device or 0 for fault in of_gpus})
        worst = min((fault.verdict for fault in of_gpus), key=WORST_FIRST.index)
        follows = [] if findings else devices
        said = f"see {plural(len(devices), 'device')} {listed(list(map(str, devices)))}"
        findings.append(("failed" if by_gpus else worst, said))
    findings.sort(key=lambda finding: WORST_FIRST.index(finding[0]))
    if findings[0][0] != "pass":
        findings = [finding for finding in findings if finding not in sound_speeds]
    causes = {fault.sentence for fault in own_faults if fault.is_certain}
    shared = [m.shared_node for m in measurements if m.shared_node is not None]
    missed = {finding.case for finding in own if finding.verdict == "fail"}
    missed |= {s.worst_case for s in standings.values() if s.verdict == "slow"}
    if unit.device is None:
        missed = {case for case in missed if not explain_speed(faults, case or "", "slow")}
    at_fault = [*broken, *(m for m in ok(measurements) if m.case.name in missed)]
    at_fault += [m for m in measurements if name_wrong_results(own_faults, m)]
    return Verdict(
        *unit,
        verdict=findings[0][0],
        reasons=sorted((reason for _, reason in findings), key=lambda said: said not in causes),
        imported=any(measurement.imported for measurement in measurements),
        cases=cases,
        peers=peers,
        baseline=baseline,
        shared_node=max(shared, default=None),
        gpus=evidence.of_unit(
            measurements, {standing.worst_case for standing in standings.values()}, at_fault
        ),
        requirements=own,
        faults=own_faults,
        follows_devices=follows,
    )
