"""Matches the cases of two runs, and gives each its verdict."""

import math
from collections.abc import Iterator
from statistics import geometric_mean, harmonic_mean, median

from gresbench.analysis import regression
from gresbench.analysis.regression import FEWEST_REPEATS, MOST_REPEATS, Difference, Job
from gresbench.gates import runs
from gresbench.gates.runs import UNFINISHED, Row, grouped, ok
from gresbench.slurm import hostlist

_SETTING = ("environment_id", "data_fingerprint", "device_name")


def judged(before: list[Row], after: list[Row], margin: float) -> list[Row]:
    """An entry for each case, and more where its environments are kept apart."""
    old, new = (grouped(rows, "target", "case_id") for rows in (before, after))
    entries, tested = [], []
    for key in dict.fromkeys([*old, *new]):
        was, now = old.get(key, []), new.get(key, [])
        if not ok(was):
            state = f"; now {runs.statuses(now)}" if len(ok(now)) < len(now) else ""
            reason = f"the baseline did not measure it{state}"
            entries.append(_entry(was, now) | {"verdict": "not_compared", "reason": reason})
            continue
        fresh = [r for r, copy in zip(now, runs.are_copies(now, was), strict=True) if not copy]
        if not ok(fresh):
            reason = "both runs hold the same measurements" if now else "absent from the new run"
            entries.append(_entry(was, fresh) | {"reason": reason} | _lost(was, now))
        for one, other, is_alike in _matches(ok(was), ok(fresh)):
            entry = _entry(one, other)
            entries.append(entry)
            if not is_alike:
                entry["reason"] = "the data differs; measure both runs on the same data"
            elif min(_repeats(one), _repeats(other)) < FEWEST_REPEATS:
                entry["reason"] = f"fewer than {FEWEST_REPEATS} repeats in one environment"
                entry["repeats_needed"] = FEWEST_REPEATS
            else:
                tested.append((entry, one, other, regression.difference(_jobs(one), _jobs(other))))
            entry["lost"] = _lost(was, now)
    targets = [entry["target"] for entry, *_ in tested]
    outcomes = regression.judge([own for *_, own in tested], targets, margin)
    for (entry, one, other, own), outcome in zip(tested, outcomes, strict=True):
        entry |= _figures(entry, own, outcome)
        if outcome.verdict == "pass" and (places := _fallen(one, other, margin)):
            reason = f"much slower on {', '.join(places)} alone; run `gresbench accept --baseline`"
            entry |= {"verdict": "undecided", "reason": reason}
        elif outcome.verdict == "pass" and (
            nodes := _left_out(*(side[entry["target"], entry["case_id"]] for side in (old, new)))
        ):
            entry |= {"verdict": "undecided", "reason": f"{nodes} is no longer measured"}
    for entry in entries:
        if (lost := entry.pop("lost", None)) and entry["verdict"] != "regression":
            entry |= lost
    return entries


def _entry(was: list[Row], now: list[Row]) -> Row:
    first, sides = (now or was)[0], {"baseline": ok(was), "run": ok(now)}
    entry = {key: first[key] for key in ("target", "case", "case_id", "unit")}
    entry |= {"verdict": "undecided", "imported": any(map(runs.is_imported, was + now))}
    entry |= dict.fromkeys(("reason", "ratio", "low", "high", "paired_by", "repeats_needed"))
    for side, rows in sides.items():
        entry[side] = None
        if len(grouped(rows, *_SETTING)) == 1:
            entry[side] = {
                "throughput": harmonic_mean([job.rate for job in _jobs(rows)]),
                "repeats": _repeats(rows),
                "hosts": sorted({host for row in rows for host in _hosts(row)}),
                **{key: rows[0][key] for key in _SETTING},
            }
    return entry


def _lost(was: list[Row], now: list[Row]) -> Row:
    """The verdict on a case that was ok and no longer is, in some repeats or in all."""
    bad = [row for row in now if row["status"] != "ok"]
    if not bad:
        return {}
    # A fault that the baseline also had at times is not shown to be new.
    excused = UNFINISHED | {row["status"] for row in was}
    broken = [row for row in bad if row["status"] not in excused]
    message = next((f" ({row['message']})" for row in broken or bad if row["message"]), "")
    reason = f"was ok, now {runs.statuses(now)}{message}"
    return {"verdict": "regression" if broken else "undecided", "reason": reason}


def _matches(was: list[Row], now: list[Row]) -> Iterator[tuple[list[Row], list[Row], bool]]:
    """Each new environment with the nearest old ones, and whether their data may be the same."""
    old = grouped(was, *_SETTING)
    for (environment, data, device), rows in grouped(now, *_SETTING).items():
        alike = [key for key in old if key[1] == data or None in (key[1], data)]
        nearest = (
            [key for key in alike if environment and key[0] == environment]
            or [key for key in alike if key[2] == device]
            or alike
        )
        for key in nearest or list(old)[:1]:
            yield old[key], rows, bool(alike)


def _hosts(row: Row) -> list[str]:
    names = row["host_list"] or row["host"]
    return [name.partition(".")[0] for name in names.split(",")] if names else []


def _by_job(rows: list[Row]) -> list[list[Row]]:
    own = [row for row in rows if not runs.is_imported(row)]
    logs = [[row] for row in rows if runs.is_imported(row)]
    return [*grouped(own, "repeat", "on_node").values(), *logs]


def _repeats(rows: list[Row]) -> int:
    return len({id(row) if runs.is_imported(row) else row["repeat"] for row in rows})


def _jobs(rows: list[Row]) -> list[Job]:
    def job(own: list[Row]) -> Job:
        uuids = [row["gpu_uuids"] for row in own]
        gpus = ",".join(sorted(",".join(uuids).split(","))) if all(uuids) else None
        rate = len(own) / sum(1 / row["throughput"] for row in own)
        return Job(rate, ",".join(sorted(_hosts(own[0]))) or None, gpus)

    return list(map(job, _by_job(rows)))


def _figures(entry: Row, own: Difference, outcome: regression.Outcome) -> Row:
    figures = {key: getattr(outcome, key) for key in ("verdict", "ratio", "low", "high")}
    figures["paired_by"] = own.paired_by
    if outcome.verdict != "undecided":
        return figures | {"reason": "slower" if outcome.verdict == "regression" else None}
    repeats = min(entry[side]["repeats"] for side in ("baseline", "run"))
    needed = math.ceil(repeats * (outcome.jobs_needed or 0) / own.jobs)
    figures["repeats_needed"] = needed if 0 < needed <= MOST_REPEATS else None
    reason = "too noisy" if figures["repeats_needed"] else "too near the margin for more repeats"
    if own.paired_by is None and entry["run"]["hosts"] and entry["baseline"]["hosts"]:
        reason = "the nodes differ, which `same_hosts_as` avoids"
    return figures | {"reason": reason}


def _fallen(was: list[Row], now: list[Row], margin: float) -> list[str]:
    """The nodes or GPUs that lost twice the margin, which a mean over many would hide."""

    def rates(rows: list[Row]) -> dict[tuple[str, int | None], float]:
        placed = (row | {"place": row["on_node"] or ",".join(_hosts(row))} for row in rows)
        places = grouped(placed, "place", "on_device").items()
        return {key: geometric_mean(row["throughput"] for row in own) for key, own in places}

    old, new = rates(was), rates(now)
    usual = median(old.values())  # for a place that the baseline did not meet, or names otherwise
    return [
        f"{node or 'this machine'}{'' if device is None else f' device {device}'}"
        for (node, device), rate in new.items()
        if rate < (1 - 2 * margin) * old.get((node, device), usual)
    ]


def _left_out(was: list[Row], now: list[Row]) -> str:
    """Of `each_node`, the nodes that were measured and no longer are, if others still are."""
    old, new = ({row["on_node"] for row in rows} - {None} for rows in (was, now))
    return hostlist.compress(old - new) if old & new else ""
