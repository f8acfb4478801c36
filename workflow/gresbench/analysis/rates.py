"""What a suite says that a case did, in terms that other people's figures share."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from gresbench.analysis.summary import Summary
from gresbench.core.case import SYNTHETIC, UNKNOWN
from gresbench.machine.published import TERAFLOPS, VALUES_OF_ALL_DEVICES

# These have a rated peak, and are no published result's work: a model does them on its way.
ARITHMETIC, MEMORY_READS = "arithmetic", "memory reads"
_NARROW = ("fp16", "bf16", "fp8")


@dataclass(frozen=True, kw_only=True)
class Rate:
    """The fields mean what the columns of published.csv do, but `value` is never a total.

    It is that of one device, or of one link, or the bus bandwidth of a collective.
    """

    work: str
    value: float
    unit: str
    devices: int
    nodes: int = 1
    precision: str | None = None  # that it was computed in
    variant: str | None = None
    size_bytes: int | None = None
    batch_size: int | None = None
    data: str | None = None
    meaning: str | None = None  # of the value, where the case's name would not tell it
    # Other work that is near enough to be shown beside it, and how each differs.
    akin: Mapping[str, str] = field(default_factory=dict, compare=False)

    @property
    def is_per_device(self) -> bool:
        return self.work not in VALUES_OF_ALL_DEVICES


def of_model(
    summary: Summary, *, variant: str | None = None, akin: Mapping[str, str] | None = None
) -> list[Rate]:
    """A model's training or inference, and its arithmetic if that was counted."""
    case, first = summary.case, summary.first
    # What another tool calls fp32 may have been computed in TF32.
    precision = first.computed_precision or (case.precision if case.precision in _NARROW else None)
    if not (case.devices and precision):
        return []
    per_device = summary.throughput.value / case.devices
    rates = [
        Rate(
            work=f"{case.model} {case.mode}",
            value=per_device,
            unit=case.unit,
            devices=case.devices,
            nodes=case.nodes,
            precision=precision,
            variant=variant,
            batch_size=case.batch_size or None,
            data=first.data_kind or {SYNTHETIC: SYNTHETIC, UNKNOWN: None}.get(case.data, "real"),
            akin={f"{model} {case.mode}": how for model, how in (akin or {}).items()},
        )
    ]
    if first.flops_per_sample and not first.imported:
        value = per_device * first.flops_per_sample / 1e12
        rates.append(
            Rate(
                work=ARITHMETIC,
                value=value,
                unit=TERAFLOPS,
                devices=case.devices,
                nodes=case.nodes,
                precision=precision,
                meaning="of counted operations",
            )
        )
    return rates
