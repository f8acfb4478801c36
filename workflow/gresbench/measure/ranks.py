"""Makes one record of what a case's ranks report."""

import statistics
from dataclasses import replace

from gresbench.core.record import Record

_MEANS = ("first_loss", "last_loss", "top_1_accuracy", "top_5_accuracy")


def merge(reports: dict[int, Record]) -> Record | None:
    """None while ranks are still at work, and none has failed."""
    if not reports:
        return None
    first = next(iter(reports.values()))
    if first.case.nodes == 1:
        return first
    if failed := [(rank, own) for rank, own in reports.items() if own.result is None]:
        # When one rank stops, the others' exchanges fail, which says less than its own status.
        rank, cause = min(failed, key=lambda pair: pair[1].status == "failed")
        host = cause.hardware[0]["name"] if cause.hardware else "its node"
        return replace(cause, message=f"rank {rank} on {host}: {cause.message}")
    return _together(list(reports.values())) if len(reports) == first.case.nodes else None


def _together(each: list[Record]) -> Record:
    merged = replace(
        each[0],
        hardware=[node for own in each for node in own.hardware or ()],
        telemetry=[gpu for own in each for gpu in own.telemetry or ()],
    )
    results = [own.result or {} for own in each]
    digests = [result.get("weights_digest") for result in results]  # a ceiling has none
    environments = [own.environment or {} for own in each]
    for key in environments[0]:
        if len(seen := dict.fromkeys(str(own.get(key)) for own in environments)) > 1:
            message = f"the nodes differ in {key}: {' and '.join(seen)}; narrow the target"
            return merged.ending("wrong_device", message, result=None)
    if len(set(digests)) > 1:
        message = "the ranks ended with different weights, so they did not train as one"
        return merged.ending("failed", message, result=None)
    # Every rank counts the samples of all, so they are not summed. The slowest clock decides.
    slowest = max(results, key=lambda result: result["elapsed_seconds"])
    means = {
        key: statistics.fmean(result[key] for result in results)
        for key in _MEANS
        if slowest.get(key) is not None
    }
    per_rank = {
        "rank_elapsed_seconds": [result["elapsed_seconds"] for result in results],
        "rank_weights_digests": digests,
    }
    return replace(merged, result=slowest | means | per_rank)
