"""Results that others have published. published.csv has them, and the source of each."""

import re
from dataclasses import dataclass

MATMUL, MEMORY = "matmul", "memory"
HOST_TO_DEVICE, DEVICE_TO_HOST, LINK = "host_to_device", "device_to_host", "device_to_device"
ALL_REDUCE = "all_reduce"
COLLECTIVES = (ALL_REDUCE, "all_gather", "reduce_scatter", "broadcast", "reduce", "alltoall")
# The rates of all other work add up over devices.
VALUES_OF_ALL_DEVICES = (LINK, *COLLECTIVES)
TERAFLOPS, GIGABYTES = "TFLOP/s", "GB/s"
_BANDWIDTHS = (MEMORY, HOST_TO_DEVICE, DEVICE_TO_HOST, LINK, *COLLECTIVES)
UNITS = {MATMUL: TERAFLOPS, **dict.fromkeys(_BANDWIDTHS, GIGABYTES)}
MEASURED, FLOOR = "measured", "floor"
BEST_SHAPE, FIXED_SHAPE = "best shape", "one fixed shape"


@dataclass(frozen=True, kw_only=True)
class Published:
    """A row of published.csv, or of a site's own file. docs/normal.md explains each column."""

    gpu: str
    work: str
    value: float
    unit: str
    source: str
    devices: int
    nodes: int = 1
    kind: str = MEASURED
    precision: str | None = None
    variant: str | None = None
    size_bytes: int | None = None
    framework: str | None = None
    batch_size: int | None = None
    data: str | None = None
    settings: str | None = None
    place: str = ""  # a site's file and line

    @property
    def comparable_value(self) -> float:
        return self.value if self.work in VALUES_OF_ALL_DEVICES else self.value / self.devices


def without_memory(card: str) -> str:
    """A100 SXM4, of A100 SXM4 80GB."""
    return re.sub(r" \d+GB$", "", card)


def letters(name: str) -> str:
    """What is left to compare of a name that people spell with any case, spaces and dashes."""
    return re.sub(r"[\W_]", "", name.lower())
