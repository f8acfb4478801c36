"""Plans the rnn suite."""

import math
from collections.abc import Iterator

from gresbench.case import SYNTHETIC, Case
from gresbench.data import text
from gresbench.errors import InputError
from gresbench.planner.suites.suite import Settings, Skipped, Suite, case_from
from gresbench.workloads.rnn import catalog

_MINUTES_PER_SHAPE = 2
_MINUTES_PER_EPOCH = 5  # of the synthetic text, at the default size, on one CPU


def _spell_out(settings: Settings) -> Iterator[Settings]:
    if settings["model"] in catalog.LANGUAGE_MODELS:
        yield _language_model(settings)
        return
    for grid in [settings["shape"]] if settings["shape"] else catalog.GRIDS:
        stacks = [(settings["layers"] or 1, bool(settings["bidirectional"]))]
        if grid == "deepspeech2" and settings["layers"] is settings["bidirectional"] is None:
            stacks.append(catalog.DEEPSPEECH2_STACK)
        modes = ["inference"] if grid == "latency" else ["inference", "training"]
        for mode in modes if settings["mode"] is None else [settings["mode"]]:
            if mode not in modes and settings["shape"] is None:
                continue
            for layers, bidirectional in stacks:
                own = {"mode": mode, "layers": layers, "bidirectional": bidirectional}
                for shape in catalog.GRIDS.get(grid, [grid]):
                    yield settings | own | {"shape": str(shape)}


def _language_model(settings: Settings) -> Settings:
    if settings["shape"] in catalog.GRIDS:
        raise InputError(f"shape: {settings['model']} takes one shape, not a grid")
    usual = catalog.LANGUAGE_MODEL_DEFAULTS
    return settings | {key: value for key, value in usual.items() if settings[key] is None}


def _without_effect(settings: Settings) -> dict[str, str]:
    if settings["model"] in catalog.LANGUAGE_MODELS:
        keys = ("bidirectional", "steps", "warmup_steps")
        return dict.fromkeys(keys, f"one of the models {', '.join(catalog.GATES)}")
    keys = ("data", "epochs", "learning_rate")
    needs = dict.fromkeys(keys, f"one of the models {', '.join(catalog.LANGUAGE_MODELS)}")
    if settings["mode"] != "training" or settings["layers"] == 1:
        needs["dropout"] = "mode: training, and two or more layers to act between"
    return needs


def _case(settings: Settings, devices: int) -> Case:
    is_language_model = settings["model"] in catalog.LANGUAGE_MODELS
    if devices > 1:
        raise Skipped(f"{devices} devices, since this suite measures one")
    if is_language_model and settings["mode"] != "training":
        raise Skipped(f"inference of {settings['model']}, which only trains")
    shape = catalog.Shape.parse(settings["shape"])
    if is_language_model and settings["data"] == SYNTHETIC:
        text.require_enough(text.SYNTHETIC_WORDS, shape.batch, shape.steps, "the synthetic text")
    batch = {"batch_size": shape.batch}
    unit = "words/s" if is_language_model else "sequences/s"
    return case_from(settings | batch, devices, version=catalog.VERSION, unit=unit)


def _minutes(case: Case) -> int | None:
    if case.options.epochs is None:
        return _MINUTES_PER_SHAPE
    return None if case.dataset else math.ceil(_MINUTES_PER_EPOCH * case.options.epochs)


SUITE = Suite(_case, _spell_out, _without_effect, minutes=_minutes, data_kind="text")
