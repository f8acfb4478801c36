"""AI-Benchmark's scores: one for each job and device, then pooled over repeats."""

import pandas as pd

from gresbench.analysis import stats
from gresbench.suites.aibenchmark import catalog
from gresbench.views.rows import Row

MODES = ("inference", "training")
# A loaded GPU is told from its neighbours by its host and place. So is one of `each_node` or
# `each_device`. Any other stands for its target.
_SUBJECT = ["target", "environment_id", "precision", "devices", "host", "device"]
_SCORES = [f"{kind}{mode}_score" for kind in ("", "partial_") for mode in MODES]
COLUMNS = [
    *("run", "target", "device_kind", "device_name", "devices", "host", "device"),
    *("inference_score", "training_score", "ai_score", "ci_low", "ci_high"),
    *("partial_inference_score", "partial_training_score", "covers"),
    *(
        "inference_tests",
        "training_tests",
        "repeats",
        "hosts",
        "precision",
        "environment_id",
        "tool",
    ),
]


def scores(tests: pd.DataFrame) -> pd.DataFrame:
    """Repeats are pooled only if they cover the same tests."""
    is_singled_out = (tests["devices"] > 1) | tests[["on_node", "on_device"]].notna().any(axis=1)
    tests = tests.assign(
        node=tests["host"], host=tests["host"].where(is_singled_out, "").fillna("")
    )
    jobs = [_of_a_job(job) for _, job in tests.groupby([*_SUBJECT, "repeat"], sort=False)]
    alike = pd.DataFrame(jobs).groupby([*_SUBJECT, "covers"], sort=False) if jobs else ()
    table = pd.DataFrame([_pooled(repeats) for _, repeats in alike], columns=COLUMNS)
    return table.astype(dict.fromkeys([*_SCORES, "ai_score", "ci_low", "ci_high"], "Int64"))


def _of_a_job(tests: pd.DataFrame) -> Row:
    """If a test ran in several forms, the one nearest to the original counts."""
    ranked = tests.assign(is_altered=tests["altered"] != "").sort_values(
        ["is_altered", "batch_size", "iterations"], ascending=[True, False, False], kind="stable"
    )
    chosen = ranked.drop_duplicates("test")
    altered = dict(zip(chosen["test"], chosen["altered"], strict=True))
    row = tests.iloc[0].to_dict() | dict.fromkeys(_SCORES) | {"nodes": set(chosen["node"].dropna())}
    for mode in MODES:
        of_mode = chosen[chosen["mode"] == mode]
        row[f"{mode}_tests"] = len(of_mode)
        if len(of_mode):
            kind = "" if catalog.is_official(mode, altered) else "partial_"
            row[f"{kind}{mode}_score"] = catalog.score(of_mode["speed"])
    return row | {"covers": catalog.coverage(altered)}


def _pooled(jobs: pd.DataFrame) -> Row:
    def rate(values: pd.Series) -> stats.Estimate:
        nodes = (frozenset(names) or None for names in jobs["nodes"])
        return stats.estimate(stats.Sample.of(list(values), nodes))

    row = jobs.iloc[0].to_dict()
    row |= {key: round(rate(jobs[key]).value) if pd.notna(row[key]) else None for key in _SCORES}
    if row["inference_score"] is not None and row["training_score"] is not None:
        row["ai_score"] = row["inference_score"] + row["training_score"]
        _, low, high = rate(jobs["inference_score"] + jobs["training_score"])
        if pd.notna(low):
            row |= {"ci_low": round(low), "ci_high": round(high)}
    return row | {"repeats": len(jobs), "hosts": len(set().union(*jobs["nodes"])) or None}


def whose(row: Row) -> str:
    """Which device a score is of, in words."""
    if row["devices"] == 1:
        return f"device {row['device']} of {row['host']}, alone" if row["host"] else "alone"
    return f"device {row['device']} of {row['host']}, {row['devices']} loaded"
