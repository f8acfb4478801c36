"""What an llm case did, to be shown beside rated peaks and published results."""

from collections.abc import Iterator

from gresbench.analysis import rates
from gresbench.analysis.rates import Rate
from gresbench.analysis.summary import Summary
from gresbench.machine.published import GIGABYTES
from gresbench.suites.llm.catalog import TINY
from gresbench.suites.llm.options import LlmOptions


def of(summary: Summary) -> Iterator[Rate]:
    """The shares of the peaks are then `mfu` and `bandwidth_share`."""
    case, options = summary.case, LlmOptions.of(summary.case)
    if case.model == TINY and not options.shape:  # a smoke test
        return
    if summary.first.imported:
        lengths = None
    elif case.training:
        lengths = f"{options.sequence_length} tokens"
    else:
        lengths = f"{options.prompt_tokens} in {options.output_tokens} out"
    yield from rates.of_model(summary, variant=lengths)
    result = summary.first.record.result if summary.first.record else None
    share, peak = summary.figure("bandwidth_share"), dict(result or {}).get("peak_gb_per_s")
    if share and isinstance(peak, int | float):
        yield Rate(
            work=rates.MEMORY_READS,
            value=share * peak,
            unit=GIGABYTES,
            devices=case.devices,
            nodes=case.nodes,
            meaning="read while decoding",
        )
