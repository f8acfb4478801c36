"""What `accept` prints."""

from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from gresbench.analysis.wording import listed, three_figures
from gresbench.core.plurals import counted
from gresbench.core.record import TOO_LARGE
from gresbench.gates import accept_entries, accept_gaps
from gresbench.gates.accept_entries import entries, suspects
from gresbench.gates.accept_findings import Acceptance
from gresbench.gates.output import section
from gresbench.gates.requirement_findings import Finding, Outcome
from gresbench.gates.units import WORST_FIRST, Verdict
from gresbench.results.pooling import grouped, groups
from gresbench.slurm import hostlist
from gresbench.suites.naming import readable_names
from gresbench.views.faults import place_of

_OF_UNITS = {  # for one, and for several
    "failed": ("failed", "failed"),
    "slow": ("is slow", "are slow"),
    "unmeasured": ("was not measured in full", "were not measured in full"),
    "undecided": ("is undecided", "are undecided"),
    "pass": ("passed", "passed"),
}
_OF_REQUIREMENTS = {
    "fail": ("is missed", "are missed"),
    "unmeasured": ("was not tested in full", "were not tested in full"),
    "undecided": ("is undecided", "are undecided"),
    "pass": ("is met", "are met"),
}
_NEXT_STEPS = {
    "failed": "read the run's logs and fix the cause, or show the vendor the page",
    "slow": "check cooling, power limits, clocks and PCIe links",
}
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
    requirements = [line for outcome in found.outcomes for line in _requirement(outcome, found)]
    return [
        *section("Notes", found.notes),
        *section("Requirements", requirements),
        *_not_failed(found),
        *section(
            f"Not measured, and no one node is the cause; {accept_gaps.next_step(found.gaps)}",
            [line for gap, log in accept_gaps.unplaced(found) for line in (gap, *_log(log))],
        ),
        *section(
            "Ok in the baseline, but now too large to be queued",
            list(
                dict.fromkeys(
                    f"{names[gap.case.name]} on {gap.target}: {gap.message}"
                    for gap in found.gaps
                    if gap.status == TOO_LARGE
                )
            ),
        ),
        *section("Wrong values; test each of these nodes alone", found.wrong_values),
        *section(
            "Nodes together, or of unknown name",
            [
                f"{group_name(f)} ({f.target}): requirement {f.requirement} "
                f"{_OF_REQUIREMENTS[f.verdict][0]}: {f.reason}"
                for f in found.of_groups
                if f.verdict != "pass" and not _is_of_a_slow_path(f, found)
            ],
        ),
        *_listed("Failed", verdicts, "failed", found),
        *_listed("Slow", verdicts, "slow", found),
        *section("Paths between nodes; neither node is blamed", _paths(found)),
        *section("To drain the failed or slow nodes, run this yourself", found.drain),
    ]


def _log(log: Path | None) -> list[str]:
    return [f"  log: {log}"] if log else []


def summary(found: Acceptance) -> str:
    margin = f"a margin of {100 * found.margin:g}%"
    units = _counts(_subjects(found), _OF_UNITS) or "no node is known by name"
    said = [
        f"against {found.contract.file}: {units}" if found.contract else f"at {margin}: {units}"
    ]
    if found.wrong_values:
        said.append("Some values were computed wrongly")
    elif found.gaps:
        said.append(f"{counted(found.lost, 'measurement')} gave no figure")
    if found.contract:
        said.append(_counts([("requirement", o.verdict) for o in found.outcomes], _OF_REQUIREMENTS))
        if any(verdict.standings for verdict in found.verdicts):
            said.append(f"Against other nodes, {margin} applies")
    if found.repeats_needed:
        said.append(f"Set `repeats: {found.repeats_needed}` and run again")
    return ". ".join(said) + "."


def _subjects(found: Acceptance) -> list[tuple[str, str]]:
    """Each node, GPU and path with its verdict. A node counts once, and passes only as a whole."""
    has_gpus = any(measurement.device_kind == "gpu" for measurement in found.run.measurements)
    held = {unit.host for unit in found.verdicts if unit.verdict != "pass"}
    nodes = (unit for unit in found.told if unit.device is None)
    nodes = (unit for unit in nodes if unit.verdict != "pass" or unit.host not in held)
    return [
        *(
            ("node", min((unit.verdict for unit in alike), key=WORST_FIRST.index))
            for alike in groups(nodes, lambda unit: unit.host)
        ),
        *(("GPU" if has_gpus else "device", u.verdict) for u in found.told if u.device is not None),
        *(("network path", path.verdict) for path in found.paths),
    ]


def _counts(subjects: list[tuple[str, str]], verbs: dict[str, tuple[str, str]]) -> str:
    """Such as "1 node and 2 GPUs are slow; 5 nodes passed"."""
    clauses = []
    for verdict, (of_one, of_several) in verbs.items():
        if nouns := Counter(noun for noun, its in subjects if its == verdict):
            who = listed([counted(count, noun) for noun, count in nouns.items()])
            clauses.append(f"{who} {of_one if nouns.total() == 1 else of_several}")
    return "; ".join(clauses)


def tally(verdicts: Iterable[str]) -> str:
    return ", ".join(f"{count:,} {name}" for name, count in sorted(Counter(verdicts).items()))


def group_name(finding: Finding) -> str:
    return hostlist.compress(finding.hosts) or "unknown nodes"


def under_load(gpu: dict[str, Any]) -> str:
    """Only what is known."""
    forms = {"name": "{}", **_SHOWN, "max_temperature_c": "up to {} °C"}
    known = (key for key in forms if gpu[key] is not None)
    return ", ".join(forms[key].format(_word(gpu[key])) for key in known)


def _requirement(outcome: Outcome, found: Acceptance) -> list[str]:
    rule = outcome.requirement
    on = f" on {rule.target}" if rule.target else ""
    checks = [("check", finding.verdict) for finding in outcome.findings if finding.case]
    counts = _counts(checks, {"fail": _OF_UNITS["failed"]} | _OF_UNITS)
    return [
        f"{rule.number}. {found.wanted(outcome)} in '{rule.case}'{on}: {counts or 'not tested'}",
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


def _evidence(unit: Verdict) -> Iterator[str]:
    for gpu in suspects(unit):
        known = ((key, form) for key, form in (_IDENTITY | _SHOWN).items() if gpu[key] is not None)
        if facts := [form.format(_word(gpu[key])) for key, form in known]:
            yield f"{gpu['uuid'] or 'A GPU'}: {', '.join(facts)}"
        elif gpu["uuid"]:
            yield gpu["uuid"]
    if (shared := accept_entries.shared_node(unit)) is not None:
        yield f"{'Other jobs' if shared else 'No other job'} ran on the node meanwhile."
    yield from unit.remedies


def _word(value: object) -> str:
    if isinstance(value, list):
        return " and ".join(value) or "none"
    return three_figures(value) if isinstance(value, float) else str(value or "unknown")


def _listed(title: str, verdicts: list[Verdict], verdict: str, found: Acceptance) -> list[str]:
    lines = []
    alike = [unit for unit in verdicts if unit.verdict == verdict]
    for entry in entries(alike, found):
        unit, place = entry.first, f"{entry.hosts} {entry.devices}".strip()
        mark = " [imported]" if unit.imported else ""
        first, *more = unit.reasons
        if accept_entries.shows_evidence(unit):
            more += _evidence(unit)
        lines.append(f"{place} ({unit.target}){mark}{entry.example}: {first}")
        lines += [*_log(accept_entries.log_of_entry(entry, found)), *(f"  {said}" for said in more)]
    if verdict in _NEXT_STEPS and not all(unit.remedies for unit in alike):
        lines.append(f"Next: {_NEXT_STEPS[verdict]}, then measure again under a new `name`.")
    return section(title, lines)


def _not_failed(found: Acceptance) -> list[str]:
    verdicts, margin, passed = found.told, found.margin, []
    for target, of_target in grouped(verdicts, lambda verdict: verdict.target).items():
        held = {verdict.host for verdict in of_target if verdict.verdict != "pass"}
        if hosts := {verdict.host for verdict in of_target} - held:
            mark = " [imported]" if any(verdict.imported for verdict in of_target) else ""
            passed.append(f"{target}{mark}: {hostlist.compress(hosts)}")
    low = [v for v in verdicts if any(standing.shortfall > margin for standing in v.standings)]
    unmeasured = (verdict for verdict in verdicts if verdict.verdict == "unmeasured")
    step = accept_gaps.next_step(accept_gaps.of_units(unmeasured, found))
    too_low = "Passed; slower than the margin allows, but the others vary as much"
    return [
        *section("Passed", passed),
        *_listed(too_low, low, "pass", found),
        *_listed("Undecided", verdicts, "undecided", found),
        *_listed(f"Not measured in full; {step}", verdicts, "unmeasured", found),
    ]
