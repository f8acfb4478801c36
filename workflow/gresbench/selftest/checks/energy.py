"""A record's energy, from the card's counter, agrees with its power as another process read it."""

from gresbench.selftest.evidence import Evidence, Failed, Skipped, device_of, result_of
from gresbench.suites.selftest.catalog import LOAD

# The readings leave out the window's first second, and the counter moves ten times a second.
_TOLERANCE = 0.15


def check(evidence: Evidence) -> str:
    if evidence.no_telemetry:
        raise Skipped(evidence.no_telemetry)
    gaps, reasons = [], []
    for load in evidence.measured(LOAD):
        gpu, name = evidence.activity[load.attempt][load.on_device or 0], device_of(load)
        if gpu.sampled_watts is None:
            reasons.append(f"NVML gave no power readings for {name}")
            continue
        if not gpu.counts_energy:
            reasons.append(f"{name} has no energy counter to hold its power readings against")
            continue
        seconds = result_of(load)["wall_seconds"]
        recorded = load.telemetry[0]["energy_joules"] if load.telemetry else None
        sampled = gpu.sampled_watts * seconds
        readings = f"{gpu.sampled_watts:.0f} W for {seconds:.1f} s, or {sampled:.0f} J"
        if recorded is None:
            raise Failed(f"the record has no energy for {name}, whose power read {readings}")
        found = f"the record has {recorded:.0f} J for {name}, and its power read {readings}"
        gaps.append((abs(recorded / sampled - 1), found))
        if gaps[-1][0] > _TOLERANCE:
            raise Failed(found)
    if reasons:
        raise Skipped(reasons[0])
    gap, found = max(gaps)
    return f"within {gap:.1%}: {found}"
