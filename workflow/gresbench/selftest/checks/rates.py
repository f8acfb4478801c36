"""Matrix and memory rates are plausible against the card's rated peaks.

The bounds are wide. They catch a figure that cannot be right; `gresbench accept` finds slow cards.
"""

from gresbench.core.record import Record
from gresbench.machine import rated_peaks
from gresbench.machine.rated_peaks import Rating
from gresbench.selftest.evidence import Evidence, Failed, Skipped, ending_of, result_of

# As shares of the peak. A healthy MI300X reaches half of its matrix peak, and a 70 W card less.
_LEAST = {"gemm": 0.25, "memory": 0.4}
_MOST = 1.2  # a card may boost above the clock that it is rated at
_WHOLE_CARD = 0.75  # of the rated memory; a partition has at most half


def check(evidence: Evidence) -> str:
    attempts = evidence.attempts(*_LEAST)
    refused = [record for record in attempts if _is_refused_format(record)]
    ceilings = [record for record in attempts if not _is_refused_format(record)]
    for record in ceilings:
        result_of(record)
    first = ceilings[0]
    if first.target.device_kind != "gpu":
        raise Skipped("a CPU has no rated peaks here; its matrix and memory cases ran")
    assert first.environment
    name = first.environment["device_name"]
    if (rating := rated_peaks.find(name)) is None:
        rates = ", ".join(map(_rate, ceilings))
        raise Skipped(f"no rated peaks are known for {name}, which gave {rates}")
    for record in refused:
        if record.case.precision in rating.tflops:
            raise Failed(f"{rating.name} has {record.case.precision}, but {ending_of(record)}")
    is_part = rated_peaks.is_slice(name) or _has_part_of_the_memory(first, rating)
    found = "; ".join(_finding(record, rating, is_part=is_part) for record in ceilings)
    if is_part:
        raise Skipped(
            f"this is a part of a card, and only the whole {rating.name} is rated: {found}"
        )
    return f"GPU 0 against the peaks of {rating.name}: {found}"


def _is_refused_format(record: Record) -> bool:
    return record.status == "unsupported" and record.case.precision in ("tf32", "fp16", "bf16")


def _has_part_of_the_memory(record: Record, rating: Rating) -> bool:
    size = _fact(record, "memory_bytes")
    return bool(size and rating.memory_gb and size < _WHOLE_CARD * rating.memory_gb * 1e9)


def _finding(record: Record, rating: Rating, *, is_part: bool) -> str:
    peak = _peak(record, rating)
    if peak is None:
        return f"{_rate(record)} (not rated, so not judged)"
    share = (record.throughput or 0) / peak
    against = f"{_rate(record)} is {share:.0%} of the peak of {rating.name}"
    if share > _MOST:
        raise Failed(f"{against}, which cannot be; the timer or the precision is wrong")
    limit = _fact(record, "power_limit_watts")
    power_share = min(limit / rating.tdp_watts, 1) if limit and rating.tdp_watts else 1
    least = _LEAST[record.case.model] * power_share
    if share < least and not is_part:
        reasons = record.telemetry[0].get("throttle_reasons") if record.telemetry else None
        cause = f"NVML gave {', '.join(reasons)}" if reasons else "look for other work on it"
        raise Failed(f"{against}, and a healthy card gives over {least:.0%}; {cause}")
    return f"{_rate(record)} ({share:.0%})"


def _peak(record: Record, rating: Rating) -> float | None:
    """In the case's unit, GB/s or GFLOP/s."""
    if record.case.model == "memory":
        return rating.memory_gb_per_s
    tflops = rating.tflops.get(_computed(record))
    return tflops and 1000 * tflops


def _rate(record: Record) -> str:
    rate = record.throughput or 0
    if record.case.model == "memory":
        return f"memory {rate:,.0f} GB/s"
    asked, computed = record.case.precision, _computed(record)
    name = asked if computed == asked else f"{asked} (as {computed})"
    return f"{name} {rate / 1000:,.1f} TFLOP/s"


def _computed(record: Record) -> str:
    return str((record.observed or {})["precision"])


def _fact(record: Record, key: str) -> float | None:
    return record.gpus[0].get(key) if record.gpus else None
