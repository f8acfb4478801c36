"""Process n takes (n + 1) / 64 s for a step. A model that misbehaves does so in the last one."""

import math
import os
import signal
import time

from gresbench import frameworks, suites
from gresbench.core.interfaces import Benchmark, Layout
from gresbench.core.metric import Metric
from gresbench.core.timing import Lengths, Step


class Fake(Benchmark):
    lengths = Lengths(timed_seconds=1)

    def __init__(self, case, session, data):
        super().__init__(case)
        self.session, request = session, session.request
        self.number = session.rank or request.only or 0
        processes = len(request.peers.addresses) if request.peers else 1
        self.devices = case.devices
        if suites.get(case.suite).layout is Layout.INDEPENDENT:
            processes, self.devices = case.devices, 1
        self.behaviour = case.model if self.number == processes - 1 else "plain"
        self.samples_per_step = case.batch_size * self.devices
        self.data = data
        session.launch(0.5)  # drawing the weights

    def observed(self):
        return {"precision": self.case.precision, "devices": self.devices} | (
            {"read_from": str(self.data.folder)} if self.data else {}
        )

    def step(self):
        if self.behaviour == "endless":
            time.sleep(600)
        if self.behaviour == "killed":
            os.kill(os.getpid(), signal.SIGKILL)
        if self.behaviour == "quits":
            os._exit(0)
        if self.behaviour == "broken":
            raise RuntimeError("broken")
        if self.behaviour == "too_large" or (self.behaviour == "to_8" and self.case.batch_size > 8):
            raise frameworks.get("fake").OutOfMemory
        self.session.launch((self.number + 1) / 64)
        return self.session.result(Step(float(self.number)))

    def details(self, timing):
        return {"weights_digest": "other" if self.behaviour == "drifts" else "same"}

    def metrics(self, timing):
        latency = math.nan if self.behaviour == "nan" else max(timing.step_seconds)
        return [
            Metric("latency", latency, "s", "lower"),
            self.throughput(timing),
            Metric("errors", 1, "count", "lower"),
        ]

    def save(self, folder):
        (path := folder / f"checkpoint-{self.number}").touch(exist_ok=False)
        return str(path)


def build(case, session, data):
    return Fake(case, session, data)
