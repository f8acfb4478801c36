"""What a ceiling's work is called among published results."""

from collections.abc import Iterator

from gresbench.analysis.rates import Rate
from gresbench.analysis.summary import Summary
from gresbench.machine import published
from gresbench.suites.hardware.catalog import size_in_bytes
from gresbench.suites.hardware.options import HardwareOptions

_BANDWIDTHS = {
    "memory": published.MEMORY,
    "host_copy": published.HOST_TO_DEVICE,
    "all_reduce": published.ALL_REDUCE,
}


def of(summary: Summary) -> Iterator[Rate]:
    case, first = summary.case, summary.first
    if first.imported:
        yield from _imported(summary)
    elif case.model == "gemm":
        yield Rate(
            work=published.MATMUL,
            value=summary.throughput.value / 1000,
            unit=published.TERAFLOPS,
            devices=case.devices,
            precision=first.computed_precision,
            variant=published.BEST_SHAPE,
        )
    elif case.model in _BANDWIDTHS:
        size = size_in_bytes(HardwareOptions.of(case).size)
        yield _bandwidth(summary, _BANDWIDTHS[case.model], size)


def _imported(summary: Summary) -> Iterator[Rate]:
    """Only a log says that its figure is bus bandwidth: a typed table's may be the algorithm's."""
    case, size = summary.case, summary.first.details.get("size_bytes")
    is_one_collective = case.model in published.COLLECTIVES and "groups" not in case.options
    if is_one_collective and "bus_bandwidth" in summary.metric_names and case.devices and size:
        yield _bandwidth(summary, case.model, size)


def _bandwidth(summary: Summary, work: str, size: int) -> Rate:
    return Rate(
        work=work,
        value=summary.throughput.value,
        unit=published.GIGABYTES,
        devices=summary.case.devices,
        nodes=summary.case.nodes,
        size_bytes=size,
    )
