"""The overall ratios once more, without the nodes that were found slow."""

from collections.abc import Sequence

import pandas as pd

from gresbench.analysis import comparison, slow_units
from gresbench.analysis.comparison import Ratio
from gresbench.analysis.findings import Finding
from gresbench.analysis.summary import Summary
from gresbench.report import columns, common_rows
from gresbench.views.rows import frame


def overall_without(
    found: Sequence[Finding], summaries: Sequence[Summary], reference: str | None, margin: float
) -> pd.DataFrame:
    """A row for each row of overall.csv to which a slow node contributed."""
    slow = [unit for finding in found for unit in finding.slow_units]
    rows = []
    if slow:
        healthy = slow_units.without(summaries, slow)
        pairs = comparison.with_references(healthy, reference)
        ratios = (Ratio.of(one, base) for one, base in pairs if base and base is not one)
        for mean in comparison.overall(ratios):
            targets = (mean.ratios[0].summary.target, reference)
            if left_out := [unit for unit in slow if unit.target in targets]:
                names = slow_units.names(left_out)
                rows.append(common_rows.of_overall(mean, margin) | {"left_out": names})
    return frame(rows, [*columns.OVERALL, "left_out"])
