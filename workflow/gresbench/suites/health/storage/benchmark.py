"""The storage test, which needs no framework. A step reads or writes all its files once,
or as much of them as its time allows.
"""

import errno
import os
import shutil
import socket
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from statistics import fmean
from typing import Any

from gresbench.core.case import Case
from gresbench.core.errors import CaseError
from gresbench.core.interfaces import Benchmark, Session
from gresbench.core.jobs import RESULTS
from gresbench.core.metric import Metric
from gresbench.core.timing import Step, Timing
from gresbench.data.local import expand
from gresbench.suites.health.options import HealthOptions
from gresbench.suites.health.storage import file_systems, page_cache, scratch, work
from gresbench.suites.health.storage.files import Files

_FIX = "set `folder` to a writable folder on the storage to test"
_SPACE_FACTOR = 2  # others need room too, and some file systems free deleted files late
_MOST_CACHED, _LEAST_FETCHED = 0.01, 0.95  # shares of the data
_FULL = (errno.ENOSPC, errno.EDQUOT)
_BROKEN = (errno.EIO, errno.ESTALE, errno.ETIMEDOUT, errno.EREMOTEIO, errno.ESHUTDOWN)


def build(case: Case, _session: Session) -> Benchmark:
    return Checkpoint(case) if HealthOptions.of(case).test == work.CHECKPOINT else Reading(case)


class _Storage(Benchmark):
    """Each step is a window, so that what is done between steps is not timed."""

    waits_for_result = True

    def __init__(self, case: Case) -> None:
        super().__init__(case)
        self.warmup_steps = 0
        self._test = HealthOptions.of(case).test
        self._path = expand(case.folder, "folder", _FIX) if case.folder else RESULTS.absolute()
        count, file_bytes = work.files(case)
        self._bytes = count * file_bytes
        self._bytes_per_sample = file_bytes if self._test == work.SMALL_FILES else 1e9
        self.samples_per_step = self._bytes / self._bytes_per_sample
        self._timed_bytes: list[int] = []  # of each step
        self._wrong = 0
        self._held = ExitStack()
        with self._cleaning_up_on_error():
            folder = self._held.enter_context(scratch.folder_in(self._path))
            self._file_system = file_systems.of(folder)
            self._require_a_disk()
            self._require_space()
            files = Files(
                folder, count, file_bytes, work.streams(case), work.pass_limit_seconds(case)
            )
            self._files = self._held.enter_context(closing(files))

    def observed(self) -> dict[str, Any]:
        return {
            "precision": self.case.precision,
            "devices": self.case.devices,
            "file_system": self._file_system.kind,
            "direct_io": self._files.direct,
            "streams": work.streams(self.case),
            "data_bytes": self._bytes,
        }

    def windows(self) -> Iterator[int]:
        with self._cleaning_up_on_error(), self._held:
            end = time.monotonic() + work.seconds(self.case)
            while True:
                self._before_step()
                yield 1
                self._timed_bytes.append(self._files.bytes_moved)
                if time.monotonic() >= end:
                    break
            self.samples_per_step = fmean(self._timed_bytes) / self._bytes_per_sample
            self._after_steps()

    def details(self, timing: Timing) -> dict[str, Any]:
        cut_short = min(self._timed_bytes) < self._bytes
        return {"pass_bytes": round(fmean(self._timed_bytes)), "cut_short": cut_short}

    def metrics(self, timing: Timing) -> Sequence[Metric]:
        return [self.throughput(timing), Metric("wrong_results", self._wrong, "requests", "lower")]

    def _before_step(self) -> None:
        raise NotImplementedError

    def _after_steps(self) -> None:
        raise NotImplementedError

    def _require_a_disk(self) -> None:
        if self._file_system.is_in_memory:
            raise self._no_figure("is in memory, and not on a disk")

    def _require_space(self) -> None:
        needed, free = _SPACE_FACTOR * self._bytes, shutil.disk_usage(self._path).free
        if free < needed:
            raise CaseError(
                "failed",
                f"{self._place} {work.NO_ROOM}: {free / 2**30:,.2f} GiB is free, and it wants "
                f"{needed / 2**30:,.2f}, twice what it writes; free some, or lower `data_size`",
            )

    def _empty_the_cache(self) -> None:
        """Also after direct requests, which a file system may quietly pass through the cache."""
        if self._files.cached_share() != 0:
            self._files.evict()
            if (share := self._files.cached_share() or 0) > _MOST_CACHED:
                raise self._no_figure(f"keeps {share:.0%} of the data in the node's memory")

    def _no_figure(self, reason: str) -> CaseError:
        return CaseError(
            "unsupported",
            f"{self._place} ({self._file_system.kind}) {reason}, so a figure could be the "
            "speed of memory; choose another `folder`",
        )

    @property
    def _place(self) -> str:
        return f"{self._path} on {socket.gethostname()}"

    @contextmanager
    def _cleaning_up_on_error(self) -> Iterator[None]:
        try:
            yield
        except BaseException as error:
            self._held.close()
            if not isinstance(error, OSError):
                raise
            raise CaseError("failed", self._explained(error)) from None

    def _explained(self, error: OSError) -> str:
        cause = os.strerror(error.errno) if error.errno else str(error)
        if error.errno in _FULL:
            return f"{self._place} {work.NO_ROOM}: {cause}; free some, or lower `data_size`"
        if error.errno in _BROKEN:
            return f"{self._place} {work.IO_ERROR}: {cause}; check the kernel's log and the storage"
        return f"the storage test cannot use {self._place}: {cause}; check it, or {_FIX}"


class Reading(_Storage):
    """Large files from start to end, or small files, each of which is opened, read and closed."""

    def __init__(self, case: Case) -> None:
        super().__init__(case)
        self._is_timed = False
        self._fetched_shares: list[float] = []
        with self._cleaning_up_on_error():
            if self._file_system.has_hidden_cache:
                raise self._no_figure("has a cache that the test cannot empty")
            self._files.write()
            if self._test == work.READ:
                self._files.drop_names()
            self._empty_the_cache()

    def step(self) -> Step:
        """The first is not timed, and so can check every byte."""
        with self._cleaning_up_on_error():
            before = page_cache.bytes_fetched()
            self._wrong += self._files.read(every_byte=not self._is_timed)
            after = page_cache.bytes_fetched()
        if self._is_timed and before is not None and after is not None:
            self._fetched_shares.append((after - before) / self._files.bytes_moved)
        return Step()

    def details(self, timing: Timing) -> dict[str, Any]:
        return super().details(timing) | {"fetched_share": self._fetched_share()}

    def _before_step(self) -> None:
        self._is_timed = True
        self._empty_the_cache()

    def _after_steps(self) -> None:
        """The kernel counts all that a local disk gives, but only some network file systems."""
        share, is_direct = self._fetched_share(), self._files.direct
        if self._wrong or (share or 0) >= _LEAST_FETCHED:  # wrong data must reach the record
            return
        if not is_direct:
            raise self._no_figure("refuses O_DIRECT, and was not seen to fetch the data")
        if share is not None and self._file_system.kind in file_systems.LOCAL:
            raise self._no_figure(f"fetched only {share:.0%} of the data from its disk")

    def _fetched_share(self) -> float | None:
        shares = self._fetched_shares
        return sum(shares) / len(shares) if shares else None


class Checkpoint(_Storage):
    """New files, written and synced. The slowest stream ends the step."""

    def step(self) -> Step:
        with self._cleaning_up_on_error():
            self._files.write()
        return Step()

    def _before_step(self) -> None:
        self._empty_the_cache()  # only a file system in memory cannot
        self._files.delete()

    def _after_steps(self) -> None:
        self._empty_the_cache()
        self._wrong += self._files.read(every_byte=True)
