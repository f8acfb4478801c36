"""Is a node or GPU slower than its peers, or than a baseline? Levels are logarithms of rates."""

import numpy as np
import pandas as pd

UNIT = ["target", "host", "device"]
WHOLE_NODE = -1  # the `device` of a unit that is not one GPU
FEWEST_UNITS = FEWEST_BASELINE_JOBS = 3
SLOW_COLUMNS = [*UNIT, "shortfall", "peers", "cases", "worst_case", "worst_shortfall", "repeats"]
_WORK = ["case_id", "device_name", "data_fingerprint"]
_PEERS = ["target", *_WORK, "tool"]
_TEXT = [*_PEERS, "case", "environment_id"]
_MAD_TO_SD = 1.4826
_SPREADS, _SPREADS_IN_ONE_CASE = 4.0, 4.5


def located(measurements: pd.DataFrame) -> pd.DataFrame:
    """With each row's unit. The host is empty if it is unknown, or if the job spanned nodes."""
    needed = [*_TEXT, "host", "on_node", "on_device", "nodes", "repeat", "status", "throughput"]
    rows = measurements.reindex(columns=list(dict.fromkeys([*measurements, *needed])))
    text = {key: rows[key].astype(object).fillna("").astype(str) for key in [*_TEXT, "on_node"]}
    seen = rows["host"].astype(object).fillna("").astype(str).map(lambda name: name.split(".")[0])
    host = text["on_node"].where(text["on_node"] != "", seen)
    return rows.assign(
        **text,
        host=host.mask(rows["nodes"].astype(float) > 1, ""),
        device=rows["on_device"].astype(float).fillna(WHOLE_NODE).astype(int),
    )


def _levels(rows: pd.DataFrame) -> pd.DataFrame:
    """A row for each unit and case, from the environment in which it ran last."""
    keys = [*_PEERS, "host", "device"]
    ok = rows[(rows["status"] == "ok") & (rows["host"] != "")]
    ok = ok[[*keys, "case", "environment_id", "repeat", "throughput"]].sort_values("repeat")
    ok = ok[ok["environment_id"] == ok.groupby(keys)["environment_id"].transform("last")]
    each = ok.assign(level=np.log(ok["throughput"].astype(float))).groupby(keys, as_index=False)
    return each.agg(
        case=("case", "first"),
        level=("level", "mean"),
        best=("level", "max"),
        repeats=("level", "size"),
    )


def _spread(rows: pd.DataFrame, column: str, keys: list[str]) -> pd.Series:
    """The scaled median absolute deviation, or NaN among too few."""
    groups = rows.groupby(keys)[column]
    apart = rows[keys].assign(apart=(rows[column] - groups.transform("median")).abs())
    spread = _MAD_TO_SD * apart.groupby(keys)["apart"].transform("median")
    return spread.where(groups.transform("size") >= FEWEST_UNITS)


def against_peers(rows: pd.DataFrame, margin: float) -> pd.DataFrame:
    """A row for each unit that has enough peers. `rows` are `located`."""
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
    unplaced = (baseline["host"] == "") & ~(baseline["nodes"].astype(float) > 1)
    known = _levels(baseline.assign(host=baseline["host"].mask(unplaced, baseline.index.map(str))))
    known["jobs"] = known["repeats"] / known.groupby([*_PEERS, "host"])["level"].transform("size")
    cells["own_spread"] = _spread(cells, "level", _PEERS)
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
    spread = cells[["spread", "own_spread"]].max(axis=1)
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
    )[[*SLOW_COLUMNS, "verdict", "is_outrun"]]


def slow_units(measurements: pd.DataFrame, margin: float) -> pd.DataFrame:
    """Those slower than their peers, worst first.

    `shortfall` is over all the unit's cases, so it can be small where only `worst_case` is slow.
    """
    if measurements.empty:
        return pd.DataFrame(columns=SLOW_COLUMNS)
    units = against_peers(located(measurements), margin)
    slow = units[units["verdict"] == "slow"].sort_values("shortfall", ascending=False)
    devices = [None if device == WHOLE_NODE else device for device in slow["device"]]
    slow = slow.assign(device=pd.Series(devices, slow.index, object))
    return slow[SLOW_COLUMNS].reset_index(drop=True)
