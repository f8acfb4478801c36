"""What `accept` prints."""

from collections import Counter
from collections.abc import Iterable
from typing import Any

from gresbench.analysis.wording import three_figures
from gresbench.core.record import TOO_LARGE
from gresbench.gates.accept_findings import Acceptance
from gresbench.gates.output import section
from gresbench.gates.requirements import Finding, Outcome
from gresbench.gates.units import FAILING, Verdict
from gresbench.results.pooling import grouped, groups
from gresbench.slurm import hostlist
from gresbench.views.faults import place_of
from gresbench.views.labels import readable_names

_IDENTITY = {"serial": "serial {}", "pci_bus_id": "bus id {}"}
_SHOWN = {
    "driver": "driver {}",
    "power_limit_watts": "power limit {} W",
    "sm_clock_mhz": "SM clock {} MHz",
    "memory_clock_mhz": "memory clock {} MHz",
    "pcie_width": "PCIe width {}",
    "max_pcie_width": "highest width {}",
    "throttle_reasons": "throttling {}",
}


def lines(found: Acceptance) -> list[str]:
    names, verdicts = readable_names(found.run.measurements), found.told
    return [
        *section("Requirements", [line for o in found.outcomes for line in _requirement(o)]),
        *_not_failed(verdicts, found.margin),
        *section(
            "Not measured, on no one node; run the workflow again",
            [
                f"{names[case]} on {on}: {n} {status}"
                for (on, case, status), n in found.unplaced.items()
                if status != TOO_LARGE
            ],
        ),
        *section(
            "Ok in the baseline, but now too large to be queued",
            [
                f"{names[gap.case.name]} on {gap.target}: {gap.message}"
                for gap in found.gaps
                if gap.status == TOO_LARGE
            ],
        ),
        *section("Wrong values, on no one node", found.wrong_values),
        *section(
            "Nodes together, or of unknown name",
            [
                f"{group_name(f)} ({f.target}): {f.verdict}, "
                f"requirement {f.requirement}: {f.reason}"
                for f in found.of_groups
                if f.verdict != "pass" and not _is_of_a_slow_path(f, found)
            ],
        ),
        *_listed("Failed", verdicts, "failed"),
        *_listed("Slow", verdicts, "slow"),
        *section("Paths between nodes; neither node is blamed", _paths(found)),
        *section("Notes", found.notes),
        *section("To drain the nodes that failed, run this yourself", found.drain),
    ]


def summary(found: Acceptance) -> str:
    units = tally(verdict.verdict for verdict in found.told) or "none is known by name"
    if found.paths:
        units += f". Paths between nodes: {tally(path.verdict for path in found.paths)}"
    margin = f"a margin of {100 * found.margin:g}%"
    if not found.contract:
        return f"at {margin}. Nodes and GPUs: {units}."
    needed = found.repeats_needed
    compared = f", and other nodes at {margin}" * any(
        verdict.standings for verdict in found.verdicts
    )
    return (
        f"against {found.contract.file}{compared}. "
        f"Requirements: {tally(outcome.verdict for outcome in found.outcomes)}. "
        f"Nodes and GPUs: {units}.{f' Set `repeats: {needed}` and run again.' if needed else ''}"
    )


def tally(verdicts: Iterable[str]) -> str:
    return ", ".join(f"{count:,} {name}" for name, count in sorted(Counter(verdicts).items()))


def group_name(finding: Finding) -> str:
    return hostlist.compress(finding.hosts) or "unknown nodes"


def suspects(unit: Verdict) -> list[dict[str, Any]]:
    """The GPUs that ran a case in which it failed."""
    return [gpu for gpu in unit.gpus if gpu["in_failed_case"]]


def under_load(gpu: dict[str, Any]) -> str:
    """Only what is known."""
    forms = {"name": "{}", **_SHOWN, "max_temperature_c": "up to {} °C"}
    known = (key for key in forms if gpu[key] is not None)
    return ", ".join(forms[key].format(_word(gpu[key])) for key in known)


def _requirement(outcome: Outcome) -> list[str]:
    rule = outcome.requirement
    on = f" on {rule.target}" if rule.target else ""
    counts = tally(finding.verdict for finding in outcome.findings if finding.case)
    return [
        f"{rule.number}. {outcome.wanted} in '{rule.case}'{on}: {counts or 'not tested'}",
        *(f"   {problem}" for problem in outcome.problems),
    ]


def _is_of_a_slow_path(finding: Finding, found: Acceptance) -> bool:
    alike = (p for p in found.paths if (p.target, p.hosts) == (finding.target, finding.hosts))
    return any(path.is_certain and finding.case in path.cases for path in alike)


def _paths(found: Acceptance) -> list[str]:
    return [
        line
        for path in found.paths
        for line in (
            f"{place_of(path, ())} ({path.target}): {path.verdict}. {path.sentence}",
            f"  {path.remedy}",
        )
    ]


def _alike(unit: Verdict) -> tuple[object, ...]:
    """Nodes share a line if all that it says is the same."""
    apart = unit.host if unit.verdict in FAILING or (unit.faults and unit.gpus) else None
    return unit.target, apart, unit.device, unit.imported, *unit.reasons


def _fact(form: str, value: object) -> str:
    return form.partition("{}")[0] + "unknown" if value is None else form.format(_word(value))


def _word(value: object) -> str:
    if isinstance(value, list):
        return " and ".join(value) or "none"
    if isinstance(value, bool):
        return "yes" if value else "no"
    return three_figures(value) if isinstance(value, float) else str(value or "unknown")


def _listed(title: str, verdicts: list[Verdict], wanted: str) -> list[str]:
    lines = []
    listed = [verdict for verdict in verdicts if verdict.verdict == wanted]
    for unit, *rest in groups(listed, _alike):
        hosts = (
            hostlist.compress([unit.host, *(other.host for other in rest)]) if rest else unit.host
        )
        device = "" if unit.device is None else f" device {unit.device}"
        mark = " [imported]" if unit.imported else ""
        lines.append(f"{hosts}{device} ({unit.target}){mark}: {unit.said}")
        if wanted in FAILING or unit.faults:
            for gpu in suspects(unit):
                forms = (_IDENTITY | _SHOWN).items()
                facts = ", ".join(_fact(form, gpu[key]) for key, form in forms)
                lines.append(f"  {gpu['uuid'] or 'a GPU'}: {facts}")
            lines.append(f"  shared node: {_word(unit.shared_node)}")
            lines += [f"  {remedy}" for remedy in unit.remedies]
    return section(title, lines)


def _not_failed(verdicts: list[Verdict], margin: float) -> list[str]:
    passed = []
    for target, of_target in grouped(verdicts, lambda verdict: verdict.target).items():
        held = {verdict.host for verdict in of_target if verdict.verdict != "pass"}
        if hosts := {verdict.host for verdict in of_target} - held:
            mark = " [imported]" if any(verdict.imported for verdict in of_target) else ""
            passed.append(f"{target}{mark}: {hostlist.compress(hosts)}")
    low = [v for v in verdicts if any(standing.shortfall > margin for standing in v.standings)]
    return [
        *section("Passed", passed),
        *_listed("Passed, below the margin but within the spread of the others", low, "pass"),
        *_listed("Undecided", verdicts, "undecided"),
        *_listed("Not measured in full; run the workflow again", verdicts, "unmeasured"),
    ]
