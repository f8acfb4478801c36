"""A steady load, timed by the harness and by a wall clock of its own."""

import math
import time
import timeit
from collections.abc import Iterator
from typing import Any

import numpy as np

from gresbench.core.case import Case, Options
from gresbench.core.timing import Step, Timing
from gresbench.suites.selftest import catalog
from gresbench.suites.selftest.kernels import Kernels
from gresbench.suites.selftest.probe import Probe

_WIDTH = {"gpu": 4096, "cpu": 512}
_SHORT_STEP_SECONDS = 0.04
_TRIAL_PRODUCTS = 4


class Load(Probe):
    """Every second step does twice the work, so that a drifting clock rate affects both alike."""

    def __init__(self, case: Case, kernels: Kernels) -> None:
        super().__init__(case, kernels)
        self.lengths, width = catalog.LENGTHS[kernels.kind], _WIDTH[kernels.kind]
        random = np.random.default_rng(Options.of(case).seed)
        self._multiply = kernels.products(random.standard_normal((width, width), np.float32))
        self._gigaflops = 2 * width**3 / 1e9
        seconds = min(timeit.repeat(self._trial, repeat=4, number=1)) / _TRIAL_PRODUCTS
        self._fewest = math.ceil(_SHORT_STEP_SECONDS / seconds)
        self._products: list[int] = []  # of each step
        self._wall_seconds = 0.0

    def _trial(self) -> None:
        self._multiply(_TRIAL_PRODUCTS)
        self.kernels.synchronise()

    def step(self) -> Step:
        self._products.append(self._fewest * (1 + len(self._products) % 2))
        self._multiply(self._products[-1])
        return Step()

    def windows(self) -> Iterator[int | None]:
        self._products.clear()
        self.kernels.synchronise()
        start = time.perf_counter()
        yield None
        self.kernels.synchronise()
        self._wall_seconds = time.perf_counter() - start
        self.samples_per_step = self._gigaflops * sum(self._products) / len(self._products)

    def details(self, timing: Timing) -> dict[str, Any]:
        return {"wall_seconds": self._wall_seconds, "window": timing.windows[0]}
