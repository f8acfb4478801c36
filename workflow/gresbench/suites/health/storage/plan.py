"""The storage test's cases: one for each part and folder."""

import math
import re

from gresbench.core.case import CEILING, Case, short_hash
from gresbench.suites.health import catalog
from gresbench.suites.health.options import HealthOptions
from gresbench.suites.health.storage import work
from gresbench.suites.planning import NotApplicable, Settings, case_from

_START_SECONDS = 15
_USUAL_BYTES_PER_SECOND, _SLOW_BYTES_PER_SECOND = 1e9, 50e6
_PASSES_BESIDE_THE_TIMED = 3  # one writes, one checks, and the last timed one may overrun
_LETTERS_OF_THE_PATH = 32


def spell_out(settings: Settings) -> list[Settings]:
    tests = [settings["test"]] if settings["test"] else work.UNITS
    return [settings | {"test": test} for test in tests]


def without_effect(_settings: Settings) -> dict[str, str]:
    return {}


def case(settings: Settings, devices: int) -> Case:
    if settings.get("nodes", 1) > 1:
        raise NotApplicable("storage on several nodes, since each node is tested by itself")
    folder = settings["folder"]
    implied = {
        "mode": CEILING,
        "precision": catalog.ANY_PRECISION,
        "folder": folder and folder_name(folder),
        "seconds": _unless(work.SECONDS, settings["seconds"]),
        "streams": _unless(work.STREAMS, settings["streams"]),
        "data_size": _unless(work.DATA_SIZE, settings["data_size"]),
    }
    unit = work.UNITS[settings["test"]]
    made = case_from(settings | implied, devices, HealthOptions, version=catalog.VERSION, unit=unit)
    return made.varied(folder=folder)


def folder_name(folder: str) -> str:
    """For a case's name. It is made from the folder as typed, so it is the same in every job."""
    words = re.sub(r"[^A-Za-z0-9]+", "_", folder)[-_LETTERS_OF_THE_PATH:].strip("_")
    return f"{words or 'folder'}-{short_hash(folder)[:4]}"


def minutes(case: Case) -> int:
    """A slow disk must give its figure, and not a timeout."""
    return 1 + math.ceil(_seconds_at(case, _SLOW_BYTES_PER_SECOND) / 60)


def seconds(case: Case) -> float:
    return _seconds_at(case, _USUAL_BYTES_PER_SECOND)


def _seconds_at(case: Case, bytes_per_second: float) -> float:
    untimed_bytes = _PASSES_BESIDE_THE_TIMED * math.prod(work.files(case))
    return _START_SECONDS + work.seconds(case) + untimed_bytes / bytes_per_second


def _unless(default: object, given: object) -> object:
    """So that spelling a default out gives the same case."""
    return None if given == default else given
