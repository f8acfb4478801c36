"""Faults that a GPU's readings in a burn show, by themselves or beside those of its peers."""

import re
from collections.abc import Iterator, Sequence
from statistics import median_high

from gresbench.analysis.wording import counted, listed, percent
from gresbench.suites.health.burn.devices import Device
from gresbench.suites.health.gpu_errors import CHECK_NVLINK, RESEAT
from gresbench.suites.health.gpus import Sign

_HARD_THROTTLING = {"hw_slowdown", "hw_thermal_slowdown", "hw_power_brake_slowdown"}
_HEAT_THROTTLING = "sw_thermal_slowdown"
_SHARE_OF_SAMPLES, _FALL_FROM_HEAT = 0.03, 0.05
# Since Hopper, the driver's name for such a module does not say SXM.
_SXM = re.compile(r"SXM|\b(H100 80GB HBM3|H200|H800|H20|G?B[23]00)\b(?! (NVL|PCIe))")
_COUNTERS = {
    "ecc_uncorrected": "ECC errors",
    "rows_uncorrected": "remapped rows",
    "pcie_replays": "PCIe replays",
    "nvlinks_up": "NVLinks",
}

COOLING = "Check the fans, the air flow, the heat sink and the power supplies."
_BY_DESIGN = "Check whether the node is built so, or measure it beside another of its kind."
_CHECK_DRIVER = "Check `nvidia-smi -q` on this GPU, and that ECC is on. Then burn it again."


def signs(device: Device, alike: Sequence[Device]) -> Iterator[Sign]:
    """`alike` are the target's devices of the same model, in the same case."""
    # Slots and bridges may differ by design, so the same place of other nodes is the best peer.
    same_place = [d for d in alike if d.index == device.index and d.host != device.host]
    siblings = [d for d in alike if d.index != device.index and d.host == device.host]
    yield from _throttling(device)
    yield from _pcie(device, same_place, siblings)
    yield from _nvlinks(device, same_place, siblings)
    yield from _unread(device, same_place or siblings)


def _throttling(device: Device) -> Iterator[Sign]:
    reasons = set(device.telemetry.get("throttle_reasons") or ())
    heat, share = (device.telemetry.get(key) for key in ("max_temperature_c", "sw_thermal_share"))
    end = f", and reached {heat} °C." if heat else "."
    if reasons & _HARD_THROTTLING:
        names = ", ".join(sorted(reasons & {*_HARD_THROTTLING, _HEAT_THROTTLING}))
        yield Sign("failed", "throttled", f"It was throttled by {names}{end}", COOLING, heat or 0)
    elif _HEAT_THROTTLING in reasons and not was_briefly_hot(device):
        said = f"It was throttled by {_HEAT_THROTTLING}"
        said += "" if share is None else f" in {percent(share)} of the samples"
        is_certain = share is not None or device.fall >= _FALL_FROM_HEAT
        yield Sign(
            "slow" if is_certain else "undecided", "throttled", said + end, COOLING, heat or 0
        )


def was_briefly_hot(device: Device) -> bool:
    """Whether the driver throttled it for heat only for a moment, and its rate held."""
    share, samples = (device.telemetry.get(key) for key in ("sw_thermal_share", "samples"))
    if not share or device.fall >= _FALL_FROM_HEAT:
        return False
    return bool(share < _SHARE_OF_SAMPLES or (samples and round(share * samples) == 1))


def is_below_its_most(device: Device) -> bool:
    link, most = device.pcie_link, device.best_pcie_link
    return bool(link and most and _is_below(link, most))


def _is_below(link: tuple[int, int], other: tuple[int, int]) -> bool:
    return link[0] < other[0] or link[1] < other[1]


def _pcie(
    device: Device, same_place: Sequence[Device], siblings: Sequence[Device]
) -> Iterator[Sign]:
    if not ((link := device.pcie_link) and is_below_its_most(device)):
        return
    elsewhere, beside = ([d.pcie_link for d in ds if d.pcie_link] for ds in (same_place, siblings))
    if better := [each for each in elsewhere or beside if _is_below(link, each)]:
        said = "Its PCIe link ran at Gen {} x{} under load, and its peers' at Gen {} x{}."
        said = said.format(*link, *max(better))
        if elsewhere:
            yield Sign("slow", "pcie_link", said, RESEAT)
        else:
            yield Sign("undecided", "pcie_link", said, f"{_BY_DESIGN} {RESEAT}")


def _nvlinks(
    device: Device, same_place: Sequence[Device], siblings: Sequence[Device]
) -> Iterator[Sign]:
    """Of those that were down from the start. A PCIe card without a bridge has only such."""
    if (up := device.counters.before.get("nvlinks_up")) is None or device.facts.get("mig"):
        return
    elsewhere, beside = (
        [count for d in devices if (count := d.counters.before.get("nvlinks_up")) is not None]
        for devices in (same_place, siblings)
    )
    of_siblings = median_high([count for count in beside if count] or [0])
    is_sxm = bool(_SXM.search(device.measurement.device_name or ""))
    said = f"It has {counted(up, 'NVLink')} up"
    if up < (usual := median_high(elsewhere or [0])):
        yield Sign("failed", "nvlink_down", f"{said}, and its peers have {usual}.", CHECK_NVLINK)
    elif up < of_siblings and (is_sxm or up or not elsewhere):
        said += f", and the node's other GPUs have {of_siblings}."
        if is_sxm:
            yield Sign("failed", "nvlink_down", said, CHECK_NVLINK)
        else:
            yield Sign("undecided", "nvlink_down", said, f"{CHECK_NVLINK} {_BY_DESIGN}")
    elif is_sxm and not up:
        yield Sign("undecided", "nvlink_down", "It is an SXM GPU with no NVLink up.", CHECK_NVLINK)


def _unread(device: Device, peers: Sequence[Device]) -> Iterator[Sign]:
    lacking = [
        title
        for name, title in _COUNTERS.items()
        if device.counters.latest(name) is None
        and 2 * sum(peer.counters.latest(name) is not None for peer in peers) > len(peers)
    ]
    if lacking:
        said = f"Its {listed(lacking)} could not be read, though those of its peers could."
        yield Sign("undecided", "unread_counters", said, _CHECK_DRIVER, len(lacking))
