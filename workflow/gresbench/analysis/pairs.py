"""Tells a bad node, which is bad with every partner, from a bad path between two sound nodes."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

Pair = tuple[str, ...]
# One bad pair cannot show whether the node or the path is at fault.
FEWEST_WITNESSES = 2


@dataclass(frozen=True)
class Blame:
    nodes: dict[str, list[Pair]]  # each with its bad pairs
    paths: list[Pair]
    undecided: dict[str, list[Pair]]


def by_node(pairs: Iterable[Pair]) -> dict[str, list[Pair]]:
    found = defaultdict(list)
    for pair in sorted(pairs):
        for node in pair:
            found[node].append(pair)
    return dict(sorted(found.items()))


def partner(node: str, pair: Pair) -> str:
    return pair[pair[0] == node]


def blame(good: Iterable[Pair], bad: Iterable[Pair]) -> Blame:
    """One good pair clears both its nodes, and only a cleared partner counts against a node."""
    cleared, bad = by_node(good), sorted(bad)
    nodes, undecided = {}, {}
    for node, own in by_node(bad).items():
        witnessed = [pair for pair in own if partner(node, pair) in cleared]
        if node not in cleared and len(witnessed) >= FEWEST_WITNESSES:
            nodes[node] = witnessed
        elif node not in cleared:
            undecided[node] = own
        elif len(witnessed) > len(cleared[node]):  # too many paths for chance
            undecided[node] = witnessed
    return Blame(nodes, [pair for pair in bad if cleared.keys() >= set(pair)], undecided)
