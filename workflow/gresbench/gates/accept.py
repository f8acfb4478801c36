"""`gresbench accept`: is any node or GPU slow?"""

from collections import Counter
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path

from gresbench.analysis import acceptance, methods
from gresbench.analysis.acceptance import Standing, Unit, unit_of
from gresbench.analysis.wording import three_figures
from gresbench.core.errors import InputError
from gresbench.core.record import TOO_LARGE
from gresbench.gates import runs, units
from gresbench.gates.decision import Decision
from gresbench.gates.output import section
from gresbench.gates.runs import ok
from gresbench.gates.units import Verdict
from gresbench.results.measurement import Measurement
from gresbench.results.pooling import grouped, groups
from gresbench.slurm import hostlist
from gresbench.views.labels import readable_names

_SHOWN = {
    "driver": "driver {}",
    "power_limit_watts": "power limit {} W",
    "sm_clock_mhz": "SM clock {} MHz",
    "memory_clock_mhz": "memory clock {} MHz",
    "pcie_width": "PCIe width {}",
    "max_pcie_width": "highest width {}",
    "throttle_reasons": "throttling {}",
}


def decide(run: Path, *, baseline: Path | None, margin: float | None) -> Decision:
    old, new = runs.read_both(baseline, run) if baseline else (None, runs.read(run))
    before, now, margin = old.measurements if old else [], new.measurements, margin or new.margin
    damaged = (old.damaged if old else []) + new.damaged
    among_peers = acceptance.standings(acceptance.against_peers(acceptance.table_of(now), margin))
    with runs.naming(damaged):
        to_baseline = _against_baseline(now, before, margin) if old else {}
    known, by_unit = units.Known(now + before), grouped(now, unit_of)
    names = readable_names(now)
    in_order = sorted(by_unit, key=lambda u: (u.target, u.host, u.device is not None, u.device))
    verdicts = [
        units.judged(u, by_unit[u], among_peers.get(u), to_baseline.get(u), known, names)
        for u in in_order
        if u.host
    ]
    gaps = known.gaps(measurement for measurement in now if not unit_of(measurement).host)
    counts = Counter((gap.target, gap.case.name, gap.status) for gap in gaps)
    unplaced = [
        {"target": target, "case": case, "status": status, "count": count}
        for (target, case, status), count in counts.items()
    ]
    found = {verdict.verdict for verdict in verdicts}
    wrong = [
        f"{gap.host_list or gap.target}: {gap.message}" for gap in gaps if gap.has_wrong_results
    ]
    if found & {"slow", "failed"} or wrong:
        outcome = "fail"
    else:
        outcome = "pass" if found == {"pass"} and not unplaced else "undecided"
    notes = [*runs.on_methods(before, now), *_notes(now, before, verdicts), *runs.caveats(now)]
    tally = sorted(Counter(verdict.verdict for verdict in verdicts).items())
    lines = [
        *_lines(verdicts, margin),
        *section(
            "Not measured, on no one node; run the workflow again",
            [
                f"{names[case]} on {on}: {n} {status}"
                for (on, case, status), n in counts.items()
                if status != TOO_LARGE
            ],
        ),
        *section(
            "Ok in the baseline, but now too large to be queued",
            [
                f"{names[gap.case.name]} on {gap.target}: {gap.message}"
                for gap in gaps
                if gap.status == TOO_LARGE
            ],
        ),
        *section("Wrong values, on no one node", list(dict.fromkeys(wrong))),
        *_listed("Failed", verdicts, "failed"),
        *_listed("Slow", verdicts, "slow"),
        *section("Notes", notes),
    ]
    summary = (
        f"at a margin of {100 * margin:g}%. Nodes and GPUs: "
        f"{', '.join(f'{count} {word}' for word, count in tally) or 'none is known by name'}."
    )
    details = {
        "run": str(run),
        "baseline": baseline and str(baseline),
        "margin": margin,
        "units": list(map(asdict, verdicts)),
        "unplaced": unplaced,
        "notes": notes,
    }
    return Decision(outcome, lines, summary, details, damaged)


def _against_baseline(
    now: list[Measurement], before: list[Measurement], margin: float
) -> dict[Unit, Standing]:
    new, old = map(acceptance.table_of, (now, runs.not_in(before, now)))
    found = acceptance.standings(acceptance.against_baseline(new, old, margin))
    if not found and any(unit_of(measurement).host for measurement in ok(now)):
        if changed := runs.changed_methods(before, now):
            raise InputError(
                f"--baseline: the method of measuring changed ({'; '.join(changed)}), and it has "
                "no case left to judge by; measure both runs with one gresbench, or leave it out"
            )
        raise InputError(
            f"--baseline: it has no case of this run in {acceptance.FEWEST_BASELINE_JOBS} jobs of "
            "its own, by the same method, on the same device model and data; name another run, or "
            "leave it out"
        )
    return found


def _notes(
    now: list[Measurement], before: list[Measurement], verdicts: list[Verdict]
) -> Iterator[str]:
    for target, of_target in grouped(now, lambda measurement: measurement.target).items():
        judged = [verdict for verdict in verdicts if verdict.target == target]
        earlier = {m.on_node for m in before if m.target == target and m.on_node}
        yield from (f"{target}: {text}." for text in _limits(of_target, judged, earlier))
    if any(measurement.imported for measurement in before):
        yield "The baseline holds imported rows."
    yield "A short run is not a burn-in: it misses faults that need hours of heat."


def _limits(
    measurements: list[Measurement], verdicts: list[Verdict], baseline_hosts: set[str]
) -> Iterator[str]:
    """What the verdicts on one target do not cover."""
    placed = [measurement for measurement in measurements if unit_of(measurement).host]
    hosts = {unit_of(measurement).host for measurement in placed}
    if baseline_hosts & hosts and (gone := baseline_hosts - hosts):
        yield f"the baseline measured {hostlist.compress(gone)}, which this run leaves out"
    refused = {m.case.id for m in measurements if m.status in runs.CANNOT_RUN}
    if excused := refused - {measurement.case.id for measurement in ok(measurements)}:
        yield f"{len(excused)} cases ran on no node, for lack of memory or support"
    if alone := sum(bool(verdict.peers and not verdict.baseline) for verdict in verdicts):
        yield (
            f"{alone} of {len(verdicts)} had only peers to go by, which hides a fault that all "
            "share; give --baseline a run of good nodes"
        )
    if not any(measurement.on_node for measurement in measurements):
        met = hostlist.compress(hosts) or "none"
        yield f"without `each_node`, only the nodes that the run met are covered: {met}"
    has_gpus = any(measurement.device_kind == "gpu" for measurement in measurements)
    if has_gpus and all(measurement.on_device is None for measurement in measurements):
        yield "without `each_device`, only the GPUs that the jobs were given are covered"
    if partly := sum(
        0 < max((s.cases for s in v.standings), default=0) < v.cases for v in verdicts
    ):
        yield f"{partly} were judged on only some of their cases, for lack of peers"
    if too_large := sum(measurement.status == TOO_LARGE for measurement in measurements):
        yield f"{too_large} cases are too large for its devices, and were not queued"
    if unplaced := len(measurements) - len(placed) - too_large:
        yield f"{unplaced} measurements span nodes or have no host, and judge no node"
    for suite, used in methods.by_suite(measurements).items():
        if len(used) > 1:
            yield (
                f"the {suite} suite was measured by {methods.named(used)}, and peers must share "
                "one; measure again under a new `name`"
            )
    alike = groups(ok(placed), lambda m: (m.case.id, m.device_name, m.method))
    if any(len({measurement.environment_id for measurement in group}) > 1 for group in alike):
        yield "drivers or libraries differ within the run; each unit's latest is judged"


def _word(value: object) -> str:
    if isinstance(value, list):
        return " and ".join(value) or "none"
    if isinstance(value, bool):
        return "yes" if value else "no"
    return three_figures(value) if isinstance(value, float) else str(value or "unknown")


def _listed(title: str, verdicts: list[Verdict], wanted: str) -> list[str]:
    lines = []
    for unit in (verdict for verdict in verdicts if verdict.verdict == wanted):
        device = "" if unit.device is None else f" device {unit.device}"
        mark = " [imported]" if unit.imported else ""
        lines.append(f"{unit.host}{device} ({unit.target}){mark}: {'; '.join(unit.reasons)}")
        if wanted in ("slow", "failed"):
            for gpu in unit.gpus:
                facts = ", ".join(form.format(_word(gpu[key])) for key, form in _SHOWN.items())
                lines.append(f"  {gpu['uuid'] or 'a GPU'}: {facts}")
            lines.append(f"  shared node: {_word(unit.shared_node)}")
    return section(title, lines)


def _lines(verdicts: list[Verdict], margin: float) -> list[str]:
    """On the units that did not fail."""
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
