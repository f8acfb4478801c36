"""`gresbench accept`: is any node or GPU slow?"""

from collections import Counter
from pathlib import Path
from typing import Any

import pandas as pd

from gresbench.analysis import acceptance
from gresbench.core.errors import InputError
from gresbench.gates import output, runs, units
from gresbench.gates.output import section
from gresbench.gates.runs import Row, Run, grouped, ok
from gresbench.report.tables import three_figures
from gresbench.slurm import hostlist

_SHOWN = {
    "driver": "driver {}",
    "power_limit_watts": "power limit {} W",
    "sm_clock_mhz": "SM clock {} MHz",
    "memory_clock_mhz": "memory clock {} MHz",
    "pcie_width": "PCIe width {}",
    "max_pcie_width": "highest width {}",
    "throttle_reasons": "throttling {}",
}


def main(run: Path, *, baseline: Path | None, margin: float | None, json_file: Path | None) -> int:
    old, new = runs.read_both(baseline, run) if baseline else (None, runs.read(run))
    margin = margin or new.margin
    table = acceptance.located(new.table)
    places = zip(new.rows, table["host"], table["device"], strict=True)
    rows = [row | {"host": host, "device": device} for row, host, device in places]
    tests = {"peers": acceptance.against_peers(table, margin)}
    if old:
        tests["baseline"] = _against_baseline(table, new, old, margin)
    measured = units.possible(rows + (old.rows if old else []))
    entries = units.judged([row for row in rows if row["host"]], tests, measured)
    gaps = units.gaps([row for row in rows if not row["host"]], measured)
    unplaced = [
        {"target": target, "case": case, "status": status, "count": len(own)}
        for (target, case, status), own in grouped(gaps, "target", "case", "status").items()
    ]
    found = {entry["verdict"] for entry in entries}
    verdict = "pass" if found == {"pass"} and not unplaced else "undecided"
    result = {
        "verdict": "fail" if found & {"slow", "failed"} else verdict,
        "run": str(run),
        "baseline": baseline and str(baseline),
        "margin": margin,
        "units": entries,
        "unplaced": unplaced,
        "notes": [*_notes(rows, entries, old), *runs.caveats(rows)],
    }
    return output.finish(result, _lines(result), json_file or run / "accept.json")


def _against_baseline(table: pd.DataFrame, new: Run, old: Run, margin: float) -> pd.DataFrame:
    others = old.table[[not copy for copy in runs.are_copies(old.rows, new.rows)]]
    found = acceptance.against_baseline(table, acceptance.located(others), margin)
    if found.empty and any(row["host"] for row in ok(new.rows)):
        raise InputError(
            f"--baseline: it has no case of this run in {acceptance.FEWEST_BASELINE_JOBS} jobs of "
            "its own, on the same device model and data; name another run, or leave it out"
        )
    return found


def _notes(rows: list[Row], entries: list[Row], old: Run | None) -> list[str]:
    notes = []
    for (target,), own in grouped(rows, "target").items():
        judged = [entry for entry in entries if entry["target"] == target]
        placed = [row for row in own if row["host"]]
        hosts = hostlist.compress(row["host"] for row in placed) or "none"
        alone = sum(bool(entry["peers"] and not entry["baseline"]) for entry in judged)
        partly = sum(0 < _cases_judged(entry) < entry["cases"] for entry in judged)
        has_gpus = any(row["device_kind"] == "gpu" for row in own)
        excused = {row["case"] for row in own if row["status"] in units.CANNOT_RUN}
        excused -= {row["case"] for row in ok(own)}
        before = {row["on_node"] for row in (old.rows if old else ()) if row["target"] == target}
        now = {row["host"] for row in placed}
        gone = hostlist.compress(filter(None, before - now)) if before & now else ""
        said = {
            f"the baseline measured {gone}, which this run leaves out": gone,
            f"{len(excused)} cases ran on no node, for lack of memory or support": excused,
            f"{alone} of {len(judged)} had only peers to go by, which hides a fault that all "
            "share; give --baseline a run of good nodes": alone,
            f"without `each_node`, only the nodes that the run met are covered: {hosts}": not any(
                row["on_node"] for row in own
            ),
            "without `each_device`, only the GPUs that the jobs were given are covered": has_gpus
            and all(row["on_device"] is None for row in own),
            f"{partly} were judged on only some of their cases, for lack of peers": partly,
            f"{len(own) - len(placed)} measurements span nodes or have no host, and judge no "
            "node": len(placed) < len(own),
            "drivers or libraries differ within the run; each unit's latest is judged": any(
                len(grouped(alike, "environment_id")) > 1
                for alike in grouped(ok(placed), "case_id", "device_name").values()
            ),
        }
        notes += [f"{target}: {text}." for text, holds in said.items() if holds]
    if old and any(map(runs.is_imported, old.rows)):
        notes.append("The baseline holds imported rows.")
    return [*notes, "A short run is not a burn-in: it misses faults that need hours of heat."]


def _cases_judged(entry: Row) -> int:
    return max((entry[name]["cases"] for name in ("peers", "baseline") if entry[name]), default=0)


def _word(value: Any) -> str:
    if isinstance(value, list):
        return " and ".join(value) or "none"
    if isinstance(value, bool):
        return "yes" if value else "no"
    return three_figures(value) if isinstance(value, float) else str(value or "unknown")


def _unit(entry: Row) -> list[str]:
    device = "" if entry["device"] is None else f" device {entry['device']}"
    mark = " [imported]" if entry["imported"] else ""
    lines = [f"{entry['host']}{device} ({entry['target']}){mark}: {'; '.join(entry['reasons'])}"]
    if entry["verdict"] in ("slow", "failed"):
        for gpu in entry["gpus"]:
            facts = ", ".join(form.format(_word(gpu[key])) for key, form in _SHOWN.items())
            lines.append(f"  {gpu['uuid'] or 'a GPU'}: {facts}")
        lines.append(f"  shared node: {_word(entry['shared_node'])}")
    return lines


def _lines(result: Row) -> list[str]:
    entries, margin = result["units"], result["margin"]
    counts = Counter(entry["verdict"] for entry in entries)

    def listed(title: str, own: list[Row]) -> list[str]:
        return section(title, [line for entry in own for line in _unit(entry)])

    def having(verdict: str) -> list[Row]:
        return [entry for entry in entries if entry["verdict"] == verdict]

    passed = []
    for (target,), own in grouped(entries, "target").items():
        held = {entry["host"] for entry in own if entry["verdict"] != "pass"}
        if hosts := {entry["host"] for entry in own} - held:
            mark = " [imported]" if any(entry["imported"] for entry in own) else ""
            passed.append(f"{target}{mark}: {hostlist.compress(hosts)}")
    low = [
        entry
        for entry in having("pass")
        if any(entry[name] and entry[name]["shortfall"] > margin for name in ("peers", "baseline"))
    ]
    unplaced = [
        "{case} on {target}: {count} {status}".format_map(own) for own in result["unplaced"]
    ]
    tally = ", ".join(f"{count} {verdict}" for verdict, count in sorted(counts.items()))
    return [
        *section("Passed", passed),
        *listed("Passed, below the margin but within the spread of the others", low),
        *listed("Undecided", having("undecided")),
        *listed("Not measured in full; run the workflow again", having("unmeasured")),
        *section("Not measured, on no one node; run the workflow again", unplaced),
        *listed("Failed", having("failed")),
        *listed("Slow", having("slow")),
        *section("Notes", result["notes"]),
        f"{result['verdict'].upper()} at a margin of {100 * margin:g}%. "
        f"Nodes and GPUs: {tally or 'none is known by name'}.",
    ]
