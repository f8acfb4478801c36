"""What a link test's step is, how it is counted and how it is checked, in any framework."""

from collections.abc import Callable, Iterator
from typing import Any, Protocol

import numpy as np

from gresbench.core import trials
from gresbench.core.case import Case
from gresbench.core.collectives import all_reduce_bus_bytes
from gresbench.core.interfaces import Benchmark, Session
from gresbench.core.timing import Lengths, Step, Timing
from gresbench.results.measurement import WRONG_RESULTS
from gresbench.suites.health.links import catalog
from gresbench.suites.health.links.catalog import Link

_GIGA = 1e9
_COLUMNS, _ROW_BYTES = 1024, 4096  # a message is a float32 matrix
ROWS_COMPARED_AT_ONCE = 4096  # so that a check takes little memory
# In bytes, by kind of device. At 256 MiB an all-reduce does not yet reach NVLink's rate.
_COPY_SIZE = {"gpu": 2**28, "cpu": 2**20}
_SUM_SIZE = {"gpu": 2**30, "cpu": 2**20}
_HOST_COPIES_IN_A_TURN, _DEVICE_COPIES_IN_A_TURN = 4, 16
_WINDOWS = 3  # what has arrived is checked after each, while the clock is stopped
_EXACT_BELOW = 2**24  # whole numbers in float32


class Pattern:
    """A message is `rows + columns + offset`: whole numbers that sum exactly in any order."""

    def __init__(self, case: Case, device_kind: str) -> None:
        sizes = _COPY_SIZE if catalog.links_of(case) else _SUM_SIZE
        self.bytes = sizes[device_kind]
        self.shape = self.bytes // _ROW_BYTES, _COLUMNS
        random, top = np.random.default_rng(0), _EXACT_BELOW // (4 * case.devices)
        self.rows = random.integers(1, top, (self.shape[0], 1)).astype(np.float32)
        self.columns = random.integers(1, top, (1, _COLUMNS)).astype(np.float32)


class Messages(Protocol):
    """A message on each of this process's devices. Each method does this process's part."""

    pattern: Pattern
    places: list[int]  # of those devices among the case's
    exchange: str | None  # the library that carries them, if any

    def fill(self, link: Link | None, scale: int) -> None:
        """Set what `link` delivers, or else each device's message, to scale x (pattern + place)."""

    def count_wrong(self, link: Link | None, scale: int, offset: int) -> int:
        """How many values there differ from scale x pattern + offset."""

    def copies(self, link: Link, times: int) -> Callable[[], Any]:
        """A function that copies pattern + the place of the link's first device, so many times."""

    def sums(self, times: int) -> Callable[[], Any]:
        """A function that all-reduces the messages in place, so many times."""


class _LinkTest(Benchmark):
    waits_for_result = True

    def __init__(self, case: Case, session: Session, messages: Messages) -> None:
        super().__init__(case)
        self._session, self._messages = session, messages
        window = catalog.timed_seconds(case) / _WINDOWS
        self.lengths = Lengths(timed_seconds=window, fewest_timed_steps=1)
        self.reads_counters = case.nodes == 1
        self.warmup_steps = 1  # the step before it has set up every connection

    def observed(self) -> dict[str, Any]:
        exchange = {"exchange": self._messages.exchange} if self._messages.exchange else {}
        return {"precision": self.case.precision, "devices": self.case.devices} | exchange

    def details(self, timing: Timing) -> dict[str, Any]:
        return {"message_bytes": self._messages.pattern.bytes}


class Copies(_LinkTest):
    """The links take turns, since two that share a PCIe switch would slow each other."""

    def __init__(self, case: Case, session: Session, messages: Messages) -> None:
        super().__init__(case, session, messages)
        self._links = catalog.links_of(case)
        self._times = _HOST_COPIES_IN_A_TURN if None in self._links[0] else _DEVICE_COPIES_IN_A_TURN
        self._turns = {
            link: (messages.copies(link, 1), messages.copies(link, self._times))
            for link in self._links
            if set(link.devices) & set(messages.places)
        }
        own = [link for link in self._links if link.devices[-1] in messages.places]
        self._seconds, self._wrong = dict.fromkeys(own, 0.0), dict.fromkeys(own, 0)
        self._mean = session.mean_over_ranks or float
        self.samples_per_step = (
            len(self._links) * (self._times + 1) * messages.pattern.bytes / _GIGA
        )

    def step(self) -> Step:
        for link in self._links:
            if link in self._turns:
                first, rest = self._turns[link]
                first()  # untimed, so that the clock does not count waiting for the other end
                seconds = trials.seconds_of(rest, self._session)
                if link in self._seconds:
                    self._seconds[link] += seconds
            self._mean(0.0)  # the next turn begins when this one has ended
        return Step()

    def windows(self) -> Iterator[None]:
        self._seconds = dict.fromkeys(self._seconds, 0.0)
        for _ in range(_WINDOWS):
            for link in self._wrong:
                self._messages.fill(link, 0)
            yield None
            for link in self._wrong:
                self._wrong[link] += self._messages.count_wrong(link, 1, link.devices[0])

    def details(self, timing: Timing) -> dict[str, Any]:
        """For join.py. The links that another process looks after have None."""
        gigabytes = len(timing.steps) * self._times * self._messages.pattern.bytes / _GIGA
        rates = {link: gigabytes / seconds for link, seconds in self._seconds.items()}
        return super().details(timing) | {
            "link_bandwidth": list(map(rates.get, self._links)),
            "link_wrong_results": list(map(self._wrong.get, self._links)),
            WRONG_RESULTS: sum(self._wrong.values()),
        }


class Sums(_LinkTest):
    """It times sums of zeros, which cannot overflow, and in which any wrong value stays to be seen.

    Zeros would also be right if nothing moved, so each window is followed by a sum of the pattern.
    """

    def __init__(self, case: Case, session: Session, messages: Messages) -> None:
        super().__init__(case, session, messages)
        messages.fill(None, 0)
        times = trials.blocking_repeats(messages.sums, 1, session)
        self._one, self._several, self._wrong = messages.sums(1), messages.sums(times), 0
        bus_bytes = all_reduce_bus_bytes(messages.pattern.bytes, case.devices)
        self.samples_per_step = times * bus_bytes / _GIGA

    def step(self) -> Step:
        self._several()
        self._session.wait()
        return Step()

    def windows(self) -> Iterator[None]:
        messages, count = self._messages, self.case.devices
        for _ in range(_WINDOWS):
            yield None
            self._wrong += messages.count_wrong(None, 0, 0)
            messages.fill(None, 1)
            self._one()
            self._wrong += messages.count_wrong(None, count, sum(range(count)))
            messages.fill(None, 0)

    def details(self, timing: Timing) -> dict[str, Any]:
        return super().details(timing) | {WRONG_RESULTS: self._wrong}


def benchmark(case: Case, session: Session, messages: Messages) -> Benchmark:
    return (Copies if catalog.links_of(case) else Sums)(case, session, messages)
