"""Turns stored cases and records of every format into today's values.

Up to format 4, each format only added keys. Format 5 stores fewer options, and adds a record's
metrics and the version of its method. Format 6 only adds keys, of targets and allocations.
Format 7 adds a checksum.
"""

from dataclasses import replace
from typing import Any

from gresbench.core.case import Case
from gresbench.core.jobs import Target
from gresbench.core.metric import THROUGHPUT, Metric
from gresbench.core.record import Record
from gresbench.results import plausibility

FIRST_WITH_CHECKSUM = 7
Stored = dict[str, Any]  # as JSON gives it

# Up to format 4, a case listed the options of all suites. These were their defaults, besides None.
_OLD_DEFAULTS = {
    "variable_update": "replicated",
    "all_reduce": "nccl",
    "gradient_repacking": 0,
    "local_parameter_device": "gpu",
    "xla": False,
    "data_format": "NHWC",
    "optimizer": "momentum",
    "weight_decay": 4e-5,
    "distortions": False,
    "accuracy": False,
    "seed": 1234,
    "layers": 1,
    "bidirectional": False,
    "dropout": 0.0,
    "fused": True,
}


def case_from(stored: Stored, version: int) -> Case:
    case = Case(**stored)
    if version >= 5:
        return case
    options = {key: value for key, value in case.options.items() if value != _OLD_DEFAULTS.get(key)}
    case = replace(case, options=options, bundled_data="test" in options)
    # Only the id tells whether the batch was given as a global one.
    return replace(case, fixed_global_batch=case.varied(fixed_global_batch=True).id == case.id)


def record_from(stored: Stored, version: int) -> Record:
    parts: Stored = {
        "target": Target(**stored["target"]),
        "case": case_from(stored["case"], version),
        "metrics": [Metric(**metric) for metric in stored.get("metrics", ())],
    }
    record = Record(**stored | parts)
    plausibility.check_record(record)
    if version < FIRST_WITH_CHECKSUM:
        plausibility.check_old_record(record, stored, version)
    if version >= 5:
        return record
    # The steps were tuned after format 3, which changed their figures.
    return replace(record, method=int(version == 4), metrics=_old_metrics(record, stored["result"]))


def _old_metrics(record: Record, result: Stored | None) -> list[Metric]:
    """The figures that format 4 kept among the raw timings."""
    if result is None:
        return []
    metrics = [Metric(THROUGHPUT, record.throughput or 0, record.case.unit, "higher")]
    if "wall_seconds" in result:
        epochs = result["step_seconds"]
        metrics.append(Metric("wall_seconds", result["wall_seconds"], "s", "lower"))
        metrics.append(Metric("epoch_seconds", sum(epochs) / len(epochs), "s", "lower"))
    if result.get("test_accuracy") is not None:
        metrics.append(Metric("test_accuracy", result["test_accuracy"], "fraction", "higher"))
    if curve := result.get("held_out_perplexity"):
        metrics.append(Metric("held_out_perplexity", curve[-1], "perplexity", "lower"))
    return metrics
