"""What may be published of a plan: enough to show what is missing, and to run it again."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

from gresbench.core.case import LARGEST, Case
from gresbench.core.jobs import Job, TooLarge
from gresbench.data.sources import Dataset
from gresbench.keys import limits
from gresbench.report.public import cases, measured
from gresbench.report.public.names import Names
from gresbench.report.public.rules import (
    Rule,
    Rules,
    allowing,
    applied,
    by,
    choice,
    chosen,
    each,
    listed,
    numbers,
)
from gresbench.results.plan import Plan
from gresbench.suites.vocabulary import is_number

JOB: Rules = {
    "target": by(Names.target),
    "name": measured.JOB_NAME,
    "hosts": each(measured.HOST),
    "on_node": measured.HOST,
    "on_pair": measured.PAIR,
    **numbers("repeat", "devices", "minutes_per_case", "nodes", "each_device"),
}
JOB_REBUILT = ("case_ids",)

DATASET: Rules = {
    "name": by(Names.data),
    "source": measured.source,
    "folder": lambda _folder, _names: "data",
    "kind": choice("images", "arrays", "text"),
}
DATASET_WITHHELD = ("checksums",)

PLAN: Rules = {
    "run": chosen("run"),
    "preset": measured.PRESET,
    "id": measured.plan_id,
    "packages": measured.packages,
    **numbers("conda"),
}
PLAN_REBUILT = ("targets", "datasets", "cases", "jobs", "config", "too_large")
PLAN_WITHHELD = ("notes", "discovered", "apptainer_args", "environments", "published")

_CONFIG: Rules = {"reference_target": by(Names.target), **numbers("repeats", "margin")}
_TOO_LARGE = "it needs more memory than a device has"
_WORD = re.compile(r"\w+(?:\\?\.\w+)*")
_COUNT = allowing(lambda value: value == LARGEST or is_number(value))
_BENCHMARK: Rules = {
    "model": lambda text, names: names.definition(text) if ".py:" in text else names.model(text),
    **{key: cases.CASE[key] for key in ("suite", "framework", "mode", "precision", "data")},
    **dict.fromkeys(("devices", "batch_size", "global_batch_size"), _COUNT),
}


def plan(private: Plan, names: Names) -> Plan:
    by_old_id = {case_id: cases.case(case, names) for case_id, case in private.cases.items()}
    targets = (measured.target(target, names) for target in private.targets.values())
    datasets = (Dataset(**listed(DATASET, vars(data), names)) for data in private.datasets.values())
    jobs = (
        Job(**listed(JOB, vars(job), names), case_ids=[by_old_id[key].id for key in job.case_ids])
        for job in private.jobs.values()
    )
    config = listed(_CONFIG, private.config, names) | {"data_dir": "data"}
    config["benchmarks"] = [_benchmark(entry, names) for entry in private.config["benchmarks"]]
    if private.config.get("only"):
        config["only"] = _only(private.config["only"], by_old_id.values())
    return Plan(
        **listed(PLAN, vars(private), names),
        targets={target.name: target for target in targets},
        datasets={dataset.name: dataset for dataset in datasets},
        cases={case.id: case for case in by_old_id.values()},
        jobs={job.id: job for job in jobs},
        too_large=[
            TooLarge(names.target(refused.target), by_old_id[refused.case_id].id, _TOO_LARGE)
            for refused in private.too_large
        ],
        notes=[],
        config=config,
    )


def _benchmark(entry: Mapping[str, Any], names: Names) -> dict[str, Any]:
    options = cases.allowed_options(entry["suite"])
    rules = {**{key: allowing(allows) for key, allows in options.items()}, **_BENCHMARK}
    return listed({key: _one_or_many(rule) for key, rule in rules.items()}, entry, names)


def _one_or_many(rule: Rule) -> Rule:
    return lambda value, names: applied(each(rule) if type(value) is list else rule, value, names)


def _only(pattern: str, planned: Iterable[Case]) -> str | None:
    """The user's pattern if it has only words of the cases' names, or else one that lists them."""
    case_names = [case.name for case in planned]
    if set(_WORD.findall(pattern)) <= set(_WORD.findall(" ".join(case_names))):
        return pattern
    listing = f"^({'|'.join(map(re.escape, case_names))})$"
    return listing if len(listing) <= limits.PATTERN else None
