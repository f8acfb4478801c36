"""Decides which measurements are repeats of the same thing."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple, TypeVar

from gresbench.core.case import short_hash
from gresbench.results.measurement import Measurement

T = TypeVar("T")
K = TypeVar("K", bound=Hashable)
Versions = frozenset[tuple[str, str]]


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
    """For two different cases. Each loads only the libraries that it needs, so only those that
    both loaded must agree.
    """
    if not (one.record and other.record and _place(one) == _place(other)):
        return False
    return not _in_dispute([_versions(one), _versions(other)])


def with_environments_apart(measurements: Sequence[Measurement]) -> list[Measurement]:
    """Gives a new `environment_id` where a record's id hides a difference.

    That id is made before the case runs. It cannot know which libraries a site's modules will
    supply, and it leaves out the suite's method. An id changes only where these really differ, as
    otherwise a case that loads NCCL could never be compared with one that does not.
    """
    new_ids: dict[int, str] = {}
    for alike in groups((m for m in measurements if m.ok and m.record), _place):
        new_ids.update(_new_ids(alike))
    return [
        replace(m, environment_id=new_ids[id(m)]) if id(m) in new_ids else m for m in measurements
    ]


def _new_ids(alike: list[Measurement]) -> Iterator[tuple[int, str]]:
    each = list(map(_versions, alike))
    disputed = _in_dispute(each)
    telling = [versions & disputed for versions in each]
    fullest = [one for one in set(telling) if not any(one < other for other in set(telling))]
    for measurement, versions in zip(alike, telling, strict=True):
        # A case that loaded fewer libraries joins the one environment that it agrees with.
        fitting = [full for full in fullest if versions <= full]
        if chosen := fitting[0] if len(fitting) == 1 else versions:
            yield id(measurement), short_hash([measurement.environment_id, sorted(chosen)])


def _place(measurement: Measurement) -> tuple[str, str | None]:
    assert measurement.record
    return measurement.target, measurement.record.environment_id


def _versions(measurement: Measurement) -> Versions:
    record, case = measurement.record, measurement.case
    loaded = record.software.get("libraries", {}) if record and record.software else {}
    return frozenset(
        {
            *loaded.items(),
            (f"method of {case.suite}", str(measurement.method)),
            # As when NVIDIA_TF32_OVERRIDE is set on some nodes only.
            (f"precision of {case.series}", str(measurement.computed_precision)),
        }
    )


def _in_dispute(each: Iterable[Versions]) -> Versions:
    """The versions of all that has more than one.

    A library that a case opened but never used may show only as 9, which agrees with 9.10.2.
    """
    every = frozenset().union(*each)
    disputed: set[tuple[str, str]] = set()
    for pairs in groups(every, lambda pair: pair[0]):
        exact = [one for one in pairs if not any(v.startswith(f"{one[1]}.") for _, v in pairs)]
        disputed.update(exact if len(exact) > 1 else ())
    return frozenset(disputed)
