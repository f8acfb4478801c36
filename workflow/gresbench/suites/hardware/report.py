"""The hardware suite in the report: its table, and the ceilings that it gives other suites."""

from collections.abc import Sequence
from dataclasses import replace

import pandas as pd

from gresbench.analysis.summary import Summary
from gresbench.core.case import SYNTHETIC, Case
from gresbench.results.measurement import Measurement
from gresbench.suites.hardware import rates
from gresbench.suites.hardware.catalog import ANY_PRECISION, CEILINGS, size_in_bytes
from gresbench.suites.hardware.ceilings import MeasuredCeilings
from gresbench.suites.hardware.options import HardwareOptions
from gresbench.views import rows
from gresbench.views.labels import Label, label_of
from gresbench.views.rows import Row, frame
from gresbench.views.sections import Sections

_COLUMNS = [
    *("run", "target", "device_kind", "device_name", "model", "precision", "data", "size_bytes"),
    *("devices", "nodes", "throughput", "ci_low", "ci_high", "unit", "repeats", "kernel"),
    *("transport", "suite", "case", "case_id", "environment_id", "data_fingerprint", "tool"),
    "framework",
]


def _columns(measurement: Measurement) -> Row:
    size = HardwareOptions.of(measurement.case).size
    return {"size_bytes": size and size_in_bytes(size)}


def _label(case: Case) -> Label:
    if case.model not in CEILINGS:  # a typed table can name any model
        return label_of(case)
    return replace(
        label_of(case),
        work=CEILINGS[case.model].title,
        precision="" if case.precision == ANY_PRECISION else case.precision,
        data="" if case.data == SYNTHETIC else case.data,
        batch="",
    )


def _tables(_: Sequence[Measurement], summaries: Sequence[Summary]) -> dict[str, pd.DataFrame]:
    return {"ceilings": frame(map(rows.of_summary, summaries), _COLUMNS, ["size_bytes"])}


SECTIONS = Sections(
    columns=_columns, label=_label, tables=_tables, ceilings=MeasuredCeilings, rates=rates.of
)
