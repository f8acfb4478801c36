"""The suite's measurements, known without loading a framework."""

from dataclasses import dataclass

SUITE = "hardware"
VERSION = 1  # raise it when a change alters the work that a step does
ANY_PRECISION = "any"  # of all but gemm
IMAGE_SIZE, IMAGES_IN_A_BATCH = 224, 64


@dataclass(frozen=True)
class Ceiling:
    title: str
    unit: str
    sizes: tuple[str, ...] = ()  # the defaults, if it takes a `size`
    reads_data: bool = False


CEILINGS = {
    "gemm": Ceiling("matrix multiplication", "GFLOP/s"),
    "memory": Ceiling("device memory", "GB/s", ("512M",)),
    "host_copy": Ceiling("host-to-device copy", "GB/s", ("256M",)),
    "all_reduce": Ceiling("all-reduce bus", "GB/s", ("64K", "1M", "16M", "256M")),
    "read": Ceiling("reading input", "images/s per core", reads_data=True),
    "decode": Ceiling("reading and decoding input", "images/s per core", reads_data=True),
}
PREFIXES = {"K": 2**10, "M": 2**20, "G": 2**30}


def size_in_bytes(size: str | None) -> int:
    assert size is not None
    return int(size[:-1]) * PREFIXES[size[-1]]
