"""Is a node or GPU slower than its peers, or than a baseline? Levels are logarithms of speeds."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import NamedTuple

import numpy as np
import pandas as pd

from gresbench.results.measurement import Measurement

UNIT = ["target", "host", "device"]
WHOLE_NODE = -1  # in a table, the `device` of a unit that is not one GPU
FEWEST_UNITS = FEWEST_BASELINE_JOBS = 3
_WORK = ["case_id", "device_name", "data_fingerprint", "method"]
_PEERS = ["target", *_WORK, "tool"]
COLUMNS = [*_PEERS, "host", "device", "case", "environment_id", "speed"]
_MAD_TO_SD = 1.4826
_SPREADS, _SPREADS_IN_ONE_CASE = 4.0, 4.5


class Unit(NamedTuple):
    """A node, or with `each_device` one of its GPUs."""

    target: str
    host: str  # empty if it is unknown, or if the job spanned nodes
    device: int | None


@dataclass(frozen=True)
class Standing:
    """A unit against its peers, or against a baseline."""

    shortfall: float  # over all its cases, so it can be small where only `worst_case` is slow
    peers: int
    cases: int
    worst_case: str
    worst_shortfall: float
    repeats: int
    verdict: str  # pass, undecided or slow
    is_outrun: bool  # a few peers are far faster than most


def unit_of(measurement: Measurement) -> Unit:
    host = measurement.on_node or (measurement.host or "").partition(".")[0]
    return Unit(measurement.target, host * (measurement.case.nodes == 1), measurement.on_device)


def table_of(measurements: Sequence[Measurement]) -> pd.DataFrame:
    """The ok measurements on one node each, as the tests below take them: oldest first."""
    rows = [
        (
            *(m.target, m.case.id, m.device_name or "", m.data_fingerprint or "", str(m.method)),
            *(m.tool, unit_of(m).host, WHOLE_NODE if m.on_device is None else m.on_device),
            *(m.case.name, m.environment_id or "", m.speed),
        )
        for m in sorted(measurements, key=lambda measurement: measurement.time_order)
        if m.ok and m.speed and m.case.nodes == 1
    ]
    return pd.DataFrame(rows, columns=COLUMNS)


def standings(units: pd.DataFrame) -> dict[Unit, Standing]:
    """Of what `against_peers` or `against_baseline` found."""
    found = {}
    for target, host, device, *figures in units.astype(object).to_numpy().tolist():
        found[Unit(target, host, None if device == WHOLE_NODE else device)] = Standing(*figures)
    return found


def _levels(rows: pd.DataFrame) -> pd.DataFrame:
    """A row for each unit and case, from the environment in which it ran last."""
    keys = [*_PEERS, "host", "device"]
    ok = rows[rows["host"] != ""]
    ok = ok[ok["environment_id"] == ok.groupby(keys)["environment_id"].transform("last")]
    each = ok.assign(seconds=1 / ok["speed"].astype(float)).groupby(keys, as_index=False)
    cells = each.agg(
        case=("case", "first"),
        level=("seconds", "mean"),  # so the harmonic mean of speeds, as stats.Sample has on a node
        best=("seconds", "min"),
        repeats=("seconds", "size"),
    )
    return cells.assign(level=-np.log(cells["level"]), best=-np.log(cells["best"]))


def _spread(rows: pd.DataFrame, column: str, keys: list[str]) -> pd.Series:
    """The scaled median absolute deviation, or NaN among too few."""
    groups = rows.groupby(keys)[column]
    apart = rows[keys].assign(apart=(rows[column] - groups.transform("median")).abs())
    spread = _MAD_TO_SD * apart.groupby(keys)["apart"].transform("median")
    return spread.where(groups.transform("size") >= FEWEST_UNITS)


def against_peers(rows: pd.DataFrame, margin: float) -> pd.DataFrame:
    """A row for each unit that has enough peers."""
    cells = _levels(rows)
    groups = cells.groupby(_PEERS)["level"]
    cells = cells.assign(
        reference=groups.transform("median"),
        peers=groups.transform("size") - 1,
        top=groups.transform("max"),
        spread=_spread(cells, "level", _PEERS),
    )
    return _judged(cells[cells["peers"] >= FEWEST_UNITS - 1], margin)


def against_baseline(rows: pd.DataFrame, baseline: pd.DataFrame, margin: float) -> pd.DataFrame:
    """Against the target of the same name, or else any with the same device model."""
    cells, found = _levels(rows), []
    # A log without a host stands for a node of its own.
    hosts = baseline["host"].mask(baseline["host"] == "", baseline.index.map(str))
    known = _levels(baseline.assign(host=hosts))
    known["jobs"] = known["repeats"] / known.groupby([*_PEERS, "host"])["level"].transform("size")
    cells["peer_spread"] = _spread(cells, "level", _PEERS)
    for keys in (["target", *_WORK], _WORK):
        each = known.assign(spread=_spread(known, "level", keys)).groupby(keys, as_index=False)
        references = each.agg(
            reference=("level", "median"),
            peers=("level", "size"),
            spread=("spread", "first"),
            jobs=("jobs", "sum"),
        )
        enough = references[references["jobs"].round() >= FEWEST_BASELINE_JOBS]
        joined = cells.merge(enough, on=keys, how="left")
        found.append(joined[joined["reference"].notna()])
        cells = joined.loc[joined["reference"].isna(), list(cells)]
    cells = pd.concat(found, ignore_index=True)
    spread = cells[["spread", "peer_spread"]].max(axis=1)
    return _judged(cells.assign(spread=spread, top=cells["reference"]), margin)


def _judged(cells: pd.DataFrame, margin: float) -> pd.DataFrame:
    """One test of each unit's mean over its cases, and a stricter one of each case alone."""
    limit, gross = -np.log1p(-margin), -np.log1p(-min(2 * margin, (1 + margin) / 2))
    fleet = ["target", "device_name", "is_node"]
    cells = cells.assign(
        lag=cells["reference"] - cells["level"],
        least_lag=cells["reference"] - cells["best"],
        # If the fastest is far above the median too, the median may itself be a slow unit.
        outrun=cells["top"] - cells[["level", "reference"]].max(axis=1),
        is_node=cells["device"] == WHOLE_NODE,
    )
    spread = np.maximum(cells["spread"], cells.groupby(fleet)["spread"].transform("median"))
    stands_out = (cells["lag"] > gross) & ~(cells["lag"] <= _SPREADS_IN_ONE_CASE * spread)
    cells["is_slow"] = stands_out & (cells["least_lag"] > limit)
    units = (
        cells.sort_values("lag", ascending=False)
        .groupby(UNIT, as_index=False)
        .agg(
            **{key: (key, "mean") for key in ("lag", "least_lag", "spread", "outrun")},
            **{key: (key, "first") for key in ("device_name", "is_node")},
            worst_case=("case", "first"),
            worst_lag=("lag", "first"),
            slow_in_one=("is_slow", "any"),
            cases=("case_id", "nunique"),
            peers=("peers", "max"),
            repeats=("repeats", "min"),
        )
    )
    lag, alike = units["lag"], units.groupby(fleet)["lag"]
    spread = np.fmax(_spread(units, "lag", fleet), units["spread"] / np.sqrt(units["cases"]))
    # Only against a baseline can most of them be slow.
    most_lag = alike.transform("median") > limit
    are_many = (alike.transform("size") >= FEWEST_UNITS) & (units["peers"] >= FEWEST_UNITS)
    is_low = (lag > gross) | ((lag > limit) & ((lag > _SPREADS * spread) | (most_lag & are_many)))
    is_slow = (is_low & (units["least_lag"] > limit)) | units["slow_in_one"]
    is_unclear = (lag > limit) & (most_lag | ~(spread <= limit))
    in_doubt = is_low | is_unclear | (units["worst_lag"] > gross) | (units["outrun"] > gross)
    return units.assign(
        verdict=np.select([is_slow.astype(bool), in_doubt], ["slow", "undecided"], "pass"),
        shortfall=-np.expm1(-lag),
        worst_shortfall=-np.expm1(-units["worst_lag"]),
        is_outrun=units["outrun"] > gross,
    )[[*UNIT, *(field.name for field in fields(Standing))]]
