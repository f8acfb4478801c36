"""Faults that a GPU's readings in a burn show, by themselves or beside those of its peers."""

import re
from bisect import bisect
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import accumulate
from typing import NamedTuple

from gresbench.analysis.wording import listed, percent
from gresbench.core.plurals import counted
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


class _Reading(NamedTuple):
    """What peers are asked about. A fleet has few different ones, so they are counted."""

    pcie_link: tuple[int, int] | None
    nvlinks_up: int | None  # at the start
    counters: frozenset[str]  # that could be read

    @classmethod
    def of(cls, device: Device) -> "_Reading":
        counters = device.counters
        offered = frozenset(name for name in _COUNTERS if counters.latest(name) is not None)
        return cls(device.pcie_link, counters.before.get("nvlinks_up"), offered)


_Peers = Counter[_Reading]


def signs(alike: Sequence[Device]) -> Iterator[tuple[Device, Sign]]:
    """`alike` are the target's devices of the same model, in the same case."""
    readings: dict[tuple[str | None, int | None], _Peers] = defaultdict(Counter)
    for device in alike:
        for key in (device.host, device.index), (device.host, None), (None, device.index):
            readings[key][_Reading.of(device)] += 1
    for device in alike:
        # Slots and bridges may differ by design, so the same place of other nodes is the best peer.
        same_place = readings[None, device.index] - readings[device.host, device.index]
        siblings = readings[device.host, None] - readings[device.host, device.index]
        found = (
            *_throttling(device),
            *_pcie(device, same_place, siblings),
            *_nvlinks(device, same_place, siblings),
            *_unread(device, same_place or siblings),
        )
        yield from ((device, sign) for sign in found)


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


def _pcie(device: Device, same_place: _Peers, siblings: _Peers) -> Iterator[Sign]:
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


def _nvlinks(device: Device, same_place: _Peers, siblings: _Peers) -> Iterator[Sign]:
    """Of those that were down from the start. A PCIe card without a bridge has only such."""
    if (up := device.counters.before.get("nvlinks_up")) is None or device.facts.get("mig"):
        return
    usual, of_siblings = _usual_nvlinks(same_place, 0), _usual_nvlinks(siblings, 1) or 0
    is_sxm = bool(_SXM.search(device.measurement.device_name or ""))
    said = f"It has {counted(up, 'NVLink')} up"
    if usual and up < usual:
        yield Sign("failed", "nvlink_down", f"{said}, and its peers have {usual}.", CHECK_NVLINK)
    elif up < of_siblings and (is_sxm or up or usual is None):
        said += f", and the node's other GPUs have {of_siblings}."
        if is_sxm:
            yield Sign("failed", "nvlink_down", said, CHECK_NVLINK)
        else:
            yield Sign("undecided", "nvlink_down", said, f"{CHECK_NVLINK} {_BY_DESIGN}")
    elif is_sxm and not up:
        yield Sign("undecided", "nvlink_down", "It is an SXM GPU with no NVLink up.", CHECK_NVLINK)


def _usual_nvlinks(peers: _Peers, fewest: int) -> int | None:
    """The upper median, over the peers that have at least the `fewest` up."""
    known = ((peer.nvlinks_up, n) for peer, n in peers.items() if peer.nvlinks_up is not None)
    counts = sorted((up, n) for up, n in known if up >= fewest)
    so_far = list(accumulate(n for _, n in counts))
    return counts[bisect(so_far, so_far[-1] // 2)][0] if counts else None


def _unread(device: Device, peers: _Peers) -> Iterator[Sign]:
    lacking = [
        title
        for name, title in _COUNTERS.items()
        if device.counters.latest(name) is None
        and 2 * sum(count for peer, count in peers.items() if name in peer.counters) > peers.total()
    ]
    if lacking:
        said = f"Its {listed(lacking)} could not be read, though those of its peers could."
        yield Sign("undecided", "unread_counters", said, _CHECK_DRIVER, len(lacking))
