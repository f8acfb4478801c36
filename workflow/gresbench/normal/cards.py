"""Which card a result is from, and whether a published one is from the same."""

from dataclasses import dataclass

from gresbench.machine import rated_peaks
from gresbench.machine.published import Published, letters, without_memory
from gresbench.machine.rated_peaks import Rating
from gresbench.results.measurement import Measurement

# A card shows somewhat less memory than it is sold with, and a partition at most half.
_OF_A_WHOLE_CARD = 0.7


@dataclass(frozen=True)
class Card:
    driver_name: str
    rating: Rating | None

    @property
    def name(self) -> str:
        return self.rating.name if self.rating else self.driver_name

    def is_that_of(self, row: Published) -> bool:
        if self.rating:
            return row.gpu in (self.name, without_memory(self.name))
        return letters(row.gpu) == letters(self.driver_name)


def of(measurement: Measurement) -> Card | None:
    """None unless it ran on whole GPUs of one model."""
    name, gpus = measurement.device_name, measurement.record.gpus if measurement.record else ()
    if measurement.device_kind != "gpu" or not name or " + " in name:
        return None
    # A driver may give a slice the name of its card.
    if rated_peaks.is_slice(name) or any(gpu.get("mig") for gpu in gpus):
        return None
    rating = rated_peaks.find(name)
    least = _OF_A_WHOLE_CARD * 1e9 * (rating.memory_gb or 0) if rating else 0
    if any(0 < (gpu.get("memory_bytes") or 0) < least for gpu in gpus):
        return None
    return Card(name, rating)
