"""Brings real batches to the device, and notes how long the device waited for each."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor

import torch
from torch import Tensor

from gresbench.core.case import Case
from gresbench.core.interfaces import Mark
from gresbench.data.shards import Split
from gresbench.frameworks.pytorch.session import Session
from gresbench.frameworks.pytorch.workload import Batch

HostBatches = Iterator[tuple[Tensor, Tensor]]


def decoders(session: Session) -> int:
    """Processes. One CPU is left to drive a GPU. A CPU device decodes between its steps."""
    return max(len(session.cpus) - 1, 1) if session.kind == "gpu" else 0


def image_batches(
    split: Split, size: int, case: Case, session: Session, *, distortions: bool = False
) -> HostBatches:
    from gresbench.frameworks.pytorch import pipeline  # only real data needs Pillow

    return pipeline.image_batches(
        split, size, case, session.rank, workers=decoders(session), distortions=distortions
    )


class RealFeed:
    def __init__(
        self, batches: HostBatches, prepare: Callable[[Tensor], Tensor], session: Session
    ) -> None:
        self._prepare, self._session = prepare, session
        self._batches = _copied_ahead(batches, session.device) if session.kind == "gpu" else batches
        self._waits: list[tuple[Mark, Mark]] = []

    def __call__(self) -> Batch:
        # Both marks are in the device's queue. While that holds earlier steps, nothing lies between
        # the two, however long the host waits.
        asked = self._session.mark()
        inputs, labels = next(self._batches)
        self._waits.append((asked, self._session.mark()))
        return self._prepare(inputs), labels

    def seconds_waited(self, steps: int) -> float:
        """By the device, in the last `steps`."""
        return sum(self._session.seconds(*wait) for wait in self._waits[-steps:])


def _copied_ahead(batches: HostBatches, device: torch.device) -> HostBatches:
    """A thread pins the next batch, and a second stream copies it while earlier steps compute."""
    copying = torch.cuda.Stream(device)
    thread = ThreadPoolExecutor(1, initializer=torch.cuda.set_device, initargs=(device,))

    def pin_next() -> list[Tensor]:
        return [tensor.pin_memory() for tensor in next(batches)]

    coming = thread.submit(pin_next)
    while True:
        pinned, coming = coming.result(), thread.submit(pin_next)
        with torch.cuda.stream(copying):
            inputs, labels = (tensor.to(device, non_blocking=True) for tensor in pinned)
        computing = torch.cuda.current_stream(device)
        computing.wait_stream(copying)
        for tensor in (inputs, labels):  # or the next copy could reuse memory that a step will read
            tensor.record_stream(computing)
        yield inputs, labels
