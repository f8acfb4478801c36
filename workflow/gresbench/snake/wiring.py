"""The functions that rules use to look up their inputs by wildcard."""

import functools
import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Any

from gresbench import bundle
from gresbench.core.case import NO_FRAMEWORK
from gresbench.core.jobs import RESULTS, Job
from gresbench.results import plan
from gresbench.results.plan import Plan
from gresbench.slurm import resources
from gresbench.snake.invocation import Invocation

_load_plan = functools.cache(plan.load)


def _with_signature(function: Callable[..., Any]) -> Callable[..., Any]:
    """Snakemake asks for a function's signature at every call, so it is worked out once."""

    def look_up(wildcards: Any) -> Any:
        return function(wildcards)

    look_up.__signature__ = inspect.signature(look_up)  # type: ignore[attr-defined]
    return look_up


class Wiring:
    def __init__(self, invocation: Invocation) -> None:
        self._invocation = invocation
        self.data, self.priority = _with_signature(self._data), _with_signature(self._priority)
        self.environment = _with_signature(self._environment)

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

    def _job(self, wildcards: Any) -> Job:
        return self._plan(wildcards).job(wildcards.target, wildcards.job)

    def _data(self, wildcards: Any) -> list[Path]:
        """What a measuring job waits for."""
        return [
            self._work(wildcards)
            / f"{data.name}.{'staged' if data.kind == 'arrays' else 'converted'}"
            for data in self._plan(wildcards).datasets_to_prepare(self._job(wildcards))
        ]

    def _priority(self, wildcards: Any) -> int:
        """Earlier repeats first. Otherwise Snakemake takes jobs in any order."""
        return int(self._plan(wildcards).config["repeats"]) + 1 - self._job(wildcards).repeat

    def _environment(self, wildcards: Any) -> str | None:
        """For --sdm conda. A target that names a Python or a container needs none."""
        stored = self._plan(wildcards)
        framework = stored.framework_of(self._job(wildcards))
        if framework == NO_FRAMEWORK:
            return None
        if chosen := stored.environment_of(wildcards.target, framework):
            return chosen.path if chosen.kind == "conda" else None
        target = stored.targets[wildcards.target]  # of a job that an earlier release queued
        if target.python or target.container:
            return None
        name = "conda-cuda.yaml" if target.device_kind == "gpu" else "conda.yaml"
        return str(bundle.ROOT / "envs" / name)

    @staticmethod
    def no_environment(_wildcards: Any) -> None:
        """Rules that time nothing use the Python that runs Snakemake, also under --sdm conda."""

    def measuring(self, resource: str) -> Callable[[Any], Any]:
        """For the rules of release 0.1.0, and what the jobs that it has queued read from them."""

        def look_up(wildcards: Any) -> Any:
            request = resources.for_measuring(self._plan(wildcards), self._job(wildcards))
            return _step_resource(resource, request)

        return _with_signature(look_up)

    def converting(self, resource: str) -> Callable[[Any], Any]:
        """The same, of a conversion."""
        return lambda wildcards: _step_resource(
            resource,
            resources.of_job(self._plan(wildcards), resources.conversion_id(wildcards.dataset)),
        )


def _step_resource(name: str, request: resources.Resources) -> Any:
    return {
        "nodes": request.nodes,
        "mpi": "srun" if request.nodes > 1 else None,
        "cpus_per_task": request.cpus,
        "mem_mb": request.megabytes or 0,
        "runtime": request.minutes,
    }.get(name)
