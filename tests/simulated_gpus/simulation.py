"""The framework and the benchmarks of a simulated GPU. No real time passes, and no figure is real.

SIMULATED_GPUS names a JSON file, which gives each node's `name`, `driver` and `speed`.
"""

import json
import os
import random
from pathlib import Path

import fake
from gresbench.core.errors import CaseError
from gresbench.core.interfaces import Benchmark
from gresbench.core.metric import Metric
from gresbench.core.timing import Step
from gresbench.suites.health.burn import work as burn
from gresbench.suites.health.burn.operands import SHAPES
from gresbench.suites.health.links import work as links

RATE = 2500  # of one GPU with a speed of 1, in any case's unit
LINK_BYTES_PER_SECOND = 50e9
_NOISE = 0.002  # between jobs

cache_variables = fake.cache_variables


class Session(fake.Session):
    def __init__(self, case, request):
        super().__init__(request)
        host = os.environ["SLURMD_NODENAME"]
        self._gpu = json.loads(Path(os.environ["SIMULATED_GPUS"]).read_text())[host]
        self._framework = case.framework
        self.noise = random.Random(os.environ["SLURM_JOB_ID"]).gauss(1, _NOISE)
        self.speed = self._gpu["speed"] * self.noise

    def environment(self):
        return super().environment() | {
            "device_name": f"Simulated {self._gpu['name']}",
            "driver": self._gpu["driver"],
            "framework": self._framework,
        }


def open_session(case, request):
    """It has the GPUs that SLURM gave the job."""
    seen = len(os.environ["CUDA_VISIBLE_DEVICES"].split(","))
    if seen < request.granted or (request.exactly and seen > request.granted):
        raise CaseError("wrong_device", f"asked for {request.granted} GPUs, and got {seen}")
    return Session(case, request)


def build(case, session, _data):
    if case.model == "burn":
        return burn.Burn(case, session, SHAPES["cpu"], lambda pair: Multiplier(pair, session))
    if case.model == "links":
        benchmark = links.benchmark(case, session, Messages(case, session))
        benchmark.waits_for_result = False  # or the host's clock would time it
        return benchmark
    return (Storage if case.model == "storage" else Steps)(case, session)


class Steps(Benchmark):
    def __init__(self, case, session):
        super().__init__(case)
        self.session, self.samples_per_step = session, RATE * case.devices

    def observed(self):
        return {"precision": self.case.precision, "devices": self.case.devices}

    def step(self):
        self.session.launch(1 / self.session.speed)
        return Step()


class Storage(Steps):
    def step(self):
        self.session.launch(self.session.noise)
        return Step()

    def metrics(self, timing):
        return [self.throughput(timing), Metric("wrong_results", 0, "requests", "lower")]


class Multiplier:
    copies = bytes_of_a_copy = 1

    def __init__(self, operands, session):
        self._session, self._first = session, operands.left @ operands.right.T
        self._is_flipped, self._tally = False, burn.Tally(0, 0)

    def first(self):
        return self._first

    def multiply(self, _copy):
        self._session.launch(0.1 / self._session.speed)
        self._tally = burn.Tally(self._tally.checked + 1, self._tally.differing + self._is_flipped)

    def flip_a_bit(self):
        self._is_flipped = not self._is_flipped

    def tally(self):
        return self._tally


class Messages:
    exchange = None

    def __init__(self, case, session):
        self.pattern, self.places = links.Pattern(case, "gpu"), [session.rank]
        self._session = session

    def fill(self, _link, _scale):
        pass

    def count_wrong(self, _link, _scale, _offset):
        return 0

    def copies(self, _link, times):
        return self.sums(times)

    def sums(self, times):
        seconds = times * self.pattern.bytes / LINK_BYTES_PER_SECOND * self._session.noise
        return lambda: self._session.launch(seconds)
