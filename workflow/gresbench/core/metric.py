"""A metric: one named figure of one measurement."""

from dataclasses import dataclass
from typing import Literal

THROUGHPUT = "throughput"  # every measurement has it


@dataclass(frozen=True)
class Metric:
    name: str
    value: float
    unit: str
    better: Literal["higher", "lower"]

    @property
    def is_rate(self) -> bool:
        """Whether it is work over time, whose mean is the harmonic one."""
        return self.better == "higher" and "/s" in self.unit
