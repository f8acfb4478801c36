"""Pairs a target's nodes in rounds, so that a bad node can be told from a bad path."""

from collections.abc import Collection, Iterator, Sequence

from gresbench.core.case import Case
from gresbench.core.jobs import Target
from gresbench.suites.planning import planning_of

PARTNERS = 3  # so that two are left for a node whose partner is down or bad

Pair = tuple[str, str]


def takes_pairs(case: Case) -> bool:
    return case.nodes == 2 and planning_of(case.suite).between_pairs(case)


def feasible(
    target: Target, cases: list[Case], nodes: Collection[str | None], notes: list[str]
) -> list[Case]:
    """Without the cases between pairs, if `each_node` found only one node."""
    if len(nodes) != 1 or not any(map(takes_pairs, cases)):
        return cases
    notes.append(f"{target.name} has one node, so nothing is measured between pairs of nodes")
    return [case for case in cases if not takes_pairs(case)]


def round_count(nodes: int, repeats: int) -> int:
    """Of an odd number of nodes, another one rests in each round. That takes one round more."""
    return max(repeats, min(PARTNERS, nodes - 1)) + nodes % 2 if nodes > 1 else 0


def count(nodes: int, repeats: int) -> int:
    return round_count(nodes, repeats) * (nodes // 2)


def rounds(nodes: Sequence[str], repeats: int) -> Iterator[list[Pair]]:
    """A round robin: no node is in two pairs of a round, and no pair recurs before all have met.

    The nodes stand in a circle of odd length. In each round they pair off to both sides of one of
    them, which rests, or meets the node that the circle had no room for.
    """
    size = len(nodes) - 1 + len(nodes) % 2
    for number in range(round_count(len(nodes), repeats)):
        places = [((number - k) % size, (number + k) % size) for k in range(1, size // 2 + 1)]
        if size < len(nodes):
            places.append((number % size, size))
        yield [(nodes[first], nodes[second]) for first, second in sorted(map(sorted, places))]
