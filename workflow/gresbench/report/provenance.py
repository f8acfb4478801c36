"""Where a case ran, and what its GPUs did meanwhile. A figure that any GPU lacks is empty."""

import statistics
from collections.abc import Callable, Iterable
from typing import Any

import pandas as pd

from gresbench.records import Record

WHOLE_NUMBERS = ("queue_wait_seconds", "peak_memory_bytes")
FRACTIONS = ("utilisation", "energy_joules")
COLUMNS = [
    *("host_list", "slurm_job_id", "queue_wait_seconds", "shared_node", "transport", "driver"),
    *("gpu_uuids", "utilisation", "peak_memory_bytes", "energy_joules", "throttle_reasons"),
]
_GPU_COLUMNS = [
    *("run", "target", "case", "case_id", "repeat", "host", "name", "uuid", "mig", "memory_bytes"),
    *("driver", "cuda_driver", "power_limit_watts", "pci_bus_id", "pcie_generation"),
    *("max_pcie_generation", "pcie_width", "max_pcie_width", "utilisation", "peak_memory_bytes"),
    *("sm_clock_mhz", "min_sm_clock_mhz", "memory_clock_mhz", "max_temperature_c"),
    *("mean_power_watts", "energy_joules", "throttle_reasons", "samples"),
]


def columns(record: Record) -> dict[str, Any]:
    """For measurements.csv."""
    allocation, telemetry = record.allocation or {}, record.telemetry or []
    cards = [gpu for node in record.hardware or () for gpu in node["gpus"]]

    def of_all(gpus: list[dict[str, Any]], key: str, combine: Callable[[Any], Any]) -> Any:
        values = [gpu.get(key) for gpu in gpus]
        return combine(values) if values and None not in values else None

    return {
        "host_list": ",".join(record.nodes) if record.case.nodes > 1 else record.host,
        "slurm_job_id": record.slurm_job_id,
        "queue_wait_seconds": allocation.get("queue_wait_seconds"),
        "shared_node": allocation.get("shared"),
        "transport": (record.observed or {}).get("transport"),
        "driver": (record.environment or {}).get("driver"),
        "gpu_uuids": of_all(cards, "uuid", ",".join),
        "utilisation": of_all(telemetry, "utilisation", statistics.fmean),
        "peak_memory_bytes": of_all(telemetry, "peak_memory_bytes", max),
        "energy_joules": of_all(telemetry, "energy_joules", sum),
        "throttle_reasons": of_all(telemetry, "throttle_reasons", _reasons),
    }


def _reasons(each: Iterable[list[str]]) -> str:
    return ",".join(sorted({reason for own in each for reason in own})) or "none"


def gpus(records: Iterable[Record]) -> pd.DataFrame:
    """gpus.csv: a row for each GPU of each measurement."""
    rows = []
    for record in records:
        which = {"run": record.run, "case": record.case.name, **record.key._asdict()}
        cards = [
            gpu | {"host": node["name"]} for node in record.hardware or () for gpu in node["gpus"]
        ]
        for card, seen in zip(cards, record.telemetry or (), strict=False):
            reasons = seen["throttle_reasons"]
            said = {"throttle_reasons": None if reasons is None else _reasons([reasons])}
            rows.append(which | card | seen | said)
    table = pd.DataFrame(rows, columns=_GPU_COLUMNS)
    return table.astype(dict.fromkeys(("memory_bytes", "peak_memory_bytes"), "Int64"))
