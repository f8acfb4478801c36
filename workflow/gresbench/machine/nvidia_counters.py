"""Reads a card's error counters. Any call may hang or crash: only the helper imports it."""

from collections.abc import Sequence
from typing import Any

import pynvml

from gresbench.machine.counters import Reading
from gresbench.machine.nvidia import ask

# For each count: the counters that cards up to Ampere have, and else the first of these fields
# that a newer card has. By number, since an older pynvml lacks their names.
_NVLINK_ERRORS = {
    "nvlink_replays": ((0,), (161,)),
    "nvlink_recoveries": ((1,), (162, 215)),
    "nvlink_crc_errors": ((2, 3), (163,)),
}
_MEMBER_OF_TYPE = {1: "uiVal", 2: "ulVal", 3: "ullVal", 4: "sllVal"}  # by nvmlValueType_t
_ROWS = ("rows_corrected", "rows_uncorrected", "remap_pending", "remap_failed")


def read(card: Any) -> Reading:
    def ecc(kind: int) -> Any:
        return ask("DeviceGetTotalEccErrors", card, kind, pynvml.NVML_VOLATILE_ECC)

    return {
        "ecc_corrected": ecc(pynvml.NVML_MEMORY_ERROR_TYPE_CORRECTED),
        "ecc_uncorrected": ecc(pynvml.NVML_MEMORY_ERROR_TYPE_UNCORRECTED),
        **dict(zip(_ROWS, ask("DeviceGetRemappedRows", card) or (), strict=False)),
        "pcie_replays": ask("DeviceGetPcieReplayCounter", card),
        **_nvlinks(card),
    }


def _nvlinks(card: Any) -> Reading:
    states = [ask("DeviceGetNvLinkState", card, n) for n in range(pynvml.NVML_NVLINK_MAX_LINKS)]
    up, down = [link for link, state in enumerate(states) if state], states.count(0)
    if not (up or down):
        return {}
    errors = {
        name: _total([_errors(card, link, *sources) for link in up])
        for name, sources in _NVLINK_ERRORS.items()
    }
    return {"nvlinks_up": len(up), "nvlinks_down": down, **errors}


def _errors(card: Any, link: int, counters: Sequence[int], fields: Sequence[int]) -> int | None:
    counted = _total([ask("DeviceGetNvLinkErrorCounter", card, link, kind) for kind in counters])
    if counted is not None:
        return counted
    for field in ask("DeviceGetFieldValues", card, [(field, link) for field in fields]) or ():
        if field.nvmlReturn == pynvml.NVML_SUCCESS and field.valueType in _MEMBER_OF_TYPE:
            return int(getattr(field.value, _MEMBER_OF_TYPE[field.valueType]))
    return None


def _total(counts: Sequence[int | None]) -> int | None:
    """None unless all are known."""
    known = [count for count in counts if count is not None]
    return sum(known) if known and len(known) == len(counts) else None
