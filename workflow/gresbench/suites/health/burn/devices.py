"""What a burn's record says of each device."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from gresbench.results.measurement import Measurement
from gresbench.suites.health.gpus import Gpu


@dataclass(frozen=True)
class Device(Gpu):
    """One device in one burn. Rates are in GFLOP/s."""

    rate: float
    first_rate: float
    last_rate: float
    span_seconds: float  # of the first and the last rate
    products: int
    differing_products: int
    wrong_entries: int
    wrong_results: int
    operand_bytes: int

    @property
    def fall(self) -> float:
        return 1 - self.last_rate / self.first_rate


# The result has a list for each, in the order of `Device`'s fields.
RATES = ("device_rates", "device_first_rates", "device_last_rates")
COUNTS = (
    *("device_products", "device_differing_products", "device_wrong_entries"),
    *("device_wrong_results", "device_operand_bytes"),
)


def result_of(burn: Measurement) -> Mapping[str, Any]:
    """Empty unless it ran to its end."""
    return (burn.record and burn.record.result) or {}


def devices_of(burns: Iterable[Measurement]) -> list[Device]:
    found = []
    for burn in burns:
        result = result_of(burn)
        for index in range(len(result.get("device_rates", ()))):
            assert burn.record
            rates, counts = ([result[key][index] for key in keys] for keys in (RATES, COUNTS))
            gpu, telemetry = (
                each[index] if each else {} for each in (burn.record.gpus, burn.record.telemetry)
            )
            figures: list[Any] = [gpu, telemetry, *rates, result["span_seconds"], *counts]
            found.append(Device(burn, index, *figures))
    return found
