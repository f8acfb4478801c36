"""Possible faults that several nodes have in the same words, told as one."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from gresbench.analysis.faults import Fault
from gresbench.results.measurement import Measurement
from gresbench.results.pooling import groups
from gresbench.slurm import hostlist
from gresbench.views.faults import place_of


def cause_of(fault: Fault) -> Fault:
    """Equal for those that can be told as one. A certain fault, or a GPU's, stands alone."""
    is_apart = fault.is_certain or fault.is_of_a_path or fault.device is not None
    return fault if is_apart else replace(fault, hosts=())


def with_places(faults: Iterable[Fault], measurements: Sequence[Measurement]) -> dict[Fault, str]:
    """For the report only: a gate would take a fault with several hosts for a path's."""
    places = {}
    for first, *others in groups(faults, cause_of):
        hosts = tuple(sorted(host for fault in (first, *others) for host in fault.hosts))
        if others:
            places[replace(first, hosts=hosts)] = hostlist.compress(hosts)
        else:
            places[first] = place_of(first, measurements)
    return places
