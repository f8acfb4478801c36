"""Turns what a requirement found of pairs of nodes into a finding for each node."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from gresbench.analysis import pairs
from gresbench.analysis.wording import listed
from gresbench.gates.requirement_findings import Finding

_BEST_FIRST = ("pass", "undecided", "fail", "unmeasured")


def by_node(of_case: Sequence[Finding]) -> Iterator[Finding]:
    """A node is judged by its best pair, since its partner may be the bad or the absent one.

    A pair that did not pass keeps its own finding, unless a failed node explains it.
    """
    of_pair: dict[pairs.Pair, Finding] = {f.hosts: f for f in of_case if len(f.hosts) == 2}
    good, bad = ([p for p, f in of_pair.items() if f.verdict == v] for v in ("pass", "fail"))
    blame, failed = pairs.blame(good, bad), set()
    for node, own in pairs.by_node(of_pair).items():
        best = min((of_pair[pair] for pair in own), key=_rank)
        verdict, said = best.verdict, f"with {pairs.partner(node, best.hosts)}, {best.reason}"
        if verdict == "fail" and node in blame.nodes:
            failed.add(node)
            partners = listed([pairs.partner(node, pair) for pair in blame.nodes[node]])
            said += f"; it missed with every partner, and {partners} met it with other nodes"
        elif verdict in ("pass", "fail") and node in blame.undecided:
            best = min((of_pair[pair] for pair in blame.undecided[node]), key=_rank)
            verdict, said = "undecided", f"with {pairs.partner(node, best.hosts)}, {best.reason}"
            said += "; too few pairs passed to tell whether this node is the cause"
        yield replace(best, hosts=(node,), verdict=verdict, reason=said)
    for finding in of_case:
        is_open = finding.verdict in ("fail", "undecided") and not failed & set(finding.hosts)
        if is_open or finding.hosts not in of_pair:
            yield finding


def _rank(finding: Finding) -> tuple[int, float]:
    value = finding.value or 0
    return _BEST_FIRST.index(finding.verdict), -value if finding.bound == "at_least" else value
