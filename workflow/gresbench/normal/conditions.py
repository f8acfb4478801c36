"""What a result's own records show that would explain a gap, or forbid reading it as normal."""

from collections.abc import Iterator

from gresbench.machine.published import DEVICE_TO_HOST, GIGABYTES, HOST_TO_DEVICE
from gresbench.normal.matching import Result

_OF_THE_RATED_POWER = 0.95


def of(result: Result) -> Iterator[str]:
    repeats, rating = result.summary.repeats, result.card.rating
    gpus = [gpu for repeat in repeats if repeat.record for gpu in repeat.record.gpus]
    if any(repeat.has_wrong_results for repeat in repeats):
        yield "some results were wrong, so a normal speed does not mean a healthy node"
    if any(repeat.input_bound for repeat in repeats):
        yield "the GPUs waited for input data, so this is not their full speed"
    limits = {watts for gpu in gpus if (watts := gpu.get("power_limit_watts"))}
    rated = rating.tdp_watts if rating and result.rate.unit != GIGABYTES else None
    if rated and limits and min(limits) < _OF_THE_RATED_POWER * rated:
        limit = f"{'as low as ' * (len(limits) > 1)}{min(limits):.0f} W"
        yield f"the power limit is {limit} here, and the card is rated for {rated:.0f} W"
    if result.rate.work in (HOST_TO_DEVICE, DEVICE_TO_HOST):
        slower = [
            (host, card)
            for gpu in gpus
            if (host := gpu.get("max_pcie_generation"))
            and host < (card := gpu.get("card_pcie_generation") or 0)
        ]
        if slower:
            yield "a host limits its PCIe {1} card to PCIe {0}".format(*min(slower))
