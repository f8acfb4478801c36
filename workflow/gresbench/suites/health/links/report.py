"""The link tests in the report: a row for each link of each node, and for each pair of nodes."""

from collections.abc import Iterator, Sequence

import pandas as pd

from gresbench.analysis.summary import Summary
from gresbench.results.measurement import WRONG_RESULTS, Measurement
from gresbench.results.pooling import groups
from gresbench.suites.health.links import catalog, rates
from gresbench.suites.health.links.catalog import BANDWIDTH, BUS_BANDWIDTH
from gresbench.views import grid
from gresbench.views.grid import Grid
from gresbench.views.rows import Row, frame, rows_of
from gresbench.views.tables import Tables

SHOWN_METRICS = (BANDWIDTH, BUS_BANDWIDTH, WRONG_RESULTS)
_COLUMNS = [
    *("run", "target", "test", "hosts", "link", "repeat", "metric", "gb_per_s", WRONG_RESULTS),
    *("message_bytes", "transport", "suite", "case", "case_id", "environment_id"),
    *("data_fingerprint", "tool", "framework"),
]
_SLOWEST_SHOWN = 5  # of each case on each target


def tables(measurements: Sequence[Measurement], _: Sequence[Summary]) -> dict[str, pd.DataFrame]:
    rows = (row for measurement in measurements for row in _rows(measurement))
    return {"links": frame(rows, _COLUMNS, [WRONG_RESULTS, "message_bytes"])}


def _rows(m: Measurement) -> Iterator[Row]:
    if not (m.record and m.record.result):
        return
    common = vars(m) | {
        "test": catalog.part_of(m.case),
        "hosts": m.on_node or ",".join(m.hosts),
        "metric": m.headline.name,
        "message_bytes": m.record.result.get("message_bytes"),
        "suite": m.case.suite,
        "case": m.case.name,
        "case_id": m.case.id,
    }
    if not (links := catalog.links_of(m.case)):
        yield common | {"gb_per_s": m.headline.value, WRONG_RESULTS: m.metrics[WRONG_RESULTS].value}
        return
    each = rates.by_link([m], "link_bandwidth"), rates.by_link([m], "link_wrong_results")
    for link, (rate,), (wrong,) in zip(links, *each, strict=True):
        yield common | {"link": str(link), "gb_per_s": rate, WRONG_RESULTS: wrong}


def page(tables: Tables) -> Iterator[Grid]:
    every = rows_of(tables.of_suites["links"])
    shown = [
        row
        for own in groups(every, lambda row: (row["target"], row["case"]))
        for row in sorted(own, key=lambda r: (-r[WRONG_RESULTS], r["gb_per_s"]))[:_SLOWEST_SHOWN]
    ]
    columns = [
        *(grid.target(tables), grid.case(tables)),
        *(grid.text("Nodes", "hosts"), grid.text("Link", "link")),
        *(grid.number("GB/s", "gb_per_s"), grid.number("Wrong values", WRONG_RESULTS, grid.whole)),
    ]
    remark = "An all-reduce's figure is its bus bandwidth. links.csv has every link and pair."
    if shown:
        yield grid.grid(shown, columns, "The slowest links", remark)
