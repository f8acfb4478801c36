"""Which cases their input holds back, by their synthetic twins or by their own records."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from gresbench.analysis.comparison import Ratio
from gresbench.analysis.summary import Summary

_TOO_SLOW = 0.9  # of the synthetic twin


@dataclass(frozen=True)
class InputBound:
    summary: Summary
    over_synthetic: Ratio | None  # only if that ratio shows the loss

    @property
    def rate_if_fed(self) -> float | None:
        """The synthetic twin's rate, or else the rate while the device was not waiting."""
        if self.over_synthetic:
            return self.over_synthetic.reference.throughput.value
        busy = 1 - (self.summary.input_wait_share or 0)
        return self.summary.throughput.value / busy if 0 < busy < 1 else None


def find(
    summaries: Sequence[Summary], real_over_synthetic: Iterable[Ratio]
) -> Iterator[InputBound]:
    """Once for a case, even if both its twin and its records show it."""
    behind = {
        ratio.summary: ratio
        for ratio in real_over_synthetic
        if ratio.estimate.value < _TOO_SLOW and not ratio.estimate.high >= 1
    }
    for summary in summaries:
        waited = sum(bool(repeat.input_bound) for repeat in summary.repeats)
        if summary in behind or 2 * waited >= len(summary.repeats):
            yield InputBound(summary, behind.get(summary))
