"""Deals a target's nodes out to our jobs, so that no two of them meet and repeats spread.

A queued job gets a set of nodes of its own, and SLURM picks among them. One named node each would
do too, but on a busy cluster it would wait for that node while others came free.
"""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

from gresbench.slurm.cluster import Node


@dataclass(frozen=True)
class Want:
    job: str
    count: int  # of nodes
    pool: list[Node]  # that can take it
    visits: Counter[str] = field(default_factory=Counter)  # by the job's other repeats
    shares: bool = False  # whether it may run beside another that shares
    slow: frozenset[str] = frozenset()  # nodes that are not worth waiting for, to spread repeats


@dataclass(frozen=True)
class Holding:
    nodes: frozenset[str]
    shares: bool = False


def options(want: Want, held: Sequence[Holding]) -> list[str]:
    """The free nodes among those that its repeats have used least, idle ones first."""
    taken = {name for own in held if not (own.shares and want.shares) for name in own.nodes}
    visits = sorted(want.visits[node.name] for node in want.pool if node.name not in want.slow)
    enough = visits[want.count - 1] if len(visits) >= want.count else math.inf
    free = [n for n in want.pool if n.name not in taken and want.visits[n.name] <= enough]
    free.sort(key=lambda n: (n.name in want.slow, n.state[:4] != "idle", n.state[:5] == "alloc"))
    return [node.name for node in free]


def deal(
    wants: Sequence[Want], held: Sequence[Holding], most: float = math.inf
) -> dict[str, frozenset[str]]:
    """Nodes for those jobs, in order, that can have enough now; for at `most` so many jobs."""
    held, dealt = list(held), dict[str, frozenset[str]]()
    for index, want in enumerate(wants):
        if len(dealt) >= most:
            break
        if not (free := options(want, held)):
            continue
        if len(free) >= want.count:
            names = set(free)
            rivals = sum(any(n.name in names for n in other.pool) for other in wants[index:])
            share = len(free) // int(min(rivals, most - len(dealt)))
            dealt[want.job] = frozenset(free if want.shares else free[: max(want.count, share)])
        # A job of several nodes keeps those that are free, or smaller jobs would starve it.
        held.append(Holding(dealt.get(want.job, frozenset(free)), want.shares))
    return dealt
