"""Empties the page cache of a file, and asks the kernel what it still holds and what it fetched."""

import ctypes
import mmap
import os
from contextlib import suppress
from pathlib import Path

import numpy as np

_LIBC = ctypes.CDLL(None)


def evict(descriptor: int) -> None:
    """Only pages that have been synced can go."""
    with suppress(OSError):
        os.posix_fadvise(descriptor, 0, 0, os.POSIX_FADV_DONTNEED)


def cached_share(descriptor: int) -> float | None:
    """Of the file's pages. None if its file system does not tell."""
    try:
        mapping = mmap.mmap(descriptor, 0, prot=mmap.PROT_READ)
    except (OSError, ValueError):
        return None
    with mapping:
        start = ctypes.c_void_p(np.frombuffer(mapping, np.uint8).ctypes.data)
        pages = np.zeros(-(-len(mapping) // mmap.PAGESIZE), np.uint8)
        if _LIBC.mincore(start, ctypes.c_size_t(len(mapping)), ctypes.c_void_p(pages.ctypes.data)):
            return None
    return float(np.count_nonzero(pages & 1) / len(pages))


def bytes_fetched() -> int | None:
    """That this process has had from storage, and not from the cache. None if nothing counts."""
    try:
        counts = Path("/proc/self/io").read_text().split()
        return int(counts[counts.index("read_bytes:") + 1])
    except (OSError, ValueError):
        return None
