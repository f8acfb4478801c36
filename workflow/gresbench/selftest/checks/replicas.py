"""Replicas that train on different batches end with the same weights."""

from gresbench.selftest.evidence import Evidence, Failed, Skipped, result_of
from gresbench.suites.selftest.catalog import REPLICAS


def check(evidence: Evidence) -> str:
    (record,) = evidence.measured(REPLICAS)
    result, count = result_of(record), record.case.devices
    if count == 1:
        raise Skipped("there is only one device; training on it ran")
    # A process for each device gives the first. One process for all gives the second.
    digests = result.get("rank_weights_digests") or result.get("replica_weights_digests") or []
    if len(digests) != count or None in digests:
        raise Failed(f"only {sum(map(bool, digests))} of {count} replicas gave their weights")
    if len(set(digests)) > 1:
        raise Failed("the replicas ended with different weights, so they did not train as one")
    if digests[0] == result["first_weights_digest"]:
        raise Failed("training did not change the weights, so their agreement shows nothing")
    steps = len(result["step_seconds"])
    return f"{count} replicas had the same weights, bit for bit, after {steps} timed steps"
