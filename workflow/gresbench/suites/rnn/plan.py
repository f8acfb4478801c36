"""The rnn suite's config keys, and the cases that they stand for."""

import math
import re
from collections.abc import Iterator
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator

from gresbench.core.case import SYNTHETIC, Case
from gresbench.core.errors import InputError
from gresbench.data import text
from gresbench.keys import limits, values
from gresbench.keys.benchmark import Benchmark, Mode
from gresbench.keys.section import Many
from gresbench.keys.values import Amount, Count, Name, one_of
from gresbench.suites.planning import Planning, Settings, Skipped, case_from
from gresbench.suites.rnn import catalog
from gresbench.suites.rnn.options import RnnOptions

_MINUTES_PER_SHAPE = 2
_MINUTES_PER_EPOCH = 5  # of the synthetic text, at the default size, on one CPU


def _shape(value: Any) -> str:
    if isinstance(value, str) and value in catalog.GRIDS:
        return value
    sizes = [size.strip() for size in re.split(r"[xX\u00d7]", str(value))]
    if len(sizes) != 4 or not all(size.isdecimal() and float(size) for size in sizes):
        raise ValueError(
            f"'{limits.shortened(value)}' must be batch x steps x input x hidden, "
            f"such as 64x25x512x512, or one of the grids {', '.join(catalog.GRIDS)}"
        )
    limits.check(max(map(float, sizes)), limits.COUNT, "has a size of {}", "give a smaller one")
    return "x".join(str(int(size)) for size in sizes)


RnnModel = Annotated[str, one_of([*catalog.GATES, *catalog.LANGUAGE_MODELS])]
ShapeOrGrid = Annotated[str, BeforeValidator(_shape)]


class RnnBenchmark(Benchmark):
    """Recurrent layers, fused and unfused, and language models that show that both converge."""

    suite: Literal["rnn"]
    model: Many[RnnModel] = list(catalog.GATES)
    """The cell, or a language model of it."""
    mode: Many[Mode] | None = None
    """Training is the forward and backward pass. Omitted: both, but only inference for the
    `latency` grid."""
    shape: Many[ShapeOrGrid] | None = None
    """Batch x steps x input x hidden, or a grid: throughput, latency, deepspeech2. Omitted: all
    three grids, or 32x35x800x800 for a language model."""
    layers: Many[values.LayerCount] | None = None
    """Giving this or `bidirectional` replaces both stacks of deepspeech2. Omitted: 1; in
    deepspeech2, also 5 bidirectional ones; in a language model, 3."""
    bidirectional: Many[bool] | None = None
    """Give each layer a twin that runs backwards."""
    dropout: Many[values.Probability] | None = None
    """Between layers, in training. Omitted: 0, or 0.5 in a language model."""
    fused: Many[bool] = [True, False]
    """The device's fastest kernel, or a plain loop over the cell."""
    data: Many[Name] = [SYNTHETIC]
    """A language model's text: synthetic, or a name under `datasets`."""
    epochs: Count | None = None
    """A language model's passes over its text. Omitted: 20."""
    learning_rate: Amount | None = None
    """A language model's rate, for Adam. Omitted: 0.001."""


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
                stack = {"mode": mode, "layers": layers, "bidirectional": bidirectional}
                for shape in catalog.GRIDS.get(grid, [grid]):
                    yield settings | stack | {"shape": str(shape)}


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
    return case_from(settings | batch, devices, RnnOptions, version=catalog.VERSION, unit=unit)


def _minutes(case: Case) -> int | None:
    if (epochs := RnnOptions.of(case).epochs) is None:
        return _MINUTES_PER_SHAPE
    return None if case.dataset else math.ceil(_MINUTES_PER_EPOCH * epochs)


def _require_data(case: Case, words: int, source: str) -> None:
    shape = catalog.Shape.of(case)
    text.require_enough(words, shape.batch, shape.steps, source)


PLANNING = Planning(
    RnnBenchmark, _case, _spell_out, _without_effect, minutes=_minutes, require_data=_require_data
)
