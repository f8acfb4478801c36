"""A made-up delivery of nodes, for tests of `accept`. No figure here was measured."""

import itertools
import random

from gresbench.core.jobs import Target
from gresbench.core.metric import Metric
from gresbench.results import records
from helpers import a_case, a_record

CASE = a_case("resnet50", precision="fp16", batch=256)
TARGET = Target("h100", "gpu", [1], "new")


def card(host, device):
    number = int(host.removeprefix("gpu")) * 10 + device
    return {
        "name": "Made-up GPU",
        "uuid": f"GPU-{number:08x}-0000-4000-8000-000000000000",
        "serial": f"16500000{number:05}",
        "pci_bus_id": f"0000:{0x18 + 0x20 * device:02x}:00.0",
        "driver": "595.80",
        "power_limit_watts": 700.0,
        "max_pcie_width": 16,
    }


def measured(host, rate, *, repeat=1, device=None, case=CASE, metrics=None, **more):
    """One repeat on a node. `metrics` gives counts, by name, after the throughput."""
    cards = [card(host, (device or 0) + n) for n in range(case.devices_per_node)]
    counts = [Metric(name, value, "values", "lower") for name, value in (metrics or {}).items()]
    settings = {
        "run": "delivery",
        "target": TARGET,
        "kind": "gpu",
        "device": "Made-up GPU",
        "host": host,
        "on_node": host,
        "on_device": device,
        "hardware": [{"name": host, "gpus": cards}],
        "telemetry": [{"sm_clock_mhz": 1980, "pcie_width": 16, "throttle_reasons": []}]
        * len(cards),
        "metrics": [Metric("throughput", rate, case.unit, "higher"), *counts] if counts else [],
    }
    return a_record(case, rate=rate, repeat=repeat, **settings | more)


def nodes(*rates, repeats=3, noise=0.005, devices=(None,), first=1, **more):
    """A node for each rate, from gpu01 on."""
    chance = random.Random(0)
    every = itertools.product(enumerate(rates, first), devices, range(1, repeats + 1))
    return [
        measured(f"gpu{n:02}", rate * chance.lognormvariate(0, noise), repeat=r, device=d, **more)
        for (n, rate), d, r in every
    ]


def write(run, made):
    for record in made:
        records.write(record, run)
    return run
