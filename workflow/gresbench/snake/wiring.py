"""The functions that rules use to look up their inputs and resources by wildcard."""

import functools
from collections.abc import Callable
from pathlib import Path
from typing import Any

from gresbench import plan
from gresbench.plan import Plan
from gresbench.slurm import resources
from gresbench.snake.invocation import RESULTS, Invocation

_load_plan = functools.cache(plan.load)


class Wiring:
    def __init__(self, invocation: Invocation) -> None:
        self._invocation = invocation

    def _plan(self, wildcards: Any) -> Plan:
        """A SLURM job reads the stored plan that its wildcards name, and never the config."""
        return self._invocation.plan or _load_plan(RESULTS / wildcards.run, wildcards.plan)

    @staticmethod
    def _work(wildcards: Any) -> Path:
        return RESULTS.joinpath(wildcards.run, ".work", wildcards.plan)

    def originals(self, wildcards: Any) -> list[Path]:
        """What a conversion waits for."""
        dataset = self._plan(wildcards).datasets[wildcards.dataset]
        return [self._work(wildcards) / f"{dataset.name}.fetched"] if dataset.is_fetched else []

    def data(self, wildcards: Any) -> list[Path]:
        """What a measuring job waits for."""
        stored = self._plan(wildcards)
        job = stored.job(wildcards.target, wildcards.job)
        names = sorted({name for key in job.case_ids if (name := stored.cases[key].dataset)})
        return [
            self._work(wildcards)
            / f"{own.name}.{'staged' if own.kind == 'arrays' else 'converted'}"
            for own in map(stored.datasets.__getitem__, names)
            if not own.is_converted
        ]

    def measuring(self, resource: str) -> Callable[[Any], Any]:
        def look_up(wildcards: Any) -> Any:
            stored = self._plan(wildcards)
            job = stored.job(wildcards.target, wildcards.job)
            return getattr(resources.for_measuring(stored, job), resource)

        return look_up

    def converting(self, resource: str) -> Callable[[Any], Any]:
        return lambda wildcards: getattr(resources.for_converting(self._plan(wildcards)), resource)
