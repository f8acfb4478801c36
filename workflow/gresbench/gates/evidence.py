"""The GPUs behind a verdict of `accept`, each with what it showed under load."""

from collections.abc import Iterable, Sequence
from typing import Any

from gresbench.analysis.faults import Fault
from gresbench.gates.runs import ok
from gresbench.results.measurement import Measurement

_KEYS = (
    *("uuid", "name", "driver", "power_limit_watts", "sm_clock_mhz", "min_sm_clock_mhz"),
    *("memory_clock_mhz", "max_temperature_c", "pcie_generation", "pcie_width", "max_pcie_width"),
    *("serial", "pci_bus_id"),
)


def of_faults(faults: Sequence[Fault], of_node: Sequence[Measurement]) -> list[dict[str, Any]]:
    """Only the GPUs that they name, though their cases took all of the node's."""
    return _evidence(
        (measurement, at, True)
        for measurement in sorted(of_node, key=lambda m: m.speed or 0)
        for fault in faults
        if (at := fault.gpu_in(measurement)) is not None
    )


def of_unit(
    measurements: Sequence[Measurement], worst_cases: set[str], at_fault: Sequence[Measurement]
) -> list[dict[str, Any]]:
    """Each GPU as it was in the slowest repeat of the worst case, with any throttling seen."""
    suspects = sorted(at_fault, key=lambda m: m.speed or 0)
    others = sorted(ok(measurements), key=lambda m: (m.case.name not in worst_cases, m.speed or 0))
    return _evidence(
        (measurement, at, place < len(suspects))
        for place, measurement in enumerate([*suspects, *others])
        for at in range(len(measurement.record.gpus) if measurement.record else 0)
    )


def _evidence(gpus: Iterable[tuple[Measurement, int, bool]]) -> list[dict[str, Any]]:
    """Each is a measurement, a place in its record's `gpus`, and whether it is under suspicion."""
    found: dict[object, dict[str, Any]] = {}
    for measurement, at, is_suspect in gpus:
        assert measurement.record
        card = measurement.record.gpus[at]
        seen = dict(enumerate(measurement.record.telemetry or ())).get(at, {}) | card
        facts = {key: seen.get(key) for key in _KEYS}
        facts |= {"throttle_reasons": None, "in_failed_case": is_suspect}
        gpu = found.setdefault(card.get("uuid") or at, facts)
        if (reasons := seen.get("throttle_reasons")) is not None:
            gpu["throttle_reasons"] = sorted({*reasons, *(gpu["throttle_reasons"] or ())})
    return list(found.values())
