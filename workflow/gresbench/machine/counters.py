"""A GPU's error counters, as its telemetry holds them. docs/hardware.md explains each."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

NAMES = (
    *("ecc_corrected", "ecc_uncorrected", "rows_corrected", "rows_uncorrected"),
    *("remap_pending", "remap_failed", "pcie_replays"),
    *("nvlinks_up", "nvlinks_down", "nvlink_replays", "nvlink_recoveries", "nvlink_crc_errors"),
)

Reading = dict[str, int | None]


@dataclass(frozen=True)
class Counters:
    """From before and after a load."""

    before: Mapping[str, int | None]
    after: Mapping[str, int | None]

    @classmethod
    def of(cls, telemetry: Mapping[str, Any]) -> "Counters":
        stored = telemetry.get("counters") or {}
        return cls(stored.get("before") or {}, stored.get("after") or {})

    def latest(self, name: str) -> int | None:
        return self.before.get(name) if self.after.get(name) is None else self.after[name]

    def rise(self, name: str) -> int | None:
        """None if a reading is missing, or if the counter was reset between them."""
        before, after = self.before.get(name), self.after.get(name)
        return None if before is None or after is None or after < before else after - before
