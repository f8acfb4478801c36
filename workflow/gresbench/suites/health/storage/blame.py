"""Which storage measurements say nothing of their node."""

from collections.abc import Iterator, Sequence

from gresbench.analysis.acceptance import unit_of
from gresbench.results.measurement import Measurement
from gresbench.results.pooling import groups
from gresbench.suites.health.storage import readings, work


def blameless(measurements: Sequence[Measurement]) -> Iterator[Measurement]:
    """A full folder, one whose cache hides it, and shared storage that stalled or gave errors."""
    for of_folder in groups(_of_storage(measurements), readings.place):
        measured = [m for m in of_folder if m.ok]
        for failure in (m for m in of_folder if not m.ok):
            message = failure.message or ""
            is_full = work.NO_ROOM in message or failure.found_disk_full
            broke = failure.status == "timeout" or work.IO_ERROR in message
            if is_full or failure.status == "unsupported" or (broke and _shares(failure, measured)):
                yield failure


def untestable(measurements: Sequence[Measurement]) -> Iterator[Measurement]:
    """Where the cache of a folder can be bypassed on no node."""
    for of_case in groups(_of_storage(measurements), lambda m: m.case.id):
        if not any(m.ok for m in of_case):
            yield from (m for m in of_case if m.status == "unsupported")


def crowded(measurements: Sequence[Measurement]) -> list[Measurement]:
    measured = [m for m in _of_storage(measurements) if m.ok]
    crowds = readings.crowds(measured)
    return [m for m in measured if crowds[id(m)] > 1]


def _shares(failure: Measurement, measured: list[Measurement]) -> bool:
    """A failure's record seldom names the file system, so the node's others tell, or its peers'."""
    of_node = [m for m in measured if unit_of(m).host == unit_of(failure).host]
    return not measured or any(map(readings.is_shared, of_node or measured))


def _of_storage(measurements: Sequence[Measurement]) -> list[Measurement]:
    return [m for m in measurements if m.case.model == "storage"]
