"""A case's processes, and the one record that their reports make."""

import statistics
from dataclasses import replace
from itertools import zip_longest
from typing import Any, cast

from gresbench import suites
from gresbench.core import causes
from gresbench.core.case import Case
from gresbench.core.errors import CaseError
from gresbench.core.interfaces import Joined, Layout
from gresbench.core.metric import THROUGHPUT, Metric
from gresbench.core.record import NodeFacts, Record, Result
from gresbench.measure.harness import final_metrics

_AVERAGED = ("first_loss", "last_loss", "top_1_accuracy", "top_5_accuracy")


def layout_of(case: Case) -> Layout:
    return suites.get(case.suite).layout_of(case)


def count(case: Case) -> int:
    """Over all nodes. Those of one node have consecutive ranks."""
    return case.nodes if layout_of(case) is Layout.PER_NODE else case.devices


def merge(reports: dict[int, Record]) -> Record | None:
    """`reports` are by rank, in order. None while some are still at work, and none has failed."""
    if not reports:
        return None
    first = next(iter(reports.values()))
    is_independent = layout_of(first.case) is Layout.INDEPENDENT
    if count(first.case) == 1 and not is_independent and not (first.result and _is_joined(first)):
        return first
    if failed := [(rank, report) for rank, report in reports.items() if report.result is None]:
        rank, cause = min(failed, key=lambda pair: _order_of_blame(pair[1]))
        if is_independent and cause.status == "failed" and cause.target.device_kind == "gpu":
            return replace(cause, observed={**(cause.observed or {}), "failed_device": rank})
        if is_independent:
            return cause
        host = cause.hardware[0]["name"] if cause.hardware else "its node"
        who = "" if cause.case.program else f"rank {rank} "  # a program numbers its own ranks
        return replace(cause, message=f"{who}on {host}: {cause.message}")
    if len(reports) < count(first.case):
        return None
    return _merge_finished(list(reports.values()), is_independent)


def _is_joined(report: Record) -> bool:
    """Whether its suite makes the figures from the reports, even from a single one."""
    return bool(report.case.program) or suites.has_part(report.case.suite, "join")


def _order_of_blame(report: Record) -> tuple[bool, bool, bool, str]:
    """When one rank stops, the others' exchanges fail.

    The cause is rather a rank with another status, one with an error of its own, one without an
    environment (which died or never opened its devices), or else the one that ended first.
    """
    is_consequence = causes.is_consequence(report.message or "")
    return report.status == "failed", is_consequence, bool(report.environment), report.ended or ""


def _merge_finished(reports: list[Record], is_independent: bool) -> Record:
    merged = replace(
        reports[0],
        hardware=_nodes(reports),
        telemetry=[gpu for report in reports for gpu in report.telemetry or ()],
    )
    results = [report.result for report in reports if report.result]
    try:
        _require_one_environment(reports)
        if merged.case.program:
            result, metrics = suites.part(merged.case.suite, "program").figures(
                merged.case, results
            )
            return replace(merged, result=result, metrics=metrics)
        if is_independent:
            result = _of_independent(results, merged.case)
            merged = replace(merged, observed={**(merged.observed or {}), "devices": len(reports)})
        else:
            result = _of_ranks(results) if len(results) > 1 else results[0]
        result = cast(Result, {**result, **_averages(results), **_worst_input(results)})
        result, metrics = _by_the_suite(merged.case, result, results) or (result, _metrics(reports))
        return replace(merged, result=result, metrics=final_metrics(metrics, result))
    except CaseError as error:
        return merged.ending(error.status, str(error), result=None, metrics=[])


def _by_the_suite(case: Case, result: Result, results: list[Result]) -> Joined | None:
    """None if the suite leaves this case to its `merge_rules`."""
    if not suites.has_part(case.suite, "join"):
        return None
    joined: Joined | None = suites.part(case.suite, "join").join(case, result, results)
    return joined


def _nodes(reports: list[Record]) -> list[NodeFacts]:
    """Each node once, with the GPUs of all its processes."""
    size = len(reports) // reports[0].case.nodes
    groups = (reports[start : start + size] for start in range(0, len(reports), size))
    return [
        node | {"gpus": [gpu for report in group for gpu in report.gpus]}
        for group in groups
        for node in group[0].hardware or ()
    ]


def _require_one_environment(reports: list[Record]) -> None:
    environments: list[dict[str, Any]] = [dict(report.environment or {}) for report in reports]
    places = "nodes" if reports[0].case.nodes > 1 else "devices"
    for key in environments[0]:
        if len(seen := dict.fromkeys(str(each.get(key)) for each in environments)) > 1:
            message = f"the {places} differ in {key}: {' and '.join(seen)}; narrow the target"
            raise CaseError("wrong_device", message)


def _of_ranks(results: list[Result]) -> Result:
    """Every rank counts the samples of all, so they are not summed. The slowest clock decides."""
    digests = [result.get("weights_digest") for result in results]  # a ceiling has none
    if len(set(digests)) > 1:
        message = "the ranks ended with different weights, so they did not train as one"
        raise CaseError("failed", message)
    return {
        **max(results, key=lambda result: result["elapsed_seconds"]),
        "rank_elapsed_seconds": [result["elapsed_seconds"] for result in results],
        "rank_weights_digests": digests,
    }


def _of_independent(results: list[Result], case: Case) -> Result:
    """Each process counts its own samples, and the case lasts as long as the slowest."""
    device_seconds = [result["step_seconds"] for result in results]
    slowest = [max(step) for step in zip_longest(*device_seconds, fillvalue=0.0)]
    elapsed = max(result["elapsed_seconds"] for result in results)
    if suites.get(case.suite).times_itself:  # each step is a window, which all start together
        elapsed = sum(slowest)
    return {
        **results[0],
        "samples": sum(result["samples"] for result in results),
        "step_seconds": slowest,
        "elapsed_seconds": elapsed,
        "skipped_steps": max(result["skipped_steps"] for result in results),
        "device_step_seconds": device_seconds,
    }


def _averages(results: list[Result]) -> dict[str, float]:
    values: dict[str, list[Any]] = {key: [each.get(key) for each in results] for key in _AVERAGED}
    return {key: statistics.fmean(found) for key, found in values.items() if None not in found}


def _worst_input(results: list[Result]) -> dict[str, Any]:
    """One starved rank holds the others up, and they do not see that as waiting for input."""
    worst: Any = max(results, key=lambda result: result.get("input_wait_share", 0))
    return {key: worst[key] for key in ("input_wait_share", "input_bound") if key in worst}


def _metrics(reports: list[Record]) -> list[Metric]:
    """No rule suits every metric: a count is summed, a latency is the worst. So none is guessed."""
    suite = reports[0].case.suite
    if len({tuple(metric.name for metric in report.metrics) for report in reports}) > 1:
        raise CaseError("failed", "the processes reported different metrics")
    merged = []
    for first, *others in zip(*(report.metrics for report in reports), strict=True):
        if first.name == THROUGHPUT or not others:
            merged.append(first)
        elif rule := suites.get(suite).merge_rules.get(first.name):
            merged.append(replace(first, value=rule([each.value for each in (first, *others)])))
        else:
            raise CaseError("failed", f"the {suite} suite has no merge rule for {first.name}")
    return merged
