"""What a metric's unit says of it, and the throughput that follows from a headline."""

import re
from typing import Literal

from gresbench.core.program import Pattern

_NAMES = {
    1e-15: "fs femtosecond",
    1e-12: "ps picosecond",
    1e-9: "ns nsec nanosecond",
    1e-6: "us µs μs usec µsec μsec microsecond",
    1e-3: "ms msec millisec millisecond",
    1: "s sec second",
    60: "min minute",
    3600: "h hr hour",
    86_400: "d day",
    604_800: "week",
    2_629_800: "month",
    31_557_600: "yr year",
}
_SECONDS = {
    spelling: seconds
    for seconds, names in _NAMES.items()
    for name in names.split()
    for spelling in (name, f"{name}s" if len(name) > 1 and name[-1] != "s" else name)
}
_PER = re.compile(r" */ *| per ")
_WORD = re.compile(r"[^\W\d_]+")
_NAMED_RATE = re.compile(r"[kmgtpe]?(flops|iops|bps|lups|teps)|[kmgtp]ops|gups|[fqrt]ps")
# More of these in a second or an hour is no gain.
_COST = re.compile(r"[$€£]|\b(usd|eur|gbp|[km]?j|joules?|k?wh|err(or)?s?|fail\w*|faults?|misses)\b")


def _names_a_time(text: str) -> bool:
    return any(word in _SECONDS for word in _WORD.findall(text))


def is_time(unit: str) -> bool:
    """Such as ms, or s/step. Not hours/ns or ns/day, in which one of the times is simulated."""
    amount, *per = _PER.split(unit.lower())
    return amount in _SECONDS and not any(map(_names_a_time, per))


def _is_rate(unit: str) -> bool:
    amount, *per = _PER.split(unit.lower())
    if _NAMED_RATE.fullmatch(amount) or [amount, *per[:1]] == ["ns", "day"]:
        return True
    is_work = not (_names_a_time(amount) or _COST.search(amount))
    return is_work and any(each in _SECONDS for each in per)


def better(unit: str) -> Literal["higher", "lower"] | None:
    """None unless the unit is plainly a time or a rate: a wrong guess ranks the slowest first."""
    if is_time(unit):
        return "lower"
    return "higher" if _is_rate(unit) else None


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
