"""One thing that is wrong, with its evidence and what to try. One cause is one finding."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

from gresbench.analysis.acceptance import Unit
from gresbench.analysis.faults import FAULT, POSSIBLE_FAULT
from gresbench.results.pooling import groups

TITLES = {  # the gravest first
    FAULT: "Faults",
    POSSIBLE_FAULT: "Possible faults",
    "suspect": "Suspect rates",
    "slow_node": "Slow nodes or GPUs",
    "throttling": "Throttling",
    "input_bound": "Input-bound",
    "poor_scaling": "Poor scaling",
    "no_precision_gain": "Mixed precision is no faster",
    "drift": "Drift",
    "never_steady": "No steady state",
    "noisy": "Noisy repeats",
    "one_node": "All repeats on one node",
}


@dataclass(frozen=True)
class Finding:
    kind: str
    sentence: str
    remedy: str
    target: str
    tool: str | None = None
    case: str | None = None  # the name of the worst, unless the finding is about the whole target
    suite: str | None = None
    cases: str | None = None  # the names of all that show it, with spaces between
    hosts: str | None = None  # that it blames, likewise
    explains: int | None = None  # how many findings were folded into it
    slow_units: tuple[Unit, ...] = ()  # that it blames
    due_to: tuple[Unit, ...] = ()  # the slow units without which it would not be found
    severity: float = 0.0  # among those of its kind
    spans_nodes: bool = False  # if that points to another cause
    parts: tuple["Finding", ...] = ()  # one for each case, if it was merged from such


def merged(of_cases: Iterable[Finding]) -> Iterator[Finding]:
    """Those of a target that have the same remedy become one, with the worst case's evidence."""
    for alike in groups(of_cases, lambda f: (f.kind, f.target, f.tool, f.remedy, f.spans_nodes)):
        worst = max(alike, key=lambda finding: finding.severity)
        cases = list(dict.fromkeys(finding.case or "" for finding in alike))
        others = f" This is the worst of {len(cases):,} such cases." * (len(cases) > 1)
        parts = tuple(replace(finding, cases=" ".join(cases)) for finding in alike)
        yield replace(worst, sentence=worst.sentence + others, cases=" ".join(cases), parts=parts)
