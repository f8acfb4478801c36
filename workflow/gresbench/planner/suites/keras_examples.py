"""Plans the keras suite."""

import math

from gresbench.case import SYNTHETIC, Case
from gresbench.planner.suites.suite import Settings, Skipped, Suite, case_from
from gresbench.workloads.keras_examples import catalog


def _spell_out(settings: Settings) -> list[Settings]:
    own = catalog.EXAMPLES[settings["model"]].data
    data = own if settings["data"] == "real" else settings["data"]
    return [settings | {"data": data}] if data in (own, SYNTHETIC) else []


def _case(settings: Settings, devices: int) -> Case:
    example, distribution = catalog.EXAMPLES[settings["model"]], settings["distribution"]
    if distribution == "off" and devices > 1:
        raise Skipped(f"{devices} devices with distribution off, which uses one")
    if settings["xla"] and (devices > 1 or distribution == "mirrored"):
        raise Skipped("xla with distribution mirrored, where Keras turns it off")
    own: Settings = {  # a default that is spelled out is still the same case
        "distribution": None if distribution == "off" else distribution,
        "epochs": None if settings["epochs"] == example.epochs else settings["epochs"],
    }
    if not (settings["batch_size"] or settings["global_batch_size"]):
        own["global_batch_size"] = example.global_batch_size
    return case_from(settings | own, devices, version=catalog.VERSION, unit=catalog.UNIT)


def _minutes(case: Case) -> int:
    usual = catalog.EXAMPLES[case.model]
    return usual.minutes * math.ceil((case.options.epochs or usual.epochs) / usual.epochs)


SUITE = Suite(
    _case,
    _spell_out,
    group=lambda case: case.data,  # so that a failed download holds back no other data's cases
    minutes=_minutes,
    data_kind="arrays",
)
