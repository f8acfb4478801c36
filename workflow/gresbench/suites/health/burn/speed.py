"""Devices that are slower than others, or that slow down under load."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from statistics import median

import numpy as np

from gresbench.analysis.wording import percent, three_figures
from gresbench.suites.health.burn import UNIT
from gresbench.suites.health.burn.devices import Device
from gresbench.suites.health.burn.hardware import COOLING
from gresbench.suites.health.gpus import Sign

_NORMAL_SPREAD = 0.05  # between sound GPUs at their power limit
_NORMAL_FALL = 0.10  # a cold GPU holds a higher clock for the same power
SHORTEST_SPAN_SECONDS = 10  # in less, nothing has warmed up, and a fall is noise
_FEWEST_OTHER_NODES = 2
_REMEDY = "Check its power limit, clocks and cooling, and that nothing else was running on it."


def fall(device: Device, margin: float) -> Iterator[Sign]:
    if device.span_seconds >= SHORTEST_SPAN_SECONDS and device.fall > _NORMAL_FALL + margin:
        said = (
            f"Its {device.measurement.case.precision} rate fell by {percent(device.fall)}, from "
            f"{three_figures(device.first_rate)} {UNIT} in the first {device.span_seconds:.0f} s "
            f"to {three_figures(device.last_rate)} in the last."
        )
        yield Sign("slow", "falling_rate", said, COOLING, device.fall)


def slow_ones(alike: Sequence[Device], margin: float) -> Iterator[tuple[Device, bool, Sign]]:
    """Each with whether the sign is of its whole node. `alike` ran one case, on one model."""
    nodes: dict[str, dict[int, list[Device]]] = defaultdict(lambda: defaultdict(list))
    for device in alike:
        nodes[device.host][device.index].append(device)
    rates = {
        host: {index: median(each.rate for each in repeats) for index, repeats in node.items()}
        for host, node in nodes.items()
    }
    fleet = np.array([rate for node in rates.values() for rate in node.values()])
    owners = np.repeat(range(len(rates)), [len(node) for node in rates.values()])
    for number, (host, node) in enumerate(nodes.items()):
        usual = float(np.median(fleet[owners != number])) if len(rates) > _FEWEST_OTHER_NODES else 0
        in_fleet = {
            index: _against(repeats, usual, "the devices of the other nodes", margin)
            for index, repeats in node.items()
        }
        is_whole_node = len(node) > 1 and all(in_fleet.values())
        if is_whole_node:
            fastest = node[max(node, key=rates[host].__getitem__)]
            sign = in_fleet[fastest[0].index]
            assert sign
            said = sign.sentence.replace("It ran", "Even its fastest device ran", 1)
            yield fastest[0], True, sign._replace(kind="slow_devices", sentence=said)
        for index, repeats in node.items():
            siblings = median([rate for at, rate in rates[host].items() if at != index] or [0])
            in_node = _against(repeats, siblings, "the node's other devices", margin)
            for sign in filter(None, (in_node, None if is_whole_node else in_fleet[index])):
                yield repeats[0], False, sign


def _against(repeats: Sequence[Device], usual: float, others: str, margin: float) -> Sign | None:
    rates, least = [each.rate for each in repeats], usual * (1 - _NORMAL_SPREAD - margin)
    if (rate := median(rates)) >= least:
        return None
    shortfall = 1 - rate / usual
    said = (
        f"It ran {repeats[0].measurement.case.precision} at {three_figures(rate)} {UNIT}, "
        f"{percent(shortfall)} below {others} ({three_figures(usual)})"
    )
    if max(rates) < least:
        return Sign("slow", "slow_device", f"{said}.", _REMEDY, shortfall)
    said += ", but it kept up in some repeats."
    return Sign("undecided", "slow_device", said, f"Burn it again. {_REMEDY}", shortfall)
