"""Each precision is the one computed, as its rounding error shows."""

from gresbench.core.record import Record
from gresbench.selftest.evidence import Evidence, Failed, result_of
from gresbench.suites.selftest.catalog import ROUNDING
from gresbench.suites.selftest.rounding import Errors

# Rounding the inputs alone gives 3e-4 with the 11 bits of tf32 and fp16 (8e-4 if they are cut
# off instead), and 2.3e-3 with the 8 bits of bf16. Rounding the sums adds to that.
_BANDS = {"fp32": (0.0, 2e-5), "tf32": (1e-4, 1.4e-3), "bf16": (1.4e-3, 2e-2)}
_FP16_BAND = (1e-4, 5e-3)  # some kernels also sum in fp16
_ALL_LOST = 0.99


def format_of(errors: Errors) -> str | None:
    """The format that gives these errors, if any does. tf32 and fp16 differ only in range."""
    if errors.usual is None or errors.tiny is None:
        return None
    if errors.tiny > _ALL_LOST:
        return "fp16" if _FP16_BAND[0] <= errors.usual < _FP16_BAND[1] else None
    for name, (low, high) in _BANDS.items():
        if low <= errors.usual < high and low <= errors.tiny < high:
            return name
    return None


def check(evidence: Evidence) -> str:
    found = "; ".join(map(_finding, evidence.attempts(ROUNDING)))
    return f"errors of a matrix product and a convolution: {found}"


def _finding(record: Record) -> str:
    asked = record.case.precision
    if record.status == "unsupported" and asked != "fp32":
        return f"{asked} is refused here, and was not tested"
    errors = {name: Errors(**each) for name, each in result_of(record)["rounding_errors"].items()}
    observed = record.observed or {}
    recorded = observed["precision"]
    for operation, each in errors.items():
        stated = observed.get(f"{operation}_precision", recorded)  # if a CNN's record would differ
        if stated != asked and (asked, stated) != ("tf32", "fp32"):
            raise Failed(f"{asked} was asked for, but the record says {stated}")
        if (shown := format_of(each)) != stated:
            raise Failed(
                f"with precision {asked} the record says {stated}, but a {operation} has the "
                f"error of {shown or 'no known format'}: {_spell(each.usual)}, "
                f"and {_spell(each.tiny)} on tiny numbers"
            )
    name = asked if recorded == asked else f"{asked} (runs as {recorded} here, and is recorded so)"
    return f"{name} {' and '.join(_spell(each.usual) for each in errors.values())}"


def _spell(error: float | None) -> str:
    return "not finite" if error is None else f"{error:.1e}"
