"""Decides which measurements are repeats of the same thing."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple, TypeVar

from gresbench.core.case import short_hash
from gresbench.results.measurement import Measurement

T = TypeVar("T")
K = TypeVar("K", bound=Hashable)
Versions = dict[str, str]


class Setting(NamedTuple):
    """Where a case ran, and on what."""

    target: str
    environment_id: str | None
    data_fingerprint: str | None


def setting_of(measurement: Measurement) -> Setting:
    return Setting(measurement.target, measurement.environment_id, measurement.data_fingerprint)


def pools(measurements: Iterable[Measurement]) -> list[list[Measurement]]:
    """The ok measurements, in groups that may be pooled. The report and the gates both use it."""
    measured = (measurement for measurement in measurements if measurement.ok)
    return groups(measured, lambda measurement: (setting_of(measurement), measurement.case.id))


def grouped(items: Iterable[T], key: Callable[[T], K]) -> dict[K, list[T]]:
    """In the order in which the keys first come."""
    found: dict[K, list[T]] = {}
    for item in items:
        found.setdefault(key(item), []).append(item)
    return found


def groups(items: Iterable[T], key: Callable[[T], Hashable]) -> list[list[T]]:
    return list(grouped(items, key).values())


def same_environment(one: Measurement, other: Measurement) -> bool:
    """Also of two cases, or two runs. Each case loads only the libraries that it needs."""
    return _place(one) == _place(other) and _agree(_versions(one), _versions(other))


def with_environments_apart(measurements: Sequence[Measurement]) -> list[Measurement]:
    """Gives a new `environment_id` where a record's id hides a difference.

    That id is made before the case runs. It cannot know which libraries a site's modules will
    supply, and it leaves out the suite's method. So each measurement joins the earliest
    environment that it agrees with. The first environment keeps the stored id.
    """
    found: dict[Hashable, dict[str | None, Versions]] = {}  # for each place, by environment id
    apart = list(measurements)
    in_time = sorted((m.record.attempt, at) for at, m in enumerate(apart) if m.ok and m.record)
    for _, at in in_time:
        stored_id, versions = apart[at].environment_id, _versions(apart[at])
        known = found.setdefault(_place(apart[at]), {stored_id: {}})
        agreeing = [key for key in known if _agree(known[key], versions)]
        chosen = agreeing[0] if agreeing else short_hash([stored_id, versions])
        merged = known.setdefault(chosen, {})
        merged |= {name: max(v, merged.get(name, ""), key=len) for name, v in versions.items()}
        if chosen != stored_id:
            apart[at] = replace(apart[at], environment_id=chosen)
    return apart


def _place(measurement: Measurement) -> tuple[str, str | None]:
    return measurement.target, (measurement.record or measurement).environment_id


def _versions(measurement: Measurement) -> Versions:
    """What is known only once the case has run."""
    record, case = measurement.record, measurement.case
    loaded = record.software.get("libraries", {}) if record and record.software else {}
    return loaded | {
        f"method of {case.suite}": str(measurement.method),
        # As when NVIDIA_TF32_OVERRIDE is set on some nodes only.
        f"precision of {case.series}": str(measurement.computed_precision),
    }


def _agree(one: Versions, other: Versions) -> bool:
    """A library that a case opened but never used may show only as 9, which agrees with 9.10.2."""
    pairs = ((f"{one[name]}.", f"{other[name]}.") for name in other if name in one)
    return all(a.startswith(b) or b.startswith(a) for a, b in pairs)
