"""Holds each node's storage against that of its peers, and says what the test did not show."""

from collections.abc import Iterable, Iterator, Sequence
from statistics import median
from typing import Literal, NamedTuple

from gresbench.analysis.acceptance import unit_of
from gresbench.analysis.faults import Fault
from gresbench.analysis.wording import listed, three_figures
from gresbench.core.plurals import counted
from gresbench.results.measurement import Measurement
from gresbench.results.pooling import grouped, groups
from gresbench.slurm import hostlist
from gresbench.suites.health.storage import blame, readings
from gresbench.suites.health.storage.readings import file_system, is_shared, place, title

FEWEST_NODES = 3
# How far below its peers a node may be. Sound disks differ far more than sound GPUs do.
LOCAL_SHORTFALL, SHARED_SHORTFALL = 0.25, 0.5
_CHECK_THE_DISK = "Check the disk's health, its PCIe link, its RAID state and how full it is."
_MEASURE_ALONE = (
    "Measure again under a new name, one node at a time, while the storage is quiet. "
    "If this node is still slow, check its mount options and its network link."
)


class _Shortfall(NamedTuple):
    measurement: Measurement  # stands for the node's repeats of the case
    evidence: str
    is_certain: bool


def find(measurements: Sequence[Measurement], margin: float) -> Iterable[Fault]:
    measured = [m for m in measurements if m.ok and m.record]
    crowds = readings.crowds(measured)
    for of_folder in groups(measured, lambda m: (m.target, place(m))):
        yield from _wrong_data(of_folder)
        yield from _other_file_systems(of_folder)
        alike = groups(of_folder, lambda m: (m.case.id, m.method, file_system(m)))
        found = [one for peers in alike for one in _shortfalls(peers, crowds, margin)]
        for of_node in groups(found, lambda one: _host(one.measurement)):
            yield _slow_disk(of_node)


def untested(measurements: Sequence[Measurement]) -> list[str]:
    lines = []
    for of_folder in groups(measurements, place):
        where, measured = f"Storage in {place(of_folder[0])}", [m for m in of_folder if m.ok]
        if refused := _titles(m for m in of_folder if m.status == "unsupported"):
            lines.append(
                f"{where} was not tested, and has no figure for {refused}: it is in memory, or "
                "its cache cannot be bypassed."
            )
        if stopped := [m for m in blame.blameless(of_folder) if m.status != "unsupported"]:
            nodes = hostlist.compress(set(map(_host, stopped)))
            lines.append(
                f"{where} did not finish its test on {nodes}. "
                "It is full or may be shared, so no node is blamed."
            )
        alike = groups(measured, lambda m: (m.case.id, m.method, file_system(m)))
        if alone := _titles(p[0] for p in alike if len(set(map(_host, p))) < FEWEST_NODES):
            lines.append(
                f"{where} was not held against other nodes in {alone}: that takes "
                f"{FEWEST_NODES} nodes."
            )
        if shared := list(filter(is_shared, measured)):
            lines.append(
                f"{where} is taken to be shared ({file_system(shared[0])}). Its figures depend on "
                "other nodes and users, may come from its servers' caches, and are not its total."
            )
    return lines


def _shortfalls(
    peers: list[Measurement], crowds: dict[int, int], margin: float
) -> Iterator[_Shortfall]:
    by_node, shared = grouped(peers, _host), is_shared(peers[0])
    if len(by_node) < FEWEST_NODES:
        return
    least = 1 - max(SHARED_SHORTFALL if shared else LOCAL_SHORTFALL, margin)

    def usual_rate(crowd: int) -> float:
        """A peer that had fewer others beside it counts as if it had had to share with as many."""
        return median(
            median(m.headline.value * min(crowds[id(m)] / crowd, 1) for m in repeats)
            for repeats in by_node.values()
        )

    usual = {crowd: usual_rate(crowd) for crowd in {crowds[id(m)] for m in peers}}
    for repeats in by_node.values():
        shares = [m.headline.value / usual[crowds[id(m)]] for m in repeats]
        if median(shares) < least:
            first, rate = repeats[0], median(m.headline.value for m in repeats)
            evidence = (
                f"{three_figures(rate)} {first.case.unit} in {title(first)}, "
                f"{1 - median(shares):.0%} below the median of {len(by_node)} nodes "
                f"({counted(len(repeats), 'repeat')})"
            )
            was_alone = not shared and not all(m.shared_node for m in repeats)
            yield _Shortfall(first, evidence, was_alone and max(shares) < least)


def _slow_disk(found: list[_Shortfall]) -> Fault:
    cases, evidence = [one.measurement for one in found], "; ".join(one.evidence for one in found)
    where = f"Storage in {place(cases[0])}"
    if any(one.is_certain for one in found):
        return _fault("slow", "slow_disk", f"{where} is slow: {evidence}.", _CHECK_THE_DISK, cases)
    if is_shared(cases[0]):
        doubt = "The file system is shared, so the load of others may be the cause."
        remedy = _MEASURE_ALONE
    else:
        doubt = "Its repeats disagree, or other jobs ran on the node."
        remedy = "Measure again under a new name, with `exclusive: true`."
    sentence = f"{where} may be slow: {evidence}. {doubt}"
    return _fault("undecided", "slow_disk", sentence, remedy, cases)


def _wrong_data(of_folder: list[Measurement]) -> Iterator[Fault]:
    for wrong in groups((m for m in of_folder if m.has_wrong_results), _host):
        requests = counted(int(sum(m.metrics["wrong_results"].value for m in wrong)), "request")
        sentence = f"Storage in {place(wrong[0])} gave back other data than was written, in"
        remedy = "Check the kernel's log, the disk or file server, and the node's memory."
        yield _fault("failed", "wrong_results", f"{sentence} {requests}.", remedy, wrong)


def _other_file_systems(of_folder: list[Measurement]) -> Iterator[Fault]:
    """Where a mount is missing, the folder is on the disk beneath it."""
    by_node = grouped(of_folder, _host)
    for usual, on_it in grouped(of_folder, file_system).items():
        if 2 * len(set(map(_host, on_it))) <= len(by_node):
            continue
        for others in groups((m for m in of_folder if file_system(m) != usual), _host):
            sentence = (
                f"Storage in {place(others[0])} is {file_system(others[0])}, and on most nodes "
                f"it is {usual}."
            )
            remedy = "Check that the node has mounted the right file system there."
            yield _fault("undecided", "other_file_system", sentence, remedy, others)
        return


def _fault(
    verdict: Literal["failed", "slow", "undecided"],
    kind: str,
    sentence: str,
    remedy: str,
    of_node: list[Measurement],
) -> Fault:
    cases = tuple(dict.fromkeys(m.case.name for m in of_node))
    return Fault(verdict, kind, sentence, remedy, of_node[0].target, (_host(of_node[0]),), cases)


def _host(measurement: Measurement) -> str:
    return unit_of(measurement).host


def _titles(measurements: Iterable[Measurement]) -> str:
    return listed(list(dict.fromkeys(map(title, measurements))))
