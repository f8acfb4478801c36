"""The reasons for a verdict of `accept`, from a node's speed, its contract and its tests."""

from collections.abc import Sequence

from gresbench.analysis.acceptance import Standing
from gresbench.analysis.faults import Fault
from gresbench.gates.requirements import Finding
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


def on_contract(own: Sequence[Finding], together: Sequence[Finding]) -> list[tuple[str, str]]:
    found = [
        ("failed" if f.verdict == "fail" else f.verdict, f"requirement {f.requirement}: {f.reason}")
        for f in own
        if f.verdict != "pass"
    ]
    for group in together:
        if group.verdict != "pass":  # it does not show which of its nodes is at fault
            said = "missed" if group.verdict == "fail" else "did not show that they meet"
            nodes = hostlist.compress(group.hosts)
            found.append(("undecided", f"{nodes} together {said} requirement {group.requirement}"))
    met = [] if found or not (own or together) else [("pass", "meets the contract")]
    return list(dict.fromkeys(found)) or met


def speed(against: str, standing: Standing, worst_case: str) -> str:
    def gap(shortfall: float) -> str:
        return f"{abs(shortfall):.1%} {'below' if shortfall > 0 else 'above'}"

    text = f"{gap(standing.shortfall)} {against}"
    if standing.cases > 1:
        text += f" over {standing.cases} cases, at worst {gap(standing.worst_shortfall)}"
    text += f" in {worst_case}"
    if standing.repeats < 3:
        text += f", from only {standing.repeats} of the 3 repeats advised"
    if standing.verdict == "undecided" and standing.is_outrun:
        text += "; a few peers are far faster than most, so most may be slow: give --baseline"
    elif standing.verdict == "undecided":
        text += "; its repeats or the others vary too much to tell, so raise `repeats`"
    return text
