"""The hardware suite in the report: its table, and the ceilings that it gives other suites."""

from collections.abc import Sequence

import pandas as pd

from gresbench.analysis.summary import Summary
from gresbench.results.measurement import Measurement
from gresbench.suites.hardware import rates
from gresbench.suites.hardware.catalog import size_in_bytes
from gresbench.suites.hardware.ceilings import MeasuredCeilings
from gresbench.suites.hardware.options import HardwareOptions
from gresbench.views import rows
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


def _tables(_: Sequence[Measurement], summaries: Sequence[Summary]) -> dict[str, pd.DataFrame]:
    return {"ceilings": frame(map(rows.of_summary, summaries), _COLUMNS, ["size_bytes"])}


SECTIONS = Sections(columns=_columns, tables=_tables, ceilings=MeasuredCeilings, rates=rates.of)
