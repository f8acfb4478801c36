"""The health suite in the report and the gates. Each test's folder has its own part."""

from collections.abc import Iterator, Sequence

import pandas as pd

from gresbench.analysis.faults import Fault
from gresbench.analysis.summary import Summary
from gresbench.core.case import Case
from gresbench.results.measurement import Measurement
from gresbench.suites.health import catalog, gpu_errors, overview, rates
from gresbench.suites.health.links.catalog import COPIES
from gresbench.suites.health.storage import blame
from gresbench.suites.health.storage import report as storage
from gresbench.views.grid import Grid
from gresbench.views.sections import Sections
from gresbench.views.tables import Tables

_REPORTS = {test: catalog.part(test, "report") for test in catalog.TESTS}
_FAULTS = {test: catalog.part(test, "faults") for test in catalog.TESTS}
_WITHOUT = {
    "burn": "No burn test gave a figure, so nothing checked for wrong results, heat or errors "
    "under full load.",
    "links": "No links test gave a figure, so copies to and between devices, and the paths "
    "between nodes, were not tested by themselves.",
    "storage": "No storage test gave a figure, so reads, checkpoints and small files were not "
    "tested by themselves.",
}


def _of_test(test: str, measurements: Sequence[Measurement]) -> list[Measurement]:
    return [m for m in measurements if m.case.model == test and not m.imported]


def _tables(
    measurements: Sequence[Measurement], summaries: Sequence[Summary]
) -> dict[str, pd.DataFrame]:
    tables: dict[str, pd.DataFrame] = {}
    for test, report in _REPORTS.items():
        pooled = [summary for summary in summaries if _of_test(test, [summary.first])]
        tables |= report.tables(_of_test(test, measurements), pooled)
    return tables


def _page(tables: Tables) -> Iterator[Grid]:
    for report in _REPORTS.values():
        yield from report.page(tables)


def _faults(measurements: Sequence[Measurement], margin: float) -> Iterator[Fault]:
    errors = list(gpu_errors.find(measurements))
    yield from errors
    said = {(fault.kind, fault.target, fault.hosts, fault.device) for fault in errors}
    for test, faults in _FAULTS.items():
        if own := _of_test(test, measurements):
            found = faults.find(own, margin)
            yield from (f for f in found if (f.kind, f.target, f.hosts, f.device) not in said)


def _untested(measurements: Sequence[Measurement]) -> Iterator[str]:
    for test, faults in _FAULTS.items():
        own = _of_test(test, measurements)
        if not any(measurement.ok for measurement in own):
            yield _WITHOUT[test]
        if own:
            yield from faults.untested(own)


def _has_peers(case: Case) -> bool:
    """The burn and the copies have limits of their own. A node's all-reduce has none."""
    if case.model == "storage":
        return storage.has_peers(case)
    return case.model != "burn" and case.options.get("test") not in COPIES


SECTIONS = Sections(
    notes=lambda record: storage.notes(record) if record.case.model == "storage" else [],
    tables=_tables,
    answers=overview.ANSWERS,
    page=_page,
    terminal=[overview.LISTING],
    lists_rates=False,
    shown_metrics={name for report in _REPORTS.values() for name in report.SHOWN_METRICS},
    tests_nodes=True,
    faults=_faults,
    untested=_untested,
    loads_devices=lambda case: case.model == "burn",
    has_peers=_has_peers,
    keeps_baseline=lambda case: case.model != "storage",
    blameless=blame.blameless,
    untestable=blame.untestable,
    crowded=blame.crowded,
    rates=rates.of,
)
