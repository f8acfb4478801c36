"""The reasons for a verdict of `accept`, from a node's speed, its contract and its tests."""

from collections.abc import Sequence

from gresbench.analysis.acceptance import Standing
from gresbench.analysis.faults import Fault
from gresbench.core.plurals import counted
from gresbench.gates import runs
from gresbench.gates.requirement_findings import Finding
from gresbench.gates.runs import ok
from gresbench.results.measurement import Measurement
from gresbench.results.pooling import groups
from gresbench.slurm import hostlist
from gresbench.suites import reporting


def missed_by_a_gpu(of_node: Sequence[Finding], faults: Sequence[Fault]) -> list[Finding]:
    """The requirements that a whole node missed, in cases in which one of its GPUs is at fault."""
    cases = {c for f in faults if f.is_certain and f.device is not None for c in f.cases}
    missed = (f for f in of_node if f.verdict == "fail" and len(f.hosts) == 1 and f.device is None)
    return [finding for finding in missed if finding.case in cases]


def of_its_node(finding: Finding) -> str:
    evidence = "" if finding.value is None else f": {finding.reason}"
    return f"Its node missed requirement {finding.requirement}{evidence}."


def skipped_test(measurements: Sequence[Measurement]) -> Measurement | None:
    """A device may lack a precision, but a test that was asked for and did nothing is no pass."""
    tests = groups(filter(reporting.tests_nodes, measurements), lambda m: m.case.model)
    return next((of_test[0] for of_test in tests if not ok(of_test)), None)


def on_contract(
    own: Sequence[Finding], together: Sequence[Finding], told: Sequence[Measurement] = ()
) -> list[tuple[str, str]]:
    """`told` are measurements that went wrong, for a cause that another reason gives."""
    found = [
        ("failed" if f.verdict == "fail" else f.verdict, _of_requirement(f, told))
        for f in own
        if f.verdict != "pass"
    ]
    for group in together:
        if group.verdict != "pass":  # it does not show which of its nodes is at fault
            said = "missed" if group.verdict == "fail" else "did not show that they meet"
            said = f"{hostlist.compress(group.hosts)} together {said} requirement"
            step = "measure each with other nodes to find the cause"
            if group.verdict != "fail":
                step = "measure them again"
            found.append(("undecided", f"{said} {group.requirement}; {step}"))
    met = [] if found or not (own or together) else [("pass", "meets the contract")]
    return list(dict.fromkeys(found)) or met


def _of_requirement(finding: Finding, told: Sequence[Measurement]) -> str:
    of_case = [measurement for measurement in told if measurement.case.name == finding.case]
    if finding.verdict == "fail" and any(m.has_wrong_results for m in of_case):
        return f"wrong values also miss requirement {finding.requirement}"
    if finding.verdict == "unmeasured" and of_case:
        return f"requirement {finding.requirement} could not be tested"
    return f"requirement {finding.requirement}: {finding.reason}"


def of_gaps(first: Measurement, measurements: Sequence[Measurement], name: str) -> str:
    """`first` is the one that went wrong in the worst way, and `name` is its case's."""
    if first.has_wrong_results:
        return f"{name} {runs.wrong_values(first)}"
    of_case = [m for m in measurements if m.case.id == first.case.id]
    said = f"{name} {runs.statuses(of_case)}{runs.detail([first])}"
    others = [m for m in measurements if not m.ok and m.case.id != first.case.id]
    if not others:
        return said
    said += f"; {counted(len({m.case.id for m in others}), 'other case')} also lacked a figure"
    unlike = [m for m in others if m.status == "failed" and m.message not in (None, first.message)]
    return said + f", and the causes differ{runs.detail(unlike[:1])}" * bool(unlike)


def speed(against: str, standing: Standing, worst_case: str) -> str:
    def gap(shortfall: float) -> str:
        return f"{abs(shortfall):.1%} {'slower' if shortfall > 0 else 'faster'}"

    text = f"{gap(standing.shortfall)} than {against}"
    if standing.cases > 1:
        text += f" over {standing.cases} cases, and at worst {gap(standing.worst_shortfall)},"
    text += f" in {worst_case}"
    if standing.repeats < 3:
        text += f" (only {counted(standing.repeats, 'repeat')}; 3 are advised)"
    if standing.verdict == "undecided" and standing.is_outrun:
        text += ". A few peers are far faster, so most may be slow. Give --baseline or --require"
    elif standing.verdict == "undecided":
        text += ". Its repeats or its peers vary too much to tell. Raise `repeats` and run again"
    return text
