"""Makes a node's result from its devices', and holds their first products against each other."""

from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import accumulate
from typing import Any, cast

from gresbench.core.case import Case
from gresbench.core.interfaces import Joined
from gresbench.core.metric import THROUGHPUT, Metric
from gresbench.core.record import Result
from gresbench.results.measurement import WRONG_RESULTS
from gresbench.suites.health.burn import UNIT, seconds_of

SLOWEST_DEVICE = "slowest_device"
_SPAN_SECONDS, _FEWEST_SPANS = 60, 3
_OF_EACH_DEVICE = ("products", "differing_products", "wrong_entries", "operand_bytes")


def join(case: Case, merged: Result, results: Sequence[Result]) -> Joined:
    devices: Sequence[Mapping[str, Any]] = results
    rates = [device["samples"] / device["elapsed_seconds"] for device in devices]
    span = min(_SPAN_SECONDS, seconds_of(case) / _FEWEST_SPANS)
    is_first_wrong, is_disputed = _judge_first_products(devices)
    wrong = [
        device["differing_products"] + is_wrong
        for device, is_wrong in zip(devices, is_first_wrong, strict=True)
    ]
    result = {
        **{key: v for key, v in merged.items() if key not in (*_OF_EACH_DEVICE, "first_digest")},
        **{f"device_{key}": [device[key] for device in devices] for key in _OF_EACH_DEVICE},
        # The devices end a moment apart, which must not lower the node's rate.
        "samples": sum(rates) * merged["elapsed_seconds"],
        "step_seconds": devices[rates.index(min(rates))]["step_seconds"],
        "device_rates": rates,
        "device_first_rates": [_rate_over(span, d["step_seconds"], d) for d in devices],
        "device_last_rates": [_rate_over(span, d["step_seconds"][::-1], d) for d in devices],
        "span_seconds": span,
        "device_first_digests": [device["first_digest"] for device in devices],
        "device_wrong_results": wrong,
        "disputed_results": int(is_disputed),
    }
    return cast(Result, result), [
        Metric(THROUGHPUT, sum(rates), UNIT, "higher"),
        Metric(WRONG_RESULTS, sum(wrong) + is_disputed, "products", "lower"),
        Metric(SLOWEST_DEVICE, min(rates), UNIT, "higher"),
    ]


def _judge_first_products(devices: Sequence[Mapping[str, Any]]) -> tuple[list[bool], bool]:
    """Whose is wrong, and whether some differ although none of them can be blamed.

    The host's reference comes first. Then a device that could repeat its first product counts
    for more than one that could not, and then the majority decides.
    """
    plausible = [device for device in devices if not device["wrong_entries"]]
    voters = [device for device in plausible if not device["differing_products"]] or plausible
    votes = Counter(device["first_digest"] for device in voters)
    agreed = next((digest for digest, count in votes.items() if 2 * count > len(voters)), None)
    is_wrong = [
        bool(device["wrong_entries"]) or agreed not in (None, device["first_digest"])
        for device in devices
    ]
    return is_wrong, agreed is None and len(votes) > 1


def _rate_over(span: float, step_seconds: Sequence[float], device: Mapping[str, Any]) -> float:
    """Of the fewest steps, from the first on, that fill the span."""
    ends = list(accumulate(step_seconds))
    steps = next((count for count, end in enumerate(ends, 1) if end >= span), len(ends))
    return float(device["samples"] * steps / len(ends) / ends[steps - 1])
