"""Which models each target ran, the largest of them, and what stopped the next size."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import pandas as pd

from gresbench.analysis.summary import Summary
from gresbench.analysis.wording import status_in_words
from gresbench.core.case import Case
from gresbench.core.plurals import counted
from gresbench.results.measurement import Measurement
from gresbench.results.pooling import grouped, groups
from gresbench.suites.llm import rows
from gresbench.suites.llm.catalog import MODELS
from gresbench.suites.llm.labels import catalog_title, model_title, parameters_of
from gresbench.suites.llm.options import LlmOptions
from gresbench.views.rows import Row, frame

NO_ROOM = {"oom": "out of memory", "too_large": "too large by the estimate"}
_MODEL = ["target", "mode", "model", "title", "parameters"]
_MODELS = [*_MODEL, "status", "devices", "run", "suite", "case"]
_LARGEST = [
    *(*_MODEL, "precision", "devices", "nodes", "batch_size", *rows.RATE, *rows.OF_A_MILLION),
    *("oom_repeats", "next_size", "device_kind", "device_name", *rows.KEYS),
]


@dataclass(frozen=True)
class Trial:
    """All that one target did with one model, in one mode."""

    measurements: list[Measurement]
    summaries: list[Summary]

    @property
    def case(self) -> Case:
        """Stands for all its cases in what they share."""
        return self.measurements[0].case

    @property
    def parameters(self) -> int:
        return parameters_of(self.case) or 0

    @property
    def best(self) -> Summary:
        """The fastest of those on the fewest devices."""
        return min(self.summaries, key=lambda s: (s.case.devices, -s.throughput.value))

    @property
    def decisive(self) -> Measurement:
        """The measurement that says most about whether the model fits."""
        if self.summaries:
            return self.best.first

        def weight(measurement: Measurement) -> tuple[int, ...]:
            status, case = measurement.status, measurement.case
            # A case that failed for another cause might have fitted, so memory is not to blame.
            is_open = status not in NO_ROOM
            room = _devices_of_a_copy(case), -case.batch_size
            return status != "unsupported", is_open, *room, status == "oom", -case.devices

        return max(self.measurements, key=weight)


def _devices_of_a_copy(case: Case) -> int:
    """Those that hold the weights once. Further devices give the model no more room."""
    options = LlmOptions.of(case)
    if not case.training or options.sharding == "none":
        return options.tensor_parallel
    return case.devices_per_node if options.sharding == "node" else case.devices


def _room(case: Case) -> str:
    devices = _devices_of_a_copy(case)
    return (
        f"on {counted(devices, 'device')}"
        + " for each copy" * (devices < case.devices)
        + f" at batch {case.batch_size}" * (case.batch_size > 1)
    )


def _trials(measurements: Sequence[Measurement], summaries: Sequence[Summary]) -> list[Trial]:
    """Smallest model first."""

    def key(measurement: Measurement) -> tuple[str, str, str, str | None]:
        case = measurement.case
        return measurement.target, case.mode, case.model, LlmOptions.of(case).shape

    pooled = grouped((s for s in summaries if not s.first.imported), lambda s: key(s.first))
    known = (m for m in measurements if not m.imported and parameters_of(m.case))
    trials = (Trial(alike, pooled.get(k, [])) for k, alike in grouped(known, key).items())
    return sorted(trials, key=lambda trial: trial.parameters)


def _next_size(reached: int, larger: list[Trial]) -> Iterator[str]:
    """`reached` is the parameters of the largest model that ran, or 0."""
    following = next((name for name, s in MODELS.items() if s.parameters > reached), None)
    if (
        reached
        and following
        and not (larger and larger[0].parameters <= MODELS[following].parameters)
    ):
        yield f"{catalog_title(following)}: not tried"
    elif not larger:
        yield "No larger model was tried"
    for trial in larger:
        status, room = trial.decisive.status, _room(trial.decisive.case)
        if status in NO_ROOM:
            yield f"{model_title(trial.case)}: {NO_ROOM[status]} {room}"
            return
        cause = status_in_words(status)
        yield f"{model_title(trial.case)}: no figure {room} (it {cause}), so it may fit"


def _of_trial(trial: Trial) -> Row:
    measurement, case = trial.decisive, trial.decisive.case
    return {
        **{key: getattr(measurement, key) for key in ("run", "target", "status")},
        **{key: getattr(case, key) for key in ("suite", "mode", "model", "devices")},
        "case": case.name,
        "title": model_title(case),
        "parameters": trial.parameters,
    }


def _of_largest(trials: list[Trial]) -> Row:
    """Of one target and mode."""
    ran = [trial for trial in trials if trial.summaries]
    reached = ran[-1].parameters if ran else 0
    stop = "; ".join(_next_size(reached, [t for t in trials if t.parameters > reached]))
    if not ran:
        first = _of_trial(trials[0])
        return {key: first[key] for key in ("run", "suite", "target", "mode")} | {"next_size": stop}
    best = ran[-1].best
    lost = sum(m.status == "oom" and m.case.id == best.case.id for m in ran[-1].measurements)
    return rows.of_summary(best) | _of_trial(ran[-1]) | {"next_size": stop, "oom_repeats": lost}


def tables(
    measurements: Sequence[Measurement], summaries: Sequence[Summary]
) -> dict[str, pd.DataFrame]:
    places = {name: n for n, name in enumerate(dict.fromkeys(m.target for m in measurements))}
    trials = sorted(
        _trials(measurements, summaries),
        key=lambda trial: (not trial.case.training, places[trial.measurements[0].target]),
    )
    each = groups(trials, lambda trial: (trial.case.mode, trial.measurements[0].target))
    whole = ["parameters", "devices", "nodes", "batch_size", "repeats", "oom_repeats"]
    return {
        "llm_models": frame(map(_of_trial, trials), _MODELS),
        "llm_largest": frame(map(_of_largest, each), _LARGEST, whole),
    }
