"""What the link tests found wrong, and what they could not show."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from gresbench.analysis import pairs
from gresbench.analysis.faults import WORST_FIRST, Fault
from gresbench.analysis.wording import listed
from gresbench.core.plurals import counted
from gresbench.results.measurement import Measurement
from gresbench.results.pooling import groups
from gresbench.suites.health.links import catalog, limits, node_faults, pair_faults, rates
from gresbench.suites.health.links.catalog import ALL_REDUCE, DEVICE_TO_DEVICE, NODE_PAIR


def find(measurements: Sequence[Measurement], margin: float) -> Iterator[Fault]:
    found: list[Fault] = []
    ours = (m for m in measurements if not m.imported)
    for of_case in groups(ours, lambda m: (m.target, m.case.id)):
        part = pair_faults if catalog.part_of(of_case[0].case) == NODE_PAIR else node_faults
        found += part.find(of_case, margin)
    sums = {m.case.name: None for m in measurements if catalog.part_of(m.case) == ALL_REDUCE}
    for alike in groups(found, lambda f: (f.kind, f.target, f.hosts, f.device)):
        worst = min(alike, key=lambda fault: WORST_FIRST.index(fault.verdict))
        cases = [name for fault in alike for name in fault.cases]
        if worst.kind == "slow_device_link":  # it slows the all-reduce too
            cases += sums
        said = " ".join(dict.fromkeys(fault.sentence for fault in alike))
        yield replace(worst, sentence=said, cases=tuple(dict.fromkeys(cases)))


def untested(measurements: Sequence[Measurement]) -> list[str]:
    measured = [m for m in measurements if m.ok]
    if not measured:
        return []
    said, parts = [], {catalog.part_of(m.case) for m in measured}
    asked_for = {catalog.part_of(m.case) for m in measurements}
    if empty := [test for test in catalog.TESTS if test in asked_for - parts]:
        said.append(f"Of the link tests, {listed(empty)} gave no figure.")
    if absent := [test for test in catalog.TESTS if test not in asked_for]:
        verb = "were" if absent[1:] else "was"
        said.append(f"Of the link tests, {listed(absent)} {verb} not planned.")
    if rings := [m for m in measured if catalog.part_of(m.case) == DEVICE_TO_DEVICE]:
        if max(m.case.devices for m in rings) > 2:
            said.append("Devices copied only to the next in a ring, not to every other device.")
        if len(rates.by_host(rings)) < limits.FEWEST_NODES:
            said.append(
                f"With fewer than {limits.FEWEST_NODES} nodes to compare, one slow link between "
                "two devices cannot be told from the node's design."
            )
    for of_case in groups(measured, lambda m: m.case.id):
        said += node_faults.slow_on_every_node(of_case)
    met = rates.of_pairs(measured)
    if (nodes := len(pairs.by_node(met))) == 2:
        said.append("Only one pair of nodes was measured, so it has no other to compare with.")
    elif len(met) < (possible := nodes * (nodes - 1) // 2):
        said.append(f"Of {counted(possible, 'path')} between nodes, {len(met):,} were measured.")
    planned = rates.by_pair(m for m in measurements if m.on_pair)
    if lost := len(planned.keys() - met.keys()):
        said.append(f"{counted(lost, 'planned pair')} of nodes gave no figure.")
    return said
