"""What an llm case did, to be shown beside rated peaks and published results."""

from collections.abc import Iterator

from gresbench.analysis import rates
from gresbench.analysis.rates import Rate
from gresbench.analysis.summary import Summary
from gresbench.machine.published import GIGABYTES
from gresbench.suites.llm.options import LlmOptions


def of(summary: Summary) -> Iterator[Rate]:
    """The shares of the peaks are then `mfu` and `bandwidth_share`."""
    case, options = summary.case, LlmOptions.of(summary.case)
    if summary.first.imported:
        lengths = None
    elif case.training:
        lengths = f"{options.sequence_length} tokens"
    else:
        lengths = f"{options.prompt_tokens} in {options.output_tokens} out"
    yield from rates.of_model(summary, variant=lengths)
    share, peak = summary.figure("bandwidth_share"), summary.first.details.get("peak_gb_per_s")
    if share and peak:
        yield Rate(
            work=rates.MEMORY_READS,
            value=share * peak,
            unit=GIGABYTES,
            devices=case.devices,
            nodes=case.nodes,
            meaning="read while decoding",
        )
