"""The cases that the command suite's config keys stand for."""

from pathlib import Path
from typing import cast

from gresbench.core.case import DEFAULT_FRAMEWORK, PROGRAM, UNKNOWN_COUNT, Case, short_hash
from gresbench.core.jobs import MINUTES_PER_CASE
from gresbench.core.program import Program
from gresbench.suites.command import units
from gresbench.suites.command.keys import CommandBenchmark
from gresbench.suites.command.options import ANY_PRECISION, OWN_DATA, CommandOptions
from gresbench.suites.planning import Planning, Settings, case_from

_NO_PART_OF_THE_CASE = ("base_dir", "time_limit")


def _case(settings: Settings, devices: int) -> Case:
    given = {key: settings[key] for key in Program.__annotations__ if settings[key] is not None}
    given = {key: list(v) if isinstance(v, tuple) else v for key, v in given.items() if v != {}}
    identity = {key: value for key, value in given.items() if key not in _NO_PART_OF_THE_CASE}
    implied = {
        "mode": PROGRAM,
        "precision": settings["precision"] or ANY_PRECISION,
        "data": OWN_DATA,
        # A name does not tell TensorFlow from no framework.
        "command": short_hash([identity, settings["framework"]]),
    }
    unit = units.throughput_unit(given["metrics"][0])
    case = case_from(settings | implied, devices, CommandOptions, unit=unit, batch=UNKNOWN_COUNT)
    is_fixed_work = given["metrics"][0]["better"] == "lower" and not settings["batch_size"]
    scaling = "strong" if case.fixed_global_batch or is_fixed_work else "weak"
    return case.varied(program=cast(Program, given), bundled_data=True, scaling=scaling)


def _group(case: Case) -> str:
    """A job has one framework, and its name does not tell TensorFlow from none either."""
    return f"{case.framework}-{case.model}" if case.framework == DEFAULT_FRAMEWORK else case.model


def _minutes(case: Case) -> int:
    assert case.program
    return round(case.program.get("time_limit", MINUTES_PER_CASE))


def _relocate(entry: Settings, folder: Path) -> list[str]:
    if "command" not in entry:
        return [f"the run does not hold the `command` of {entry['model']}; add it in config.yaml"]
    entry["base_dir"] = str(folder / entry.get("base_dir", ""))
    return [f"{entry['model']} runs the files in {entry['base_dir']}; `base_dir` changes that"]


PLANNING = Planning(
    CommandBenchmark,
    _case,
    one_node_only=lambda _settings: None,
    group=_group,
    minutes=_minutes,
    relocate=_relocate,
)
