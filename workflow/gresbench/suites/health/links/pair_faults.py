"""Faults between nodes: of a node, which is bad with every partner, or of one path."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from statistics import median_high
from typing import Literal

from gresbench.analysis import pairs
from gresbench.analysis.faults import Fault
from gresbench.analysis.pairs import Pair
from gresbench.analysis.wording import listed, status_in_words, three_figures
from gresbench.results.endings import MAKE_ROOM
from gresbench.results.measurement import WRONG_RESULTS, Measurement
from gresbench.results.pooling import grouped
from gresbench.suites.health.links import limits, rates

Verdict = Literal["failed", "slow", "undecided"]
# A job that never started, was cancelled or met unlike nodes says nothing of the network.
_BROKEN = ("failed", "timeout")
_OF_A_NODE = "Check the node's network adapters, their cables and their switch ports."
_OF_A_PATH = "Check the switches and the cables on the route between these nodes."
_READ_THE_LOG = "Read the log of one of these pairs, and fix the cause that it shows."
_MEASURE_AGAIN = "Under a new `name`, measure node_pair with more `repeats`, for more partners."


@dataclass(frozen=True)
class _Evidence:
    first: Measurement
    rates: dict[Pair, float]
    best: dict[str, float]  # of each node's pairs
    broken: dict[Pair, str]  # the status of those that never gave a figure
    wrong: set[Pair]

    @property
    def usual(self) -> float:
        """A bad node slows all its pairs, but leaves its partners' best ones alone."""
        return median_high(self.best.values())

    def fault(self, verdict: Verdict, kind: str, said: str, remedy: str, hosts: Pair) -> Fault:
        return Fault(verdict, kind, said, remedy, self.first.target, hosts, (self.first.case.name,))

    def outcome(self, pair: Pair) -> str:
        if pair in self.wrong:
            return "gave wrong values"
        if pair in self.broken:
            return status_in_words(self.broken[pair])
        return f"ran at {three_figures(self.rates[pair])} GB/s"

    def told(self, own: Sequence[Pair], node: str | None = None) -> str:
        outcomes = [
            f"{said} with {listed([pairs.partner(node, pair) for pair in alike])}" if node else said
            for said, alike in grouped(own, self.outcome).items()
        ]
        is_slow = any(pair in self.rates and pair not in self.wrong for pair in own)
        usual = f", where {three_figures(self.usual)} GB/s is usual" if is_slow else ""
        return (
            f"The all-reduce between {'two' if node else 'these'} nodes {listed(outcomes)}{usual}"
        )


def find(of_case: Sequence[Measurement], margin: float) -> Iterator[Fault]:
    """`of_case` holds the measurements of one case on one target."""
    by_pair, measured = rates.by_pair(of_case), rates.of_pairs(of_case)
    found = _Evidence(
        of_case[0],
        measured,
        {node: max(measured[p] for p in own) for node, own in pairs.by_node(measured).items()},
        {
            pair: m.status
            for pair, own in by_pair.items()
            for m in own
            if m.status in _BROKEN and pair not in measured and not m.found_disk_full
        },
        {pair for pair, own in by_pair.items() if any(m.has_wrong_results for m in own)},
    )
    yield from _wrong(found)
    yield from _slow_or_broken(found, margin) if measured or found.wrong else _all_broken(found)
    is_full = any(m.found_disk_full for m in of_case)
    for node in pairs.by_node(by_pair).keys() - pairs.by_node([*measured, *found.broken]).keys():
        said = "No all-reduce with another node gave a figure, so the network is untested."
        remedy = MAKE_ROOM if is_full else "Run again when two nodes are free at once."
        yield found.fault("undecided", "no_pair", said, remedy, (node,))


def _wrong(found: _Evidence) -> Iterator[Fault]:
    blame = pairs.blame(found.rates.keys() - found.wrong, found.wrong)
    for node, own in blame.nodes.items():
        said = f"{found.told(own, node)}. Those gave right values with other nodes."
        yield found.fault("failed", WRONG_RESULTS, said, _OF_A_NODE, (node,))
    # Wrong values may be rare, so a right sum with another partner clears neither node.
    for pair in sorted(pair for pair in found.wrong if not blame.nodes.keys() & set(pair)):
        yield found.fault("failed", WRONG_RESULTS, f"{found.told([pair])}.", _OF_A_PATH, pair)
        for node in pair:
            said = f"{found.told([pair], node)}. Either node, or the path, may be the cause."
            yield found.fault("undecided", WRONG_RESULTS, said, _MEASURE_AGAIN, (node,))


def _all_broken(found: _Evidence) -> Iterator[Fault]:
    """No node may pass. Each gets the same words, so that they are told as one."""
    how = " or ".join(sorted(set(map(found.outcome, found.broken))))
    count = len(found.broken)
    where = "the only pair" if count == 1 else f"all {count:,} pairs"
    said = f"The all-reduce between two nodes {how} in {where} that ran, so no one node is blamed."
    for node in pairs.by_node(found.broken):
        yield found.fault("undecided", "every_pair_failed", said, _READ_THE_LOG, (node,))


def _slow_or_broken(found: _Evidence, margin: float) -> Iterator[Fault]:
    usual = found.usual if found.rates else 0
    slow = {pair for pair, rate in found.rates.items() if rate < limits.floor(usual, margin)}
    blame = pairs.blame(found.rates.keys() - slow, slow | found.broken.keys())
    # A bad node's pairs are no noise, and in a small target they are half of all.
    others = {p: rate for p, rate in found.rates.items() if not blame.nodes.keys() & set(p)}

    def verdict_of(own: Sequence[Pair]) -> Verdict:
        if not (fastest := max(found.rates.get(pair, 0) for pair in own)):
            return "failed"
        rest = [rate for pair, rate in others.items() if pair not in own]
        return limits.verdict(
            fastest / usual, limits.noise_of(rest) if rest else limits.UNKNOWN_NOISE
        )

    def fault(verdict: Verdict, kind: str, said: str, remedy: str, hosts: Pair) -> Fault:
        if verdict == "undecided":
            said, remedy = f"{said} But the pairs vary too much to be sure.", _MEASURE_AGAIN
        return found.fault(verdict, kind, said, remedy, hosts)

    for node, own in blame.nodes.items():
        said = f"{found.told(own, node)}. Each of those did well with another node."
        yield fault(verdict_of(own), "slow_network", said, _OF_A_NODE, (node,))
    for pair in blame.paths:
        # A node that is just about at the floor has pairs on both sides of it.
        is_apart = all(found.rates.get(pair, 0) < (1 - margin) * found.best[n] for n in pair)
        verdict = verdict_of([pair]) if is_apart else "undecided"
        said = f"{found.told([pair])}. Each did better with another node."
        yield fault(verdict, "slow_path", said, _OF_A_PATH, pair)
    for node, own in blame.undecided.items():
        said = f"{found.told(own, node)}. The rounds cannot tell whether this node is the cause."
        yield found.fault("undecided", "slow_network", said, _MEASURE_AGAIN, (node,))
