"""What the report and the gates ask of the suites, through `SECTIONS` in each one's report.py."""

import functools
from collections.abc import Iterator, Sequence
from dataclasses import replace

from gresbench import suites
from gresbench.analysis.faults import WORST_FIRST, Fault
from gresbench.results.measurement import Measurement
from gresbench.results.pooling import grouped
from gresbench.views.sections import Sections

CROWDED = "nodes used this shared storage at the same time, so its speed is not judged"


@functools.cache
def sections_of(suite: str) -> Sections:
    return suites.part(suite, "report").SECTIONS if suites.has_part(suite, "report") else Sections()


def tests_nodes(measurement: Measurement) -> bool:
    """Whether its suite looks for faults in it. A typed table can name any suite."""
    return not measurement.imported and sections_of(measurement.case.suite).tests_nodes


def with_peers(measurements: Sequence[Measurement]) -> list[Measurement]:
    """Those whose rates may be held against other nodes'."""
    return [m for m in measurements if sections_of(m.case.suite).has_peers(m.case)]


def blameless(measurements: Sequence[Measurement]) -> set[int]:
    """By `id`: the failures that leave a node unmeasured, and are no fault of it."""
    tests = grouped(filter(tests_nodes, measurements), lambda m: (m.case.suite, m.target))
    return {
        id(m) for (suite, _), alike in tests.items() for m in sections_of(suite).blameless(alike)
    } | {id(m) for m in measurements if m.found_disk_full}


def untestable(measurements: Sequence[Measurement]) -> set[int]:
    """By `id`: those that are listed as not tested, and keep no node from passing."""
    tests = grouped(filter(tests_nodes, measurements), lambda m: (m.case.suite, m.target))
    return {
        id(m) for (suite, _), alike in tests.items() for m in sections_of(suite).untestable(alike)
    }


def crowded_cases(of_run: Sequence[Measurement]) -> set[tuple[str, str]]:
    """By target and id: the cases whose rates cannot be held against another run's."""
    tests = grouped(filter(tests_nodes, of_run), lambda m: m.case.suite)
    crowded = (m for suite, alike in tests.items() for m in sections_of(suite).crowded(alike))
    return {(m.target, m.case.id) for m in crowded}


def faults(measurements: Sequence[Measurement], margin: float) -> list[Fault]:
    """The gravest first."""
    found: list[Fault] = []
    tests = grouped(filter(tests_nodes, measurements), lambda m: (m.case.suite, m.on_device))
    for (suite, on_device), alike in tests.items():
        for fault in sections_of(suite).faults(alike, margin):
            # With `each_device` a record has one GPU, whose place in it says nothing.
            is_apart = on_device is not None and fault.device is not None
            found.append(replace(fault, device=on_device) if is_apart else fault)
    # A node on which nothing ran is not measured, and that is no sign of a fault.
    ran = {
        (m.target, host)
        for m in measurements
        if m.status != "missing"
        for host in (m.on_node, *m.hosts)
    }
    found = [f for f in found if f.is_certain or any((f.target, host) in ran for host in f.hosts)]
    return sorted(dict.fromkeys(found), key=lambda fault: WORST_FIRST.index(fault.verdict))


def untested(of_target: Sequence[Measurement]) -> Iterator[str]:
    """Every suite is asked, since one that did not run has the most to say."""
    tests = grouped(filter(tests_nodes, of_target), lambda m: m.case.suite)
    for suite in suites.FOLDERS:
        yield from sections_of(suite).untested(tests.get(suite, []))
