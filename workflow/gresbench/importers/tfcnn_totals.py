"""Totals that no run printed: a wrapper's list, sum or mean of them, or what grep gathered."""

import bisect
import itertools
import math

from gresbench.importers.findings import Findings, LeftOut
from gresbench.importers.tfcnn_runs import Run, Total

_LONGEST_MEAN = 64  # totals, unless it is the mean of all
_NO_RUN = (
    "a 'total images/sec' with no header or command of its own to say what was measured; "
    "import the whole logs, or type the figures into a table (see docs/importing.md)"
)
_NOT_WHOLE = (
    "a 'total images/sec' that is cut short or retyped, since it lacks the tool's two decimals; "
    "copy the log again, or write it as in 310.50"
)


def account_for(strays: list[Total], runs: list[Run], findings: Findings) -> None:
    printed = sorted(total for run in runs for total in run.printed_totals)
    values = {total.value for total in printed}
    sums = [0.0, *itertools.accumulate(total.value for total in printed)]
    findings.totals |= values | {total.value for total in strays}
    findings.is_rearranged |= bool(strays)
    derived = []
    for stray in sorted(strays):
        before = bisect.bisect(printed, stray)
        is_listed = any(round(stray.value + cent, 2) in values for cent in (0, 0.01))
        if is_listed or _is_sum(stray, sums, before) or _is_mean(stray, sums, before):
            derived.append(stray.line)
        else:
            why = _NO_RUN if stray.decimals >= 2 else _NOT_WHOLE
            findings.left_out.append(LeftOut(stray.line, why))
    if derived and runs:
        runs[0].remarks.append(
            f"line {derived[0]}: a total that only lists, adds or averages others is not a run"
        )


def _is_sum(stray: Total, sums: list[float], end: int) -> bool:
    """Of the last few totals before it. awk prints six digits, and others round to a whole."""
    slack = max(0.51 if stray.value.is_integer() else 0.06, 1e-5 * stray.value)
    start = bisect.bisect_left(sums, sums[end] - stray.value - slack)
    return start < end and sums[start] <= sums[end] - stray.value + slack


def _is_mean(stray: Total, sums: list[float], end: int) -> bool:
    counts = (*range(2, min(end, _LONGEST_MEAN)), end) if end else ()
    means = ((sums[end] - sums[end - count]) / count for count in counts)
    return any(math.isclose(mean, stray.value, abs_tol=0.011) for mean in means)
