"""The command suite in the report: what gresbench could only assume."""

from collections.abc import Iterator, Mapping
from typing import Any

from gresbench.core.plurals import counted
from gresbench.core.record import Record
from gresbench.views.sections import Sections

_LOW_UTILISATION = 0.05
_LOW_SHARE_OF_THE_BUSIEST = 0.25


def _on_utilisation(record: Record) -> Iterator[str]:
    """Without the figures, so that repeats share one note."""
    shares = (gpu.get("utilisation") for gpu in record.telemetry or ())
    busy = [share for share in shares if share is not None]
    if low := sum(share < _LOW_UTILISATION for share in busy):
        yield (
            f"{counted(low, 'GPU')} worked for under {_LOW_UTILISATION:.0%} of the program's run, "
            "so check that it computes there"
        )
    elif low := sum(share < _LOW_SHARE_OF_THE_BUSIEST * max(busy) for share in busy):
        yield (
            f"{counted(low, 'GPU')} worked far less than the busiest, "
            "so check that the program uses them all"
        )


def _notes(record: Record) -> Iterator[str]:
    result: Mapping[str, Any] = record.result or {}
    if unchecked := result.get("unchecked_gpus"):
        yield f"whether the program used {counted(unchecked, 'GPU')} could not be checked"
    yield from _on_utilisation(record)
    if record.case.devices == 1:
        return
    if record.metrics and record.metrics[0].better == "lower":
        if record.case.scaling == "strong":
            yield "its scaling assumes the same total work on any number of devices"
        else:
            yield "it has no scaling, since its work may grow with the devices, so print a rate"
    if not record.case.program:  # a public copy
        return
    headline, matches = record.case.program["metrics"][0], result["rank_matches"]
    if len(matches) > 1 and "combine" not in headline:
        yield (
            f"the value that {sum(map(bool, matches))} of {len(matches)} processes printed is "
            "taken for the whole case, so set `combine`"
        )
    if max(matches) > 1 and len(matches) < record.case.devices and "match" not in headline:
        yield "the last of several matches is taken for all of a process's devices, so set `match`"


SECTIONS = Sections(notes=lambda record: list(_notes(record)))
