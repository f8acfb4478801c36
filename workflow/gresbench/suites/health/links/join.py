"""Makes one result from those of a link test's processes."""

from collections.abc import Mapping, Sequence
from typing import Any, cast

from gresbench.core.case import Case
from gresbench.core.interfaces import Joined
from gresbench.core.metric import Metric
from gresbench.core.record import Result
from gresbench.results.measurement import WRONG_RESULTS
from gresbench.suites.health.links import catalog
from gresbench.suites.health.links.catalog import BANDWIDTH, BUS_BANDWIDTH, UNIT


def join(case: Case, merged: Result, results: Sequence[Mapping[str, Any]]) -> Joined:
    wrong = sum(result[WRONG_RESULTS] for result in results)
    joined: dict[str, Any] = {**merged, WRONG_RESULTS: wrong}
    if catalog.links_of(case):
        for key in ("link_bandwidth", "link_wrong_results"):
            # Only the process that timed and checked a link has a value for it.
            by_link = zip(*(result[key] for result in results), strict=True)
            joined[key] = [next(v for v in values if v is not None) for values in by_link]
        headline = Metric(BANDWIDTH, min(joined["link_bandwidth"]), UNIT, "higher")
    else:
        rate = merged["samples"] / merged["elapsed_seconds"]
        headline = Metric(BUS_BANDWIDTH, rate, UNIT, "higher")
    return cast(Result, joined), [headline, Metric(WRONG_RESULTS, wrong, "values", "lower")]
