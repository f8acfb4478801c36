"""The custom suite's config keys, and the cases that they stand for."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated, Literal

from pydantic import AfterValidator

from gresbench.core.case import Case
from gresbench.keys import values
from gresbench.keys.benchmark import BatchedBenchmark, Mode
from gresbench.keys.section import Many
from gresbench.suites.custom import definition
from gresbench.suites.custom.options import CustomOptions
from gresbench.suites.planning import Planning, Settings, Skipped, case_from
from gresbench.suites.tuned_step import of_another_framework


def _definition(text: str) -> str:
    path, _, function = text.rpartition(":")
    if not path.endswith(".py") or not function.isidentifier():
        raise ValueError(f"'{text}' must name a function in a file, as in models/net.py:build")
    return f"{values.expanded_path(path)}:{function}"


Function = Annotated[values.Text, AfterValidator(_definition)]


class CustomBenchmark(BatchedBenchmark):
    """A Keras or PyTorch model of your own, on synthetic input."""

    suite: Literal["custom"]
    batch_size: Many[values.BatchSize] | None = None
    """For each device (weak scaling), or max: the largest that fits. Omitted: 32."""
    model: Many[Function]
    """`path/to/file.py:function`. The function returns the model. See docs/workloads.md."""
    mode: Many[Mode] = ["training"]
    """Inference is the forward pass alone."""
    xla: Many[bool] = [CustomOptions.xla]
    """In TensorFlow, compile the step with XLA, which Keras does only on one device."""
    compile: Many[bool] = [CustomOptions.compile]
    """In PyTorch, compile the forward and backward pass with torch.compile."""


def _spell_out(settings: Settings) -> list[Settings]:
    given = definition.Definition.parse(settings["model"])
    implied = {"model": given.name, "source": given.fingerprint(), "definition": str(given)}
    return [settings | implied]


def _case(settings: Settings, devices: int) -> Case:
    if settings["xla"] and devices > 1:
        raise Skipped("xla on several devices, where Keras turns it off")
    return case_from(
        settings,
        devices,
        CustomOptions,
        version=definition.VERSION,
        unit=definition.UNIT,
        batch=definition.BATCH_SIZE,
    )


def _relocate(entry: Settings, folder: Path) -> list[str]:
    models = [definition.Definition.parse(model) for model in entry["model"]]
    entry["model"] = [str(replace(model, path=folder / model.path)) for model in models]
    return [
        f"{model.path} is not beside the run; copy it here, and fix its `model` in config.yaml"
        for model in models
        if not (folder / model.path).is_file()
    ]


def _one_node_only(settings: Settings) -> str | None:
    spans_nodes = settings["framework"] == "pytorch" and settings["mode"] == "training"
    return None if spans_nodes else "this suite uses one node, except to train in pytorch"


PLANNING = Planning(
    CustomBenchmark,
    _case,
    _spell_out,
    of_another_framework,
    one_node_only=_one_node_only,
    relocate=_relocate,
)
