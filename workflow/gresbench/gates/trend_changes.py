"""What changed on the nodes between two runs of a trend."""

from collections.abc import Sequence
from dataclasses import dataclass

from gresbench.analysis.wording import framework_title
from gresbench.gates import changes
from gresbench.gates.changes import Change
from gresbench.gates.trend_series import Place, place_of
from gresbench.results.measurement import Measurement
from gresbench.results.pooling import grouped, groups
from gresbench.slurm import hostlist

# Only a few changes are printed, and an upgrade brings dozens.
_LIKELIEST_FIRST = (
    *("device model", "power limit (W)", "driver", "kernel", "PCIe width", "PCIe generation"),
    *("CPU governor", "transport", "shared node", "RDMA ports", "GPU UUIDs", "hosts", "MIG"),
    *("library", "loaded library", "variable"),
)


@dataclass(frozen=True)
class NodeChange(Change):
    hosts: str | None = None  # if only some of a finding's nodes had it

    @property
    def described(self) -> str:
        within = f", in {framework_title(self.framework)}" if self.framework else ""
        return changes.described(self) + within + (f", on {self.hosts}" if self.hosts else "")


def between(by_run: Sequence[list[Measurement]], before: int, end: int) -> list[NodeChange]:
    """Each place is held against itself, so other nodes are no change, and a mixed fleet hides
    none. One that missed either run is taken from the nearest run that met it.
    """
    by_place = [grouped(each, place_of) for each in by_run]
    earlier = _first_seen(by_place[before::-1])
    later = _first_seen([*by_place[end:before:-1], *by_place[end + 1 :]])
    # Without `each_node`, far runs would bring in changes that came at another time.
    both = [place for place in by_place[before] if place in by_place[end]]
    named = (place for place in earlier if place in later and earlier[place][0].on_node)
    if places := list(dict.fromkeys([*both, *named])):
        found = _merged({p: changes.between(earlier[p], later[p])[0] for p in places})
    else:
        found = [NodeChange(**vars(c)) for c in changes.between(by_run[before], by_run[end])[0]]
    return sorted(found, key=_rank)


def _first_seen(runs: Sequence[dict[Place, list[Measurement]]]) -> dict[Place, list[Measurement]]:
    return {place: measured for run in reversed(runs) for place, measured in run.items()}


def _merged(by_place: dict[Place, list[Change]]) -> list[NodeChange]:
    every = {host for hosts, _ in by_place for host in hosts}
    placed = ((hosts, change) for (hosts, _), found in by_place.items() for change in found)
    merged = []
    for alike in groups(placed, lambda pair: (pair[1].what, pair[1].framework)):
        first, nodes = alike[0][1], {host for hosts, _ in alike for host in hosts}
        was = sorted({value for _, change in alike for value in change.before})
        now = sorted({value for _, change in alike for value in change.after})
        some = hostlist.compress(nodes) if nodes != every else None
        merged.append(NodeChange(first.target, first.what, was, now, first.framework, some))
    return merged


def _rank(change: Change) -> int:
    kind = change.what.partition(": ")[0]
    return _LIKELIEST_FIRST.index(kind) if kind in _LIKELIEST_FIRST else len(_LIKELIEST_FIRST)
