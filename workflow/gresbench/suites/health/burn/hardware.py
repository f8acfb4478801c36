"""Faults that a GPU's own counters and readings show. docs/health.md gives the limits' sources."""

import statistics
from collections.abc import Iterator, Sequence

from gresbench.analysis.wording import counted
from gresbench.suites.health.burn.devices import Device, Sign

_MOST_CORRECTED = 10_000
_TOO_MANY_ROWS = 512
_REPLAYS_AT_GEN_3 = 0.48  # for each lane in a minute. It doubles with each generation
_CRC_ERRORS_IN_A_SECOND = 100
_FEWEST_OTHER_NODES = 2
_HARD_THROTTLING = {"hw_slowdown", "hw_thermal_slowdown", "hw_power_brake_slowdown"}
_BAD_THROTTLING = _HARD_THROTTLING | {"sw_thermal_slowdown"}

_RESET = "Reset the GPU and burn it again. If the fault returns, have the GPU replaced."
_REPLACE = "Have the GPU replaced."
_RESEAT = "Reseat the card and its riser, and check the slot's settings in the BIOS."
_CHECK_NVLINK = "Check `nvidia-smi nvlink -s`, the fabric manager, and any bridge."
COOLING = "Check the fans, the air flow, the heat sink and the power supplies."


def signs(device: Device, alike: Sequence[Device]) -> Iterator[Sign]:
    """`alike` are the target's devices of the same model, in the same case."""
    yield from _memory(device)
    yield from _throttling(device)
    yield from _pcie(device, alike)
    yield from _nvlink(device, alike)


def _memory(device: Device) -> Iterator[Sign]:
    counters = device.counters
    for kind, most in (("uncorrected", 0), ("corrected", _MOST_CORRECTED)):
        if (count := counters.latest(f"ecc_{kind}") or 0) > most:
            rise = counters.rise(f"ecc_{kind}")
            during = "" if rise is None else f", {rise:,} of them in this burn"
            said = f"It has had {counted(count, f'{kind} ECC error')} since the driver loaded"
            yield Sign("failed", f"ecc_{kind}", f"{said}{during}.", _RESET, count)
    if counters.latest("remap_failed"):
        yield Sign("failed", "remapped_rows", "It could not remap a bad row of memory.", _REPLACE)
    elif (rows := counters.latest("rows_uncorrected") or 0) >= _TOO_MANY_ROWS:
        said = f"It has remapped {rows:,} rows of memory after uncorrected errors."
        yield Sign("failed", "remapped_rows", said, _REPLACE)
    elif counters.latest("remap_pending"):
        yield Sign("failed", "remapped_rows", "A bad row of memory waits to be remapped.", _RESET)


def _throttling(device: Device) -> Iterator[Sign]:
    if reasons := _BAD_THROTTLING.intersection(device.telemetry.get("throttle_reasons") or ()):
        heat = device.telemetry.get("max_temperature_c")
        said = f"It was throttled by {', '.join(sorted(reasons))}"
        said += f", and reached {heat} °C." if heat else "."
        is_hard = bool(reasons & _HARD_THROTTLING)
        yield Sign("failed" if is_hard else "slow", "throttled", said, COOLING, heat or 0)


def pcie_link(device: Device, *, most: bool = False) -> tuple[int, int] | None:
    """Its generation and width: under load, or the most that the card can have here."""
    source, prefix = (device.gpu, "max_") if most else (device.telemetry, "")
    generation, width = (source.get(f"{prefix}pcie_{key}") for key in ("generation", "width"))
    return (generation, width) if generation and width else None


def is_below_its_most(device: Device) -> bool:
    link, most = pcie_link(device), pcie_link(device, most=True)
    return bool(link and most and _is_below(link, most))


def _is_below(link: tuple[int, int], other: tuple[int, int]) -> bool:
    return link[0] < other[0] or link[1] < other[1]


def _pcie(device: Device, alike: Sequence[Device]) -> Iterator[Sign]:
    link = pcie_link(device)
    # Some servers have narrow slots by design, so its peers must show that more is possible.
    if link and is_below_its_most(device):
        links = [each for each in map(pcie_link, _peers(device, alike)) if each]
        if better := [each for each in links if _is_below(link, each)]:
            said = "Its PCIe link ran at Gen {} x{} under load, and its peers' at Gen {} x{}."
            yield Sign("slow", "pcie_link", said.format(*link, *max(better)), _RESEAT)
    generation, width = link or pcie_link(device, most=True) or (5, 16)
    minutes = max((device.burn.elapsed_seconds or 0) / 60, 1)
    allowed = _REPLAYS_AT_GEN_3 * 2 ** max(generation - 3, 0) * width * minutes
    if (replays := device.counters.rise("pcie_replays") or 0) > allowed:
        said = f"Its PCIe link had {counted(replays, 'replay')}, where {int(allowed)} are allowed."
        yield Sign("failed", "pcie_replays", said, _RESEAT, replays)


def _peers(device: Device, alike: Sequence[Device]) -> Sequence[Device]:
    """Those in the same place of other nodes, if there are enough, since slots may differ."""
    same = [other for other in alike if other.index == device.index and other.host != device.host]
    return same if len({other.host for other in same}) >= _FEWEST_OTHER_NODES else alike


def _nvlink(device: Device, alike: Sequence[Device]) -> Iterator[Sign]:
    counters = device.counters
    # A link that is down is no fault in itself: a PCIe card without a bridge has only such.
    if (up := counters.after.get("nvlinks_up")) is not None:
        counts = (other.counters.latest("nvlinks_up") for other in _peers(device, alike))
        usual = statistics.median_high([count for count in counts if count is not None] or [0])
        if up < (before := counters.before.get("nvlinks_up") or 0):
            said = f"{before - up} of its {before} NVLinks went down in the burn."
            yield Sign("failed", "nvlink_down", said, _CHECK_NVLINK, 1)
        elif up < usual:
            said = f"It has {counted(up, 'NVLink')} up, and its peers have {usual}."
            yield Sign("failed", "nvlink_down", said, _CHECK_NVLINK)
    replays, recoveries, crc = (
        counters.rise(f"nvlink_{name}") or 0 for name in ("replays", "recoveries", "crc_errors")
    )
    if replays or recoveries or crc > _CRC_ERRORS_IN_A_SECOND * (device.burn.elapsed_seconds or 0):
        counts_of = {"replays": replays, "recoveries": recoveries, "CRC errors": crc}
        listed = ", ".join(f"{name}: {count:,}" for name, count in counts_of.items() if count)
        yield Sign("failed", "nvlink_errors", f"Its NVLinks had errors ({listed}).", _CHECK_NVLINK)
