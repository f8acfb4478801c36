"""The link tests in PyTorch, where each device has its own process."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from gresbench.core.case import Case
from gresbench.core.interfaces import Benchmark
from gresbench.frameworks.pytorch import distributed
from gresbench.frameworks.pytorch.session import Session
from gresbench.suites.health.links import catalog, work
from gresbench.suites.health.links.catalog import DEVICE_TO_HOST, HOST_TO_DEVICE, Link


def build(case: Case, session: Session) -> Benchmark:
    return work.benchmark(case, session, _Messages(case, session))


class _Messages:
    def __init__(self, case: Case, session: Session) -> None:
        part, self._session = catalog.part_of(case), session
        self.pattern, self.places = work.Pattern(case, session.kind), [session.rank]
        with_host = part in (HOST_TO_DEVICE, DEVICE_TO_HOST)
        self.exchange = None if with_host else distributed.backend()
        self._received = self._empty(on_host=part == DEVICE_TO_HOST)
        if part in catalog.COPIES:
            self._sent = self._empty(on_host=part == HOST_TO_DEVICE)
            self._write(self._sent, 1, session.rank)

    def fill(self, _link: Link | None, scale: int) -> None:
        self._write(self._received, scale, scale * self._session.rank)

    def count_wrong(self, _link: Link | None, scale: int, offset: int) -> int:
        self._session.wait()
        parts = self._received.split(work.ROWS_COMPARED_AT_ONCE)
        rows, columns = self._terms(self._received, scale, offset)
        pairs = zip(parts, rows.split(work.ROWS_COMPARED_AT_ONCE), strict=True)
        return sum(int(torch.count_nonzero(part != of_part + columns)) for part, of_part in pairs)

    def copies(self, link: Link, times: int) -> Callable[[], None]:
        """With NCCL these calls return at once, and the device's queue waits for the transfer."""
        source, target = link
        if source is None or target is None:
            return _repeated(lambda: self._received.copy_(self._sent, non_blocking=True), times)
        if source == self._session.rank:
            return _repeated(lambda: torch.distributed.send(self._sent, target), times)
        return _repeated(lambda: torch.distributed.recv(self._received, source), times)

    def sums(self, times: int) -> Callable[[], None]:
        return _repeated(lambda: torch.distributed.all_reduce(self._received), times)

    def _empty(self, *, on_host: bool) -> Tensor:
        if on_host:
            return torch.empty(self.pattern.shape, pin_memory=self._session.kind == "gpu")
        return torch.empty(self.pattern.shape, device=self._session.device)

    def _terms(self, beside: Tensor, scale: int, offset: int) -> tuple[Tensor, Tensor]:
        rows = torch.from_numpy(scale * self.pattern.rows + offset).to(beside.device)
        return rows, torch.from_numpy(scale * self.pattern.columns).to(beside.device)

    def _write(self, message: Tensor, scale: int, offset: int) -> None:
        torch.add(*self._terms(message, scale, offset), out=message)


def _repeated(operation: Callable[[], Any], times: int) -> Callable[[], None]:
    def step() -> None:
        for _ in range(times):
            operation()

    return step
