"""Builds a case on an open session, times it, checks it and gives its figures."""

import json
import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple, cast

from gresbench import suites
from gresbench.core.case import Case
from gresbench.core.errors import CaseError
from gresbench.core.interfaces import Benchmark, Mean, Session
from gresbench.core.metric import THROUGHPUT, Metric
from gresbench.core.record import Result
from gresbench.measure import timer


class Figures(NamedTuple):
    result: Result
    metrics: list[Metric]
    windows: list[tuple[float, float]]  # as in `Timing`


class Harness:
    def __init__(self, case: Case, session: Session, data: Any = None) -> None:
        """`data` is None for synthetic input."""
        self._case, self._session = case, session
        build = suites.part(case.suite, case.framework).build
        start = session.mark()
        with session.outcomes():
            self.benchmark: Benchmark = build(case, session, data)
            self._build_seconds = session.seconds(start, session.mark())

    def run(self, mean: Mean | None = None) -> Figures:
        """Independent processes need a `mean`. Ranks have their session's."""
        benchmark, session = self.benchmark, self._session
        with session.outcomes():
            mean = mean or session.mean_over_ranks
            if suites.get(self._case.suite).times_itself:
                timing = benchmark.time_itself(lambda yes: mean(float(yes)) == 1 if mean else yes)
            else:
                timing = timer.measure(benchmark, session, mean=mean)
            if not (timing.steps and timing.elapsed_seconds > 0):
                raise CaseError("failed", "no step was timed")
            timing.build_seconds = self._build_seconds
            benchmark.check(timing)
            common: Result = {
                "build_seconds": timing.build_seconds,
                "compile_seconds": timing.compile_seconds,
                "warmup_seconds": timing.warmup_seconds,
                "steady": timing.steady,
                "step_seconds": timing.step_seconds,
                "elapsed_seconds": timing.elapsed_seconds,
                "samples": len(timing.steps) * benchmark.samples_per_step,
                "skipped_steps": timing.skipped,
                "first_loss": timing.steps[0].loss,
                "last_loss": timing.steps[-1].loss,
            }
            result = cast(Result, {**common, **benchmark.details(timing)})
            _require_storable(result)
            return Figures(result, final_metrics(benchmark.metrics(timing), result), timing.windows)


def final_metrics(metrics: Sequence[Metric], result: Result) -> list[Metric]:
    """As a record may hold them: finite, and with the throughput that follows from `result`."""
    final = []
    for metric in metrics:
        is_throughput = metric.name == THROUGHPUT
        value = result["samples"] / result["elapsed_seconds"] if is_throughput else metric.value
        if not math.isfinite(value):
            raise CaseError("failed", f"the metric {metric.name} was {value}")
        final.append(replace(metric, value=float(value)))
    return final


def _require_storable(result: Result) -> None:
    for key, value in result.items():
        try:
            json.dumps(value, allow_nan=False)
        except (TypeError, ValueError) as error:
            raise CaseError("failed", f"the result's {key} cannot be stored: {error}") from None
