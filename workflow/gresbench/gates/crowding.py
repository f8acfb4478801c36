"""Cases in which nodes divided a shared resource. Their rates follow how many ran at once."""

from collections.abc import Iterator, Sequence

from gresbench.gates import runs
from gresbench.gates.timeline import DatedRun
from gresbench.gates.trend_gaps import Gap
from gresbench.results.measurement import Measurement
from gresbench.suites import reporting

ADVICE = "To follow it, measure it on one node at a time."


def without_crowded(target: str, timeline: Sequence[DatedRun]) -> list[list[Measurement]]:
    """The target's measurements, by run."""
    by_run = []
    for run in timeline:
        crowded = reporting.crowded_cases(run.measurements)
        of_target = (m for m in run.measurements if m.target == target)
        by_run.append([m for m in of_target if runs.target_and_case(m) not in crowded])
    return by_run


def gaps(target: str, last: DatedRun) -> Iterator[Gap]:
    crowded = reporting.crowded_cases(last.measurements)
    cases = (m for m in last.measurements if runs.target_and_case(m) in crowded)
    for name in dict.fromkeys(m.case.name for m in cases if m.target == target):
        yield Gap("skipped", reporting.CROWDED, ADVICE, name)
