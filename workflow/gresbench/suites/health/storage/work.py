"""How much the storage test reads and writes, known without touching a disk."""

import math

from gresbench.core.case import Case
from gresbench.suites.health.catalog import size_in_bytes
from gresbench.suites.health.options import HealthOptions

READ, CHECKPOINT, SMALL_FILES = "read", "checkpoint", "small_files"
UNITS = {READ: "GB/s", CHECKPOINT: "GB/s", SMALL_FILES: "files/s"}
SECONDS = 20
DATA_SIZE = "4G"
STREAMS = 16  # two readers for each GPU of a node with eight
REQUEST_BYTES = 4 * 2**20
SMALL_FILE_BYTES = 128 * 2**10  # near the mean of ImageNet's JPEG files
MOST_SMALL_FILES = 4096
# The gates know the cause of a failure by these words in its message.
NO_ROOM, IO_ERROR = "has no room for the storage test", "gave an I/O error"
_SLOW_BYTES_PER_SECOND, _SHORTEST_LIMIT_SECONDS = 100e6, 10


def seconds(case: Case) -> int:
    return HealthOptions.of(case).seconds or SECONDS


def pass_limit_seconds(case: Case) -> float:
    """It grows with the data, since a large `data_size` is meant to outgrow a server's cache."""
    return max(math.prod(files(case)) / _SLOW_BYTES_PER_SECOND, _SHORTEST_LIMIT_SECONDS)


def streams(case: Case) -> int:
    return min(HealthOptions.of(case).streams or STREAMS, _megabytes(case))


def files(case: Case) -> tuple[int, int]:
    """How many there are, and the bytes of each. Large files are of whole requests."""
    total = _megabytes(case) * 2**20
    if HealthOptions.of(case).test == SMALL_FILES:
        return min(total // SMALL_FILE_BYTES, MOST_SMALL_FILES), SMALL_FILE_BYTES
    share = total // streams(case)
    return streams(case), share - share % (REQUEST_BYTES if share >= REQUEST_BYTES else 2**20)


def _megabytes(case: Case) -> int:
    return size_in_bytes(HealthOptions.of(case).data_size or DATA_SIZE) // 2**20
