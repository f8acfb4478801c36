"""Assigns nodes to our jobs, so that no two share a node and repeats use different nodes.

Each queued job gets a set of nodes, and SLURM picks among them. A job with one named node would
wait for that node while others became free.
"""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

from gresbench.slurm.cluster import Node


@dataclass(frozen=True)
class NodeRequest:
    job: str
    count: int  # of nodes
    pool: list[Node]  # that can take it
    visits: Counter[str] = field(default_factory=Counter)  # of each node, by the other repeats
    shares: bool = False  # whether it may run beside another that shares
    slow: frozenset[str] = frozenset()  # nodes that a repeat should not wait for
    # If any, its whole set lies within one. Not --switches: SLURM drops that after max_switch_wait,
    # and `sbatch --test-only` refuses it while every switch has a busy node.
    leaves: Sequence[frozenset[str]] = ()
    is_blind: bool = False  # only some of the pool may suit it, so it gets all that are free
    is_pinned: bool = False  # by `each_node`, to the nodes of its pool


@dataclass(frozen=True)
class HeldNodes:
    nodes: frozenset[str]
    shares: bool = False


def candidates(request: NodeRequest, held: Sequence[HeldNodes]) -> list[str]:
    """The free nodes among those that its repeats have used least, idle ones first."""
    taken = {name for use in held if not (use.shares and request.shares) for name in use.nodes}
    groups = [[node for node in request.pool if node.name in leaf] for leaf in request.leaves]
    groups = groups or [request.pool]
    max_visits = min(_fewest_visits(request, group) for group in groups)
    choices = (
        [
            node
            for node in group
            if node.name not in taken and request.visits[node.name] <= max_visits
        ]
        for group in groups
    )
    free = max(choices, key=lambda nodes: _promise(request, nodes))
    free.sort(key=lambda n: (n.name in request.slow, not _is_idle(n), n.state[:5] == "alloc"))
    return [node.name for node in free]


def _fewest_visits(request: NodeRequest, nodes: list[Node]) -> float:
    """That must be allowed, for the job to find enough of these nodes."""
    visits = sorted(request.visits[node.name] for node in nodes if node.name not in request.slow)
    return visits[request.count - 1] if len(visits) >= request.count else math.inf


def _promise(request: NodeRequest, nodes: list[Node]) -> tuple[int, ...]:
    """Higher for the nodes on which the job is likely to start sooner."""
    quick = [node for node in nodes if node.name not in request.slow]
    counts = len(nodes), len(quick), sum(map(_is_idle, quick))
    return (*(min(count, request.count) for count in counts), len(quick))


def _is_idle(node: Node) -> bool:
    return node.state.startswith("idle")


def precedence(request: NodeRequest, served: set[str]) -> tuple[bool, bool]:
    """Lower goes first. `served` holds the nodes that have run a job of ours.

    A node's own jobs come before those that it shares with others. Of each kind, those for busy
    nodes come last, or they could fill the cap on jobs while idle nodes went unmeasured.
    """
    if not request.is_pinned:
        return False, False
    is_free = all(_is_idle(node) or node.name in served for node in request.pool)
    return request.count > 1, not is_free


def widened(
    request: NodeRequest, nodes: frozenset[str], held: Sequence[HeldNodes]
) -> frozenset[str]:
    """A queued job's set, with the nodes that have come free. It may move to another switch."""
    free = frozenset(candidates(request, held))
    if not request.leaves or any(nodes | free <= leaf for leaf in request.leaves):
        return nodes | free
    return free if len(free) >= request.count else nodes


def assign(
    requests: Sequence[NodeRequest], held: Sequence[HeldNodes], max_jobs: float = math.inf
) -> dict[str, frozenset[str]]:
    """Give nodes to each job, in order, that can have enough now. Stop after `max_jobs` jobs."""
    held, assigned = list(held), dict[str, frozenset[str]]()
    for index, request in enumerate(requests):
        if len(assigned) >= max_jobs:
            break
        if not (free := candidates(request, held)):
            continue
        if len(free) >= request.count:
            names = set(free)
            rivals = sum(any(n.name in names for n in other.pool) for other in requests[index:])
            share = max(request.count, len(free) // int(min(rivals, max_jobs - len(assigned))))
            takes_all = request.shares or request.is_blind
            assigned[request.job] = frozenset(free if takes_all else free[:share])
        elif request.is_pinned:  # its free nodes must not wait for a busy one
            continue
        # A job of several nodes keeps those that are free, or smaller jobs would starve it.
        held.append(HeldNodes(assigned.get(request.job, frozenset(free)), request.shares))
    return assigned
