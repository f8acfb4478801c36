"""What a storage measurement says of where it ran, and beside whom."""

from collections.abc import Sequence
from datetime import datetime

import numpy as np

from gresbench.analysis.acceptance import unit_of
from gresbench.results.measurement import Measurement
from gresbench.suites.health.storage import file_systems
from gresbench.suites.health.storage.labels import place_of, title_of


def title(measurement: Measurement) -> str:
    return title_of(measurement.case)


def place(measurement: Measurement) -> str:
    return place_of(measurement.case)


def file_system(measurement: Measurement) -> str:
    observed = measurement.record and measurement.record.observed
    return str((observed or {}).get("file_system") or file_systems.UNKNOWN)


def is_shared(measurement: Measurement) -> bool:
    return file_system(measurement) not in file_systems.LOCAL


def crowds(measured: Sequence[Measurement]) -> dict[int, int]:
    """By `id`: the nodes that tested shared storage at some time during each. 1 on a local disk."""
    spans = [(m, span) for m in measured if is_shared(m) and (span := _span(m))]
    hosts = np.unique([unit_of(m).host for m, _ in spans], return_inverse=True)[1]
    starts, ends = np.array([span for _, span in spans]).reshape(-1, 2).T
    found = dict.fromkeys(map(id, measured), 1)
    for measurement, (start, end) in spans:
        found[id(measurement)] = max(len(np.unique(hosts[(starts < end) & (ends > start)])), 1)
    return found


def _span(measurement: Measurement) -> tuple[float, float] | None:
    record = measurement.record
    if not (record and record.ended):
        return None
    start, end = (datetime.fromisoformat(at).timestamp() for at in (record.started, record.ended))
    return start, end
