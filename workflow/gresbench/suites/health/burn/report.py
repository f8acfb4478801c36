"""The burn in the report: a row for each device."""

from collections.abc import Iterator, Sequence

import pandas as pd

from gresbench.analysis.summary import Summary
from gresbench.results.measurement import WRONG_RESULTS, Measurement
from gresbench.suites.health.burn import UNIT
from gresbench.suites.health.burn.devices import Device, devices_of
from gresbench.suites.health.burn.join import SLOWEST_DEVICE
from gresbench.views import grid
from gresbench.views.rows import Row, frame, rows_of
from gresbench.views.tables import Tables

SHOWN_METRICS = (WRONG_RESULTS, SLOWEST_DEVICE)

_MOST_LINES = 64
_RISES = (
    *("ecc_corrected", "ecc_uncorrected", "rows_corrected", "rows_uncorrected", "pcie_replays"),
    *("nvlink_replays", "nvlink_recoveries", "nvlink_crc_errors"),
)
_STATES = ("remap_pending", "remap_failed", "nvlinks_up", "nvlinks_down")
_READINGS = ("max_temperature_c", "pcie_generation", "pcie_width")
_WHOLE = (
    *("products", "wrong_results", "operand_bytes", *_READINGS),
    *(*(f"new_{name}" for name in _RISES), *_STATES),
)
_COLUMNS = [
    *("run", "target", "host", "device", "device_kind", "precision", "repeat", "rate"),
    *("first_rate", "last_rate", "unit", "fall", "span_seconds", "throttle_reasons", *_WHOLE),
    *("suite", "case", "case_id"),
]


def _row(device: Device) -> Row:
    burn, reasons = device.measurement, device.telemetry.get("throttle_reasons")
    return {
        **vars(device),
        **{key: getattr(burn, key) for key in ("run", "target", "device_kind", "repeat")},
        **{key: getattr(burn.case, key) for key in ("suite", "precision", "unit")},
        **{key: device.telemetry.get(key) for key in _READINGS},
        **{f"new_{name}": device.counters.rise(name) for name in _RISES},
        **{name: device.counters.latest(name) for name in _STATES},
        "host": device.host,
        "device": device.index,
        "fall": device.fall,
        "throttle_reasons": None if reasons is None else ",".join(reasons) or "none",
        "case": burn.case.name,
        "case_id": burn.case.id,
    }


def tables(measurements: Sequence[Measurement], _: Sequence[Summary]) -> dict[str, pd.DataFrame]:
    return {"burn": frame(map(_row, devices_of(measurements)), _COLUMNS, _WHOLE)}


def page(tables: Tables) -> Iterator[grid.Grid]:
    table = tables.of_suites.get("burn")
    if table is None or table.empty:
        return
    usual = table.groupby(["target", "case_id"])["rate"].transform("median")
    table = table.assign(share=table["rate"] / usual)
    remark = "The fall is from the first span to the last. Errors are those during the burn."
    if len(table) > _MOST_LINES:
        remark += f" These are {_MOST_LINES} of the {len(table):,} rows of tables/burn.csv: "
        remark += "those with wrong results, and then the slowest."
        table = table.sort_values(["wrong_results", "share"], ascending=[False, True])
    columns = [
        grid.text("Target", "target"),
        grid.text("Node", "host"),
        grid.number("Device", "device", grid.whole),
        grid.case(tables),
        grid.number(UNIT, "rate"),
        grid.number("Of the median", "share", "{:.0%}".format),
        grid.number("Fall", "fall", "{:z.1%}".format),
        grid.number("Span, s", "span_seconds"),
        grid.number("Products", "products", grid.whole),
        grid.number("Wrong", "wrong_results", grid.whole),
        grid.number("°C", "max_temperature_c", grid.whole),
        grid.text("Throttling", "throttle_reasons"),
        grid.number("ECC corrected", "new_ecc_corrected", grid.whole),
        grid.number("ECC uncorrected", "new_ecc_uncorrected", grid.whole),
        grid.number("PCIe replays", "new_pcie_replays", grid.whole),
        grid.number("NVLinks up", "nvlinks_up", grid.whole),
    ]
    yield grid.grid(rows_of(table.head(_MOST_LINES)), columns, "Burn: each device", remark)
