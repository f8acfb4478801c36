"""The link tests, known without loading a framework."""

from typing import NamedTuple

from gresbench.core.case import Case
from gresbench.suites.health.options import HealthOptions

HOST_TO_DEVICE, DEVICE_TO_HOST = "host_to_device", "device_to_host"
DEVICE_TO_DEVICE, ALL_REDUCE, NODE_PAIR = "device_to_device", "all_reduce", "node_pair"
COPIES = (HOST_TO_DEVICE, DEVICE_TO_HOST, DEVICE_TO_DEVICE)
TESTS = (*COPIES, ALL_REDUCE, NODE_PAIR)
BANDWIDTH, BUS_BANDWIDTH = "bandwidth", "bus_bandwidth"
UNIT = "GB/s"
SECONDS = 10


class Link(NamedTuple):
    """Its ends are devices, by their places on the node. None is the host."""

    source: int | None
    target: int | None

    @property
    def devices(self) -> tuple[int, ...]:
        return tuple(end for end in self if end is not None)

    def __str__(self) -> str:
        return " to ".join("the host" if end is None else f"device {end}" for end in self)


def part_of(case: Case) -> str:
    return str(HealthOptions.of(case).test)


def timed_seconds(case: Case) -> int:
    return HealthOptions.of(case).seconds or SECONDS


def links_of(case: Case) -> list[Link]:
    """One for each device, or none in an all-reduce. Between devices they form a ring."""
    count = case.devices
    ends = {
        HOST_TO_DEVICE: [Link(None, device) for device in range(count)],
        DEVICE_TO_HOST: [Link(device, None) for device in range(count)],
        DEVICE_TO_DEVICE: [Link(device, (device + 1) % count) for device in range(count)],
    }
    return ends.get(part_of(case), [])
