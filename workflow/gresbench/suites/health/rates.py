"""What the work of burn and links is called among published results. Storage has no card."""

from collections.abc import Iterator

from gresbench.analysis.rates import Rate
from gresbench.analysis.summary import Summary
from gresbench.machine import published
from gresbench.suites.health.links import catalog as links

_COPIES = {
    links.HOST_TO_DEVICE: (published.HOST_TO_DEVICE, 1),
    links.DEVICE_TO_HOST: (published.DEVICE_TO_HOST, 1),
    links.DEVICE_TO_DEVICE: (published.LINK, 2),
}


def of(summary: Summary) -> Iterator[Rate]:
    case, record = summary.case, summary.first.record
    if not (record and record.result):
        return
    if case.model == "burn":
        yield Rate(
            work=published.MATMUL,
            value=summary.throughput.value / case.devices / 1000,
            unit=published.TERAFLOPS,
            devices=case.devices,
            precision=summary.first.computed_precision,
            variant=published.FIXED_SHAPE,
        )
    elif case.model == "links":
        yield from _of_links(summary, dict(record.result).get("message_bytes"))


def _of_links(summary: Summary, size: object) -> Iterator[Rate]:
    case, test = summary.case, links.part_of(summary.case)
    size = size if isinstance(size, int) else None
    if test in _COPIES and (slowest := summary.figure(links.BANDWIDTH)):
        work, devices = _COPIES[test]  # the links take turns
        yield Rate(
            work=work,
            value=slowest,
            unit=published.GIGABYTES,
            devices=devices,
            size_bytes=size,
            # Without NVSwitch, as on a board of four, a pair has only a third of a GPU's links.
            variant=f"{case.devices} GPUs" if work == published.LINK else None,
            meaning="a node's slowest link",
        )
    elif bus := summary.figure(links.BUS_BANDWIDTH):
        yield Rate(
            work=published.ALL_REDUCE,
            value=bus,
            unit=published.GIGABYTES,
            devices=case.devices,
            nodes=case.nodes,
            size_bytes=size,
        )
