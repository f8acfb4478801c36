"""What may be published of a case, and of its metrics. A suite lists its own in its public.py."""

from collections.abc import Iterable, Mapping
from typing import Any

from gresbench import frameworks, suites
from gresbench.core.case import CEILING, NO_FRAMEWORK, PROGRAM, UNKNOWN, Case
from gresbench.core.metric import THROUGHPUT
from gresbench.core.record import STATUSES
from gresbench.report.public import words
from gresbench.report.public.names import Names, vocabulary
from gresbench.report.public.rules import (
    Rule,
    Rules,
    allowing,
    applied,
    by,
    choice,
    known,
    listed,
    number,
    numbers,
)
from gresbench.suites.vocabulary import Allows, is_number

DEVICE = known("device", words.HARDWARE)
DEVICE_KIND = choice("gpu", "cpu")
DATA_KIND = choice("real", "generated", "synthetic")
STATUS = choice(*STATUSES)
PRECISION = choice("fp64", "fp32", "tf32", "fp16", "bf16", "fp8", "any", UNKNOWN)
FRAMEWORK = allowing(lambda name: name in (*frameworks.FOLDERS, NO_FRAMEWORK), "framework")
CASE: Rules = {
    "suite": allowing(lambda name: name in (*suites.FOLDERS, UNKNOWN), "suite"),
    "framework": FRAMEWORK,
    "model": by(Names.model),
    "mode": choice("training", "inference", CEILING, PROGRAM, UNKNOWN),
    "precision": PRECISION,
    "data": by(Names.data),
    "scaling": choice("weak", "strong", "independent", UNKNOWN),
    "unit": by(Names.unit),
    "definition": by(Names.definition),
    **numbers("version", "batch_size", "fixed_global_batch", "largest_batch", "devices", "nodes"),
    **numbers("bundled_data", "batches"),
}
CASE_REBUILT = ("id", "name", "series", "options")
CASE_WITHHELD = ("train_dir", "folder", "program")

METRIC: Rules = {"value": number, "unit": by(Names.unit), "better": choice("higher", "lower")}
METRIC_REBUILT = ("name",)
_METRICS = (THROUGHPUT, "latency_ms", "top_1_accuracy", "top_5_accuracy")


def allowed_options(suite: str) -> dict[str, Allows]:
    return {
        **dict.fromkeys(("seed", "warmup_steps", "steps"), is_number),
        **vocabulary(suite).options,
    }


def case(private: Case, names: Names, more_options: Rules | None = None) -> Case:
    """Its name and id are made anew, so they are the stored ones only if nothing is withheld."""
    rules = {key: allowing(allows) for key, allows in allowed_options(private.suite).items()}
    rules = {**rules, **(more_options or {})}
    options = listed(rules, private.options, names)
    unlisted = {key: value for key, value in private.options.items() if key not in rules}
    printed = private.varied()
    if printed.series != private.series:  # it has parts that this release does not know
        unlisted["series"] = private.series
    elif (printed.name, printed.id) != (private.name, private.id):
        unlisted["id"] = private.id
    if unlisted:
        options["withheld"] = names.of("options", sorted(unlisted.items()))
    return Case(**listed(CASE, vars(private), names), options=options).varied()


def metrics(
    given: Iterable[Mapping[str, Any]], suite: str, names: Names, *, headline: bool
) -> list[dict[str, Any]]:
    """An unlisted one could be a price. It stays only if it is first and that is the `headline`."""
    allowed = (*_METRICS, *vocabulary(suite).metrics)
    name: Rule = allowing(lambda name: name in allowed, "metric")
    public = []
    for place, metric in enumerate(given):
        if (headline and place == 0) or metric["name"] in allowed:
            public.append({"name": applied(name, metric["name"], names)})
            public[-1] |= listed(METRIC, metric, names)
        else:
            names.unlisted_metrics.add(metric["name"])
    return public
