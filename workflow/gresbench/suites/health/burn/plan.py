"""A burn is one case for each precision."""

import math

from gresbench.core.case import CEILING, SYNTHETIC, Case
from gresbench.suites.health import catalog
from gresbench.suites.health.burn import PRECISIONS, UNIT, seconds_of
from gresbench.suites.health.options import HealthOptions
from gresbench.suites.planning import NotApplicable, Settings, Skipped, case_from

_STARTING_SECONDS = 40  # to load the framework, fill the memory and check the first result
_SPARE_MINUTES = 3
_ONLY_ON_GPUS = ("tf32", "fp8")


def _is_offered(precision: str, framework: str) -> bool:
    return precision != "fp8" or framework == "pytorch"


def spell_out(settings: Settings) -> list[Settings]:
    if settings["precision"]:
        return [settings]
    offered = (each for each in PRECISIONS if _is_offered(each, settings["framework"]))
    return [settings | {"precision": precision} for precision in offered]


def without_effect(_settings: Settings) -> dict[str, str]:
    return {}


def case(settings: Settings, devices: int) -> Case:
    precision = settings["precision"]
    if settings["nodes"] > 1:
        raise NotApplicable("burn on several nodes, since it tests each node alone")
    if not _is_offered(precision, settings["framework"]):
        raise Skipped(f"burn in {precision}, which needs `framework: pytorch`")
    if precision in _ONLY_ON_GPUS and settings["device_kind"] == "cpu":
        raise Skipped(f"burn in {precision}, which CPU devices do not have")
    implied = {"mode": CEILING, "data": SYNTHETIC}
    return case_from(settings | implied, devices, HealthOptions, version=catalog.VERSION, unit=UNIT)


def seconds(case: Case) -> float:
    return seconds_of(case) + _STARTING_SECONDS


def minutes(case: Case) -> int:
    return math.ceil(seconds_of(case) / 60) + _SPARE_MINUTES
