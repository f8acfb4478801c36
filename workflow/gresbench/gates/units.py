"""Gives each node and GPU its verdict, from its speed and from what it failed to measure."""

from typing import Any

import pandas as pd

from gresbench.analysis.acceptance import UNIT, WHOLE_NODE
from gresbench.gates import runs
from gresbench.gates.runs import UNFINISHED, Row, grouped, ok

_WORST_FIRST = ("failed", "slow", "unmeasured", "undecided", "pass")
CANNOT_RUN = frozenset({"oom", "unsupported"})
_EVIDENCE = (
    *("name", "driver", "power_limit_watts", "sm_clock_mhz", "min_sm_clock_mhz"),
    *("memory_clock_mhz", "max_temperature_c", "pcie_generation", "pcie_width", "max_pcie_width"),
)


def possible(rows: list[Row]) -> set[tuple[Any, ...]]:
    """The cases that something measured: on each target, and on each device model."""
    return {
        (key, row[key], row["case_id"]) for row in ok(rows) for key in ("target", "device_name")
    }


def _has_run(row: Row, measured: set[tuple[Any, ...]]) -> bool:
    key = "device_name" if row["status"] in CANNOT_RUN and row["device_name"] else "target"
    return (key, row[key], row["case_id"]) in measured


def gaps(rows: list[Row], measured: set[tuple[Any, ...]]) -> list[Row]:
    """The rows that should be ok. A case too big for every such device is no fault of one."""
    bad = (row for row in rows if row["status"] != "ok")
    return [row for row in bad if row["status"] not in CANNOT_RUN or _has_run(row, measured)]


def judged(
    rows: list[Row], tests: dict[str, pd.DataFrame], measured: set[tuple[Any, ...]]
) -> list[Row]:
    """`rows` have a host and a device, and `tests` are named for what they compare with."""
    found = {name: grouped(own.to_dict("records"), *UNIT) for name, own in tests.items()}
    return [
        _unit(own, {name: each[key][0] for name, each in found.items() if key in each}, measured)
        for key, own in sorted(grouped(rows, *UNIT).items())
    ]


def _unit(rows: list[Row], tests: dict[str, Row], measured: set[tuple[Any, ...]]) -> Row:
    findings = [(test["verdict"], _speed(name, test)) for name, test in tests.items()]
    if bad := gaps(rows, measured):
        broken = [row for row in bad if row["status"] not in UNFINISHED and _has_run(row, measured)]
        first = (broken or bad)[0]
        cause = f"{first['case']}: {first['message'] or first['status']}"
        findings.append(("failed" if broken else "unmeasured", f"{runs.statuses(rows)} ({cause})"))
    elif not ok(rows):
        findings.append(("unmeasured", runs.statuses(rows)))
    elif not tests:
        findings.append(("undecided", "too few peers; measure 3 alike, or give --baseline"))
    cases = len(grouped(ok(rows), "case_id"))
    if "baseline" in tests and (known := tests["baseline"]["cases"]) < cases:
        reason = (
            f"the baseline can judge only {known} of its {cases} cases; the rest had only peers"
        )
        findings.append(("undecided", reason))
    findings.sort(key=lambda finding: _WORST_FIRST.index(finding[0]))
    figures = {
        name: {key: value for key, value in tests[name].items() if key not in UNIT}
        for name in tests
    }
    return {
        **{key: rows[0][key] for key in ("target", "host")},
        "device": None if rows[0]["device"] == WHOLE_NODE else rows[0]["device"],
        "verdict": findings[0][0],
        "reasons": [reason for _, reason in findings],
        "imported": any(map(runs.is_imported, rows)),
        "cases": cases,
        **{name: figures.get(name) for name in ("peers", "baseline")},
        "shared_node": max(
            (bool(row["shared_node"]) for row in rows if row["shared_node"] is not None),
            default=None,
        ),
        "gpus": _gpus(rows, {test["worst_case"] for test in tests.values()}),
    }


def _speed(name: str, test: Row) -> str:
    def gap(shortfall: float) -> str:
        return f"{abs(shortfall):.1%} {'below' if shortfall > 0 else 'above'}"

    against = f"its {test['peers']} peers" if name == "peers" else "the baseline"
    text = f"{gap(test['shortfall'])} {against} in {test['worst_case']}"
    if test["cases"] > 1:
        worst = f"{gap(test['worst_shortfall'])} in {test['worst_case']}"
        text = f"{gap(test['shortfall'])} {against} over {test['cases']} cases, at worst {worst}"
    if test["repeats"] < 3:
        text += f", from only {test['repeats']} of the 3 repeats advised"
    if test["verdict"] == "undecided" and test["is_outrun"]:
        text += "; a few peers are far faster than most, so most may be slow: give --baseline"
    elif test["verdict"] == "undecided":
        text += "; its repeats or the others vary too much to tell, so raise `repeats`"
    return text


def _gpus(rows: list[Row], worst_cases: set[str]) -> list[Row]:
    """Each GPU as it was in the slowest repeat of the worst case, with any throttling seen."""
    found: dict[Any, Row] = {}
    for row in sorted(
        ok(rows), key=lambda row: (row["case"] not in worst_cases, row["throughput"])
    ):
        record = row["record"]
        cards = [gpu for node in (record and record.hardware) or () for gpu in node["gpus"]]
        for at, card in enumerate(cards):
            seen = card | (record.telemetry[at] if at < len(record.telemetry or ()) else {})
            facts = {"uuid": card.get("uuid"), **{key: seen.get(key) for key in _EVIDENCE}}
            own = found.setdefault(card.get("uuid") or at, facts | {"throttle_reasons": None})
            if (reasons := seen.get("throttle_reasons")) is not None:
                own["throttle_reasons"] = sorted({*reasons, *(own["throttle_reasons"] or ())})
    return list(found.values())
