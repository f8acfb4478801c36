"""What a metric's unit says of it, and the throughput that follows from a headline."""

import re

from gresbench.core.program import Pattern

_SECONDS = {
    **dict.fromkeys(("ns", "nsec"), 1e-9),
    **dict.fromkeys(("us", "µs", "μs", "usec", "microseconds"), 1e-6),
    **dict.fromkeys(("ms", "msec", "milliseconds"), 1e-3),
    **dict.fromkeys(("s", "sec", "secs", "second", "seconds"), 1.0),
    **dict.fromkeys(("min", "minute", "minutes"), 60.0),
    **dict.fromkeys(("h", "hour", "hours"), 3600.0),
}
_PER = re.compile(r" */ *| per ")


def is_time(unit: str) -> bool:
    """Such as ms, or s/step. GROMACS' ns/day is simulated time, and so a rate."""
    amount, *per = _PER.split(unit.lower(), maxsplit=1)
    return amount in _SECONDS and not {*per} & {*_SECONDS, "day"}


def is_per_second(headline: Pattern) -> bool:
    """Whether the throughput counts things in a second, so that one of them has a cost."""
    _, *per = _PER.split(headline["unit"].lower())
    return headline["better"] == "higher" and len(per) == 1 and _SECONDS.get(per[0]) == 1


def throughput_unit(headline: Pattern) -> str:
    unit = headline["unit"]
    if headline["better"] == "higher":
        return unit
    if is_time(unit):
        _, *per = _PER.split(unit, maxsplit=1)
        return f"{per[0] if per else 1}/s"
    return f"1/({unit})" if _PER.search(unit) else f"1/{unit}"


def throughput(headline: Pattern, value: float) -> float:
    if headline["better"] == "higher":
        return value
    unit = headline["unit"].lower()
    return 1 / value / (_SECONDS[_PER.split(unit)[0]] if is_time(unit) else 1)
