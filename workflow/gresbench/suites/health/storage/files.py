"""Files of random data, which several threads write, read and check at once."""

import errno
import math
import mmap
import os
import secrets
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager

import numpy as np
from numpy.typing import NDArray

from gresbench.suites.health.storage import page_cache
from gresbench.suites.health.storage.scratch import data_file
from gresbench.suites.health.storage.work import REQUEST_BYTES

Words = NDArray[np.uint64]
_WORD_BYTES = 8
_WORDS_IN_A_SECTOR = 4096 // _WORD_BYTES
_SPREADER = 0x9E3779B97F4A7C15  # odd, so different places get different keys
_FILES_SAMPLED = 64


class Files:
    """Each request holds the same random words, XORed with a key of its own.

    So nothing can be compressed or stored once for two places, and a block from the wrong place,
    or from an earlier `write`, is noticed.

    After `limit_seconds` of a `write` or a `read`, each stream ends with the request that it is in.
    """

    def __init__(
        self,
        folder: int,
        count: int,
        file_bytes: int,
        streams: int,
        limit_seconds: float = math.inf,
    ) -> None:
        self._folder, self._count, self._file_bytes = folder, count, file_bytes
        self._request_bytes = min(file_bytes, REQUEST_BYTES)
        self._random = np.frombuffer(os.urandom(self._request_bytes), np.uint64)
        self._salt = 0
        self._limit_seconds, self._deadline = limit_seconds, math.inf
        self._sizes: dict[int, int] = {}  # of the files that were written, by number
        self._moved: dict[int, int] = {}  # likewise, in the last `write` or `read`
        # A mapping starts on a page, as O_DIRECT needs.
        self._buffers = [
            np.frombuffer(mmap.mmap(-1, self._request_bytes, mmap.MAP_PRIVATE), np.uint64)
            for _ in range(min(streams, count))
        ]
        self._threads = ThreadPoolExecutor(len(self._buffers))
        self._nameless: dict[int, int] = {}  # descriptors, by the file's number
        self.direct = self._takes_direct_requests()

    @property
    def bytes_moved(self) -> int:
        """By the last `write` or `read`."""
        return sum(self._moved.values())

    def write(self) -> None:
        """Returns when the files and their names are on the storage."""
        self._salt = secrets.randbits(64)
        self._in_streams(self._write, range(self._count))
        self._sizes = dict(self._moved)
        try:
            os.fsync(self._folder)
        except OSError as error:
            if error.errno not in (errno.EINVAL, errno.ENOTSUP):  # not all can sync a folder
                raise

    def read(self, *, every_byte: bool) -> int:
        """Returns how many requests gave wrong data. Else checks one word in each 4 KiB."""
        stride = 1 if every_byte else _WORDS_IN_A_SECTOR
        return self._in_streams(
            lambda number, buffer: self._read(number, buffer, stride), sorted(self._sizes)
        )

    def drop_names(self) -> None:
        """The kernel then frees the files, however this process ends.

        Never before `write`: ZFS, for one, does not sync a file without a name.
        """
        for number in self._sizes:
            self._nameless[number] = self._open(number, os.O_RDONLY)
        self.delete()

    def delete(self) -> None:
        for number in self._sizes:
            os.unlink(data_file(number), dir_fd=self._folder)

    def evict(self) -> None:
        for number in self._sizes:
            with self._opened(number) as file:
                page_cache.evict(file)

    def cached_share(self) -> float | None:
        shares = []
        for number in sorted(self._sizes)[:: max(len(self._sizes) // _FILES_SAMPLED, 1)]:
            with self._opened(number) as file:
                if (share := page_cache.cached_share(file)) is None:
                    return None
                shares.append(share)
        return sum(shares) / len(shares)

    def close(self) -> None:
        self._threads.shutdown()
        while self._nameless:
            os.close(self._nameless.popitem()[1])

    def _in_streams(self, work: Callable[[int, Words], int], files: Iterable[int]) -> int:
        numbers = iter(files)  # whichever stream is free takes the next
        self._moved, self._deadline = {}, time.monotonic() + self._limit_seconds

        def stream(buffer: Words) -> int:
            wrong = 0
            for number in numbers:
                wrong += work(number, buffer)
                if time.monotonic() >= self._deadline:
                    break
            return wrong

        streams = [self._threads.submit(stream, buffer) for buffer in self._buffers]
        wait(streams)
        return sum(finished.result() for finished in streams)

    def _write(self, number: int, buffer: Words) -> int:
        with self._opened(number, os.O_WRONLY | os.O_CREAT | os.O_EXCL) as file:
            for offset in self._offsets(number, self._file_bytes):
                np.bitwise_xor(self._random, self._key(number, offset), out=buffer)
                if not _transfer(os.pwritev, file, buffer, offset):
                    raise OSError(errno.EIO, "a write stopped short")
            os.fsync(file)
        return 0

    def _read(self, number: int, buffer: Words, stride: int) -> int:
        wrong, seen, written = 0, buffer[::stride], self._random[::stride]
        with self._opened(number) as file:
            for offset in self._offsets(number, self._sizes[number]):
                is_whole = _transfer(os.preadv, file, buffer, offset)
                expected = written ^ self._key(number, offset)
                wrong += not (is_whole and seen.tobytes() == expected.tobytes())
        return wrong

    def _offsets(self, number: int, size: int) -> Iterator[int]:
        for offset in range(0, size, self._request_bytes):
            yield offset
            self._moved[number] = offset + self._request_bytes
            if time.monotonic() >= self._deadline:
                return

    def _key(self, number: int, offset: int) -> np.uint64:
        return np.uint64((self._salt + number * self._file_bytes + offset) * _SPREADER % 2**64)

    def _open(self, number: int, flags: int) -> int:
        flags |= os.O_NOFOLLOW | (os.O_DIRECT if self.direct else 0)
        return os.open(data_file(number), flags, 0o600, dir_fd=self._folder)

    @contextmanager
    def _opened(self, number: int, flags: int = os.O_RDONLY) -> Iterator[int]:
        if number in self._nameless:
            yield self._nameless[number]
            return
        file = self._open(number, flags)
        try:
            yield file
        finally:
            os.close(file)

    def _takes_direct_requests(self) -> bool:
        """Some file systems refuse O_DIRECT at the opening, and some at the first request."""
        self.direct, spare = True, self._count
        try:
            with self._opened(spare, os.O_RDWR | os.O_CREAT | os.O_EXCL) as file:
                _transfer(os.pwritev, file, self._buffers[0], 0)
                _transfer(os.preadv, file, self._buffers[0], 0)
        except OSError as error:
            if error.errno not in (errno.EINVAL, errno.ENOTSUP):
                raise
            return False
        return True


def _transfer(
    call: Callable[[int, list[memoryview], int], int], file: int, buffer: Words, offset: int
) -> bool:
    """Returns whether all of the buffer was moved."""
    left = buffer.data.cast("B")
    while left:
        if not (moved := call(file, [left], offset)):
            return False
        left, offset = left[moved:], offset + moved
    return True
