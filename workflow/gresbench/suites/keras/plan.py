"""The keras suite's config keys, and the cases that they stand for."""

import math
from typing import Annotated, Literal

from pydantic import BeforeValidator

from gresbench.core.case import SYNTHETIC, Case
from gresbench.keys.benchmark import BatchedBenchmark
from gresbench.keys.section import Many
from gresbench.keys.values import Count, one_of
from gresbench.suites.keras import catalog
from gresbench.suites.keras.options import KerasOptions
from gresbench.suites.planning import Planning, Settings, Skipped, case_from

KerasModel = Annotated[str, one_of(catalog.EXAMPLES)]
Distribution = Annotated[
    Literal["off", "mirrored"],
    # A YAML library that has read and written the file has made `off` into `false`.
    BeforeValidator(lambda value: "off" if value in (False, "false") else value),
]


class KerasBenchmark(BatchedBenchmark):
    """Keras' eight examples, trained by Model.fit. Their own batch sizes are global."""

    suite: Literal["keras"]
    batch_size: Many[Count] | None = None
    """For each device (weak scaling). Omitted: the example's own global batch."""
    model: Many[KerasModel] = list(catalog.EXAMPLES)
    """The example."""
    mode: Many[Literal["training"]] = ["training"]
    """This suite only trains."""
    data: Many[Literal["synthetic", "real", "mnist", "cifar10", "imdb", "reuters"]] = ["synthetic"]
    """real is each example's own data set. A data set's name picks the examples that use it."""
    distribution: Many[Distribution] | None = None
    """With off, only one device is measured. Omitted: off on one device, and mirrored on
    several."""
    xla: Many[bool] = [KerasOptions.xla]
    """Compile the step with XLA, which Keras does only with distribution off."""
    epochs: Count | None = None
    """Timed epochs, instead of `steps`. One more warms up. Omitted: the example's own."""


def _spell_out(settings: Settings) -> list[Settings]:
    usual = catalog.EXAMPLES[settings["model"]].data
    data = usual if settings["data"] == "real" else settings["data"]
    return [settings | {"data": data}] if data in (usual, SYNTHETIC) else []


def _case(settings: Settings, devices: int) -> Case:
    example, distribution = catalog.EXAMPLES[settings["model"]], settings["distribution"]
    if distribution == "off" and devices > 1:
        raise Skipped(f"{devices} devices with distribution off, which uses one")
    if settings["xla"] and (devices > 1 or distribution == "mirrored"):
        raise Skipped("xla with distribution mirrored, where Keras turns it off")
    implied: Settings = {  # a default that is spelled out is still the same case
        "distribution": None if distribution == "off" else distribution,
        "epochs": None if settings["epochs"] == example.epochs else settings["epochs"],
    }
    if not (settings["batch_size"] or settings["global_batch_size"]):
        implied["global_batch_size"] = example.global_batch_size
    return case_from(
        settings | implied, devices, KerasOptions, version=catalog.VERSION, unit=catalog.UNIT
    )


def _minutes(case: Case) -> int:
    usual = catalog.EXAMPLES[case.model]
    return usual.minutes * math.ceil((KerasOptions.of(case).epochs or usual.epochs) / usual.epochs)


PLANNING = Planning(
    KerasBenchmark,
    _case,
    _spell_out,
    group=lambda case: case.data,  # so that a failed download holds back no other data's cases
    minutes=_minutes,
)
