"""A framework that computes nothing: its device has queues, and its clock is known.

No real time passes. The folder also works as frameworks/fake/, with a line in that registry.
It sees as many GPUs as the variable FAKE_GPUS says.
"""

import os
import statistics
import time
from contextlib import contextmanager
from multiprocessing.connection import Client, Listener

from gresbench.core.errors import CaseError
from gresbench.core.plurals import counted


class OutOfMemory(Exception):
    pass


class Session:
    """A benchmark calls `launch`, `pause` and `result`. The harness calls the rest."""

    def __init__(self, request=None, queue_depth=4):
        self.request, self.queue_depth = request, queue_depth
        self.rank = request.peers.rank if request and request.peers else 0
        self.mean_over_ranks = _connect(request.peers) if request and request.peers else None
        self.now = 0.0  # on the host
        self.read_times = []  # when the host asked for each result
        self.most_queued = 0
        self._ends = []  # of the unfinished work in the main queue
        self._side_end = 0.0

    def launch(self, seconds, *, side_queue=False):
        """Queue work. Marks are in the main queue, so only `wait` sees the side queue."""
        if side_queue:
            self._side_end = max(self._side_end, self.now) + seconds
            return
        self._ends = [end for end in self._ends if end > self.now] + [self.mark() + seconds]
        self.most_queued = max(self.most_queued, len(self._ends))

    def pause(self, seconds):
        """The host is busy, and the device goes on with what is queued."""
        self.now += seconds

    def result(self, value):
        """A function that reads `value` back, and so waits for the work queued up to here."""
        ready = self.mark()

        def read():
            self.read_times.append(self.now)
            self.now = max(self.now, ready)
            return value

        return read

    def environment(self):
        return {
            "device_kind": self.request.kind if self.request else "cpu",
            "device_name": "Fake device",
            "driver": None,
            "framework": "fake",
            "libraries": {"fake": "1"},
        }

    def mark(self):
        return max([self.now, *self._ends[-1:]])

    def seconds(self, start, end):
        self.now = max(self.now, end)
        return end - start

    def wait(self):
        self.now = max(self.mark(), self._side_end)

    @contextmanager
    def outcomes(self):
        try:
            yield
        except OutOfMemory as error:
            raise CaseError("oom", "out of memory") from error


def cache_variables(folder):
    return {"FAKE_CACHE": str(folder)}


def open_session(case, request):
    wanted, seen = request.granted or request.count, int(os.environ.get("FAKE_GPUS", "0"))
    if request.kind == "gpu" and (seen < wanted or (request.exactly and seen > wanted)):
        raise CaseError(
            "wrong_device", f"asked for {counted(wanted, 'GPU')} but the fake sees {seen}"
        )
    return Session(request, **request.settings)


def _connect(peers):
    """The mean over the ranks, which rank 0 computes. All fake nodes are this machine."""
    address = ("127.0.0.1", int(peers.addresses[0].rpartition(":")[2]))
    if peers.rank == 0:
        with Listener(address, backlog=len(peers.addresses)) as listener:
            others = [listener.accept() for _ in peers.addresses[1:]]

        def compute(value):
            mean = statistics.fmean([value, *(other.recv() for other in others)])
            for other in others:
                other.send(mean)
            return mean

        return compute

    while True:
        try:
            first = Client(address)
            break
        except ConnectionRefusedError:
            time.sleep(0.01)

    def ask(value):
        first.send(value)
        return first.recv()

    return ask
