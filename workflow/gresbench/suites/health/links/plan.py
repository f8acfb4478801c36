"""The link tests' cases."""

import math

from gresbench.core.case import CEILING, Case
from gresbench.suites.health import catalog
from gresbench.suites.health.links.catalog import (
    ALL_REDUCE,
    DEVICE_TO_DEVICE,
    NODE_PAIR,
    SECONDS,
    TESTS,
    UNIT,
    timed_seconds,
)
from gresbench.suites.health.options import HealthOptions
from gresbench.suites.planning import NotApplicable, Settings, case_from

_START_SECONDS = 25  # to load the framework, join the ranks, and warm up
_SPARE_MINUTES = 3  # a slow link must give its figure, and not a timeout


def spell_out(settings: Settings) -> list[Settings]:
    return [settings | {"test": test} for test in TESTS if settings["test"] in (None, test)]


def without_effect(_settings: Settings) -> dict[str, str]:
    return {}


def case(settings: Settings, devices: int) -> Case:
    test, nodes = settings["test"], settings.get("nodes", 1)
    if test == NODE_PAIR:
        if nodes == 1 and settings.get("each_node"):
            devices, nodes = 2 * devices, 2
        if nodes != 2:
            raise NotApplicable(f"{test}, which needs `each_node`, or 2 among the target's `nodes`")
    elif nodes > 1:
        raise NotApplicable(f"{test}, which takes one node")
    elif devices == 1 and test in (DEVICE_TO_DEVICE, ALL_REDUCE):
        raise NotApplicable(f"{test}, which takes two or more devices")
    implied = {
        "mode": CEILING,
        "precision": catalog.ANY_PRECISION,
        "nodes": nodes,
        "seconds": None if settings["seconds"] == SECONDS else settings["seconds"],
    }
    return case_from(settings | implied, devices, HealthOptions, version=catalog.VERSION, unit=UNIT)


def minutes(case: Case) -> int:
    return _SPARE_MINUTES + math.ceil(seconds(case) / 60)


def seconds(case: Case) -> float:
    return _START_SECONDS + timed_seconds(case)
