"""Turns what the processes of all nodes printed into the case's metrics."""

import math
from collections.abc import Sequence
from typing import Any, cast

from gresbench.core.case import Case
from gresbench.core.errors import CaseError
from gresbench.core.metric import Metric
from gresbench.core.program import Pattern, Printed
from gresbench.core.record import Result
from gresbench.suites.command import units
from gresbench.suites.command.output import STATISTICS


def figures(case: Case, by_node: Sequence[dict[str, Any]]) -> tuple[Result, list[Metric]]:
    assert case.program
    printed = [Printed(*process) for node in by_node for process in node["printed"]]
    patterns = case.program["metrics"]
    metrics = [Metric(p["name"], _value(p, printed), p["unit"], p["better"]) for p in patterns]
    headline, name, value = patterns[0], metrics[0].name, metrics[0].value
    seconds = max(node["elapsed_seconds"] for node in by_node)
    samples = units.throughput(headline, value) * seconds if value > 0 else 0
    if not 0 < samples < math.inf:
        message = f"{name} was {value:g}, but the first metric must be above 0"
        raise CaseError("failed", f"{message}; {printed[0].last_lines}")
    result = {
        # Every record's throughput is this quotient. Nobody has counted these samples.
        "samples": samples,
        "elapsed_seconds": seconds,
        "samples_counted": False,
        "is_per_second": units.is_per_second(headline),
        "step_seconds": [seconds],
        "warmup_seconds": [],
        "build_seconds": 0.0,
        "skipped_steps": 0,
        **dict.fromkeys(("compile_seconds", "steady", "first_loss", "last_loss")),
        "unchecked_gpus": sum(node["unchecked_gpus"] for node in by_node),
        # Of the headline, by rank.
        "rank_values": [process.values.get(name) for process in printed],
        "rank_matches": [process.matches.get(name, 0) for process in printed],
    }
    return cast(Result, result), metrics


def _value(pattern: Pattern, printed: Sequence[Printed]) -> float:
    name, rule = pattern["name"], pattern.get("combine")
    values = [process.values[name] for process in printed if name in process.values]
    silent = [rank for rank, process in enumerate(printed) if name not in process.values]
    if not values or (silent and rule == "sum"):
        whose = f"the output of rank {silent[0]}, which `combine: sum` needs"
        raise CaseError(
            "failed",
            f"the pattern '{pattern['pattern']}' matches no line of "
            f"{whose if values else 'the output'}; {printed[silent[0]].last_lines}",
        )
    if rule is None and len(set(values)) > 1:
        worst = "min" if pattern["better"] == "higher" else "max"
        raise CaseError(
            "failed",
            f"{len(values)} processes printed {name}, from {min(values):g} to {max(values):g}; add "
            f"`combine: sum` if each prints its own share, or `combine: {worst}` if each prints "
            "the figure of the whole case",
        )
    value = STATISTICS[rule](values) if rule else values[0]
    if not math.isfinite(value):
        raise CaseError("failed", f"the metric {name} was {value}")
    return value
