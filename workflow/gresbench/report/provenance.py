"""Where a case ran, and what its GPUs did meanwhile. A figure that any GPU lacks is empty."""

import statistics
from collections.abc import Callable, Iterable
from typing import Any

import pandas as pd

from gresbench.analysis.summary import grouped
from gresbench.core.record import Record
from gresbench.slurm import hostlist

WHOLE_NUMBERS = ("queue_wait_seconds", "peak_memory_bytes")
FRACTIONS = ("utilisation", "energy_joules")
COLUMNS = [
    *("host_list", "slurm_job_id", "queue_wait_seconds", "shared_node", "transport", "driver"),
    *("gpu_uuids", "utilisation", "peak_memory_bytes", "energy_joules", "throttle_reasons"),
]
_HARDWARE_COLUMNS = [
    *("run", "target", "environment_id", "partition", "device_kind", "device_name", "memory_bytes"),
    *("power_limit_watts", "driver", "cpu_model", "libraries", "hosts"),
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


def hardware(records: Iterable[Record]) -> pd.DataFrame:
    """hardware.csv: a row for each target and environment."""
    rows = []
    for own in grouped(records, lambda record: (record.target.name, record.environment_id)):
        first, environment = own[0], own[0].environment or {}
        nodes = [node for record in own for node in record.hardware or ()]
        cards = [gpu for node in nodes for gpu in node["gpus"]]
        libraries = environment.get("libraries", {}) | (first.software or {}).get("libraries", {})
        rows.append(
            environment
            | {
                "run": first.run,
                "target": first.target.name,
                "environment_id": first.environment_id,
                "partition": first.target.partition,
                "memory_bytes": min(
                    filter(None, (gpu.get("memory_bytes") for gpu in cards)), default=None
                ),
                "power_limit_watts": _distinct(
                    f"{w:g}" for gpu in cards if (w := gpu.get("power_limit_watts"))
                ),
                "cpu_model": _distinct(node.get("cpu_model") for node in nodes),
                "libraries": ", ".join(f"{name} {version}" for name, version in libraries.items()),
                "hosts": hostlist.compress(name for record in own for name in record.nodes),
            }
        )
    return pd.DataFrame(rows, columns=_HARDWARE_COLUMNS).astype({"memory_bytes": "Int64"})


def _distinct(values: Iterable[str | None]) -> str | None:
    return " or ".join(sorted(set(filter(None, values)))) or None
