"""The errors that a GPU counted or crashed with, in any test. docs/health.md gives the limits."""

import math
import re
from collections.abc import Iterator, Sequence

from gresbench.analysis.faults import Fault
from gresbench.core.plurals import counted
from gresbench.results.measurement import Measurement
from gresbench.suites.health.gpus import Gpu, Sign, faults_of

_MOST_CORRECTED = 10_000
_TOO_MANY_ROWS = 512
_REPLAYS_AT_GEN_3 = 0.48  # for each lane in a minute. It doubles with each generation
_CRC_ERRORS_IN_A_SECOND = 100
_ECC_ERRORS = {"uncorrectable ECC error": r"uncorrectable ECC|ECC_?UNCORRECTABLE"}
_HARDWARE_ERRORS = {
    "uncorrectable NVLink error": r"uncorrectable NVLink|NVLINK_?UNCORRECTABLE",
    "the GPU is lost": r"fallen off the bus|GPU.is.lost",
}
_DEVICE_ERRORS = {"CUDA error": r"CUDA[ _]?error|CUBLAS_STATUS", "HIP error": r"HIP[ _]?error"}
CAUSES = {
    phrase: re.compile(pattern, re.IGNORECASE)
    for phrase, pattern in (_ECC_ERRORS | _HARDWARE_ERRORS | _DEVICE_ERRORS).items()
}

_RESET = "Reset the GPU and burn it again. If the fault returns, have the GPU replaced."
_REPLACE = "Have the GPU replaced."
_READ_XID = f"Look for Xid messages in the node's `dmesg`. {_RESET}"
RESEAT = "Reseat the card and its riser, and check the slot's settings in the BIOS."
CHECK_NVLINK = "Check `nvidia-smi nvlink -s`, the fabric manager, and any bridge."


def find(measurements: Sequence[Measurement]) -> Iterator[Fault]:
    """Over all tests at once, since each of them sees an error that the GPU had before."""
    ran = {(m.target, m.case.id) for m in measurements if m.ok}
    return faults_of(
        (m, gpu.index, sign)
        for m in measurements
        for gpu in _gpus_of(m)
        for sign in (
            *_crash(gpu, has_run=(m.target, m.case.id) in ran),
            *_memory(gpu),
            *_pcie(gpu),
            *_nvlink(gpu),
        )
    )


def _gpus_of(measurement: Measurement) -> list[Gpu]:
    record = measurement.record
    if not record or record.case.nodes > 1:
        return []
    facts, telemetry = record.gpus, record.telemetry or []
    if (index := record.failed_device) is not None:
        return [Gpu(measurement, index, facts[0] if facts else {}, next(iter(telemetry), {}))]
    return [
        Gpu(measurement, at, facts[at] if at < len(facts) else {}, seen)
        for at, seen in enumerate(telemetry)
    ]


def _crash(gpu: Gpu, *, has_run: bool) -> Iterator[Sign]:
    """An error in the software stops every device, and the first of them is not to blame."""
    if gpu.measurement.status != "failed":
        return
    message, counters = gpu.measurement.message or "", gpu.counters
    said = f"It crashed the {gpu.measurement.case.model} test ({message.rstrip('.')})"
    answered, answers = (
        any(count is not None for count in reading.values())
        for reading in (counters.before, counters.after)
    )
    causes = {phrase for phrase, pattern in CAUSES.items() if pattern.search(message)}
    if causes.intersection(_ECC_ERRORS):
        yield Sign("failed", "ecc_uncorrected", f"{said}.", _RESET, math.inf)
    elif causes.intersection(_HARDWARE_ERRORS):
        yield Sign("failed", "crashed", f"{said}.", _READ_XID)
    elif causes.intersection(_DEVICE_ERRORS) and answered and not answers:
        yield Sign("failed", "crashed", f"{said}, and then no longer answered.", _READ_XID)
    elif causes.intersection(_DEVICE_ERRORS) and has_run:
        said += ". The same case ran elsewhere or in another repeat."
        yield Sign("undecided", "crashed", said, _READ_XID)


def _memory(gpu: Gpu) -> Iterator[Sign]:
    counters = gpu.counters
    for kind, most in (("uncorrected", 0), ("corrected", _MOST_CORRECTED)):
        if (count := counters.latest(f"ecc_{kind}") or 0) > most:
            rise, test = counters.rise(f"ecc_{kind}"), gpu.measurement.case.model
            during = "" if rise is None else f", {rise:,} of them in this {test} test"
            said = f"It has had {counted(count, f'{kind} ECC error')} since the driver loaded"
            yield Sign("failed", f"ecc_{kind}", f"{said}{during}.", _RESET, count)
    if counters.latest("remap_failed"):
        yield Sign("failed", "remapped_rows", "It could not remap a bad row of memory.", _REPLACE)
    elif (rows := counters.latest("rows_uncorrected") or 0) >= _TOO_MANY_ROWS:
        said = f"It has remapped {rows:,} rows of memory after uncorrected errors."
        yield Sign("failed", "remapped_rows", said, _REPLACE)
    elif counters.latest("remap_pending"):
        yield Sign("failed", "remapped_rows", "A bad row of memory waits to be remapped.", _RESET)


def _pcie(gpu: Gpu) -> Iterator[Sign]:
    if (seconds := gpu.measurement.elapsed_seconds) is None:  # it crashed, so there is no rate
        return
    generation, width = gpu.pcie_link or gpu.best_pcie_link or (5, 16)
    allowed = _REPLAYS_AT_GEN_3 * 2 ** max(generation - 3, 0) * width * max(seconds / 60, 1)
    if (replays := gpu.counters.rise("pcie_replays") or 0) > allowed:
        said = f"Its PCIe link had {counted(replays, 'replay')}, where {int(allowed)} are allowed."
        yield Sign("failed", "pcie_replays", said, RESEAT, replays)


def _nvlink(gpu: Gpu) -> Iterator[Sign]:
    counters = gpu.counters
    before, up = counters.before.get("nvlinks_up") or 0, counters.after.get("nvlinks_up")
    if up is not None and up < before:
        said = f"{before - up} of its {before} NVLinks went down under load."
        yield Sign("failed", "nvlink_down", said, CHECK_NVLINK)
    replays, recoveries, crc = (
        counters.rise(f"nvlink_{name}") or 0 for name in ("replays", "recoveries", "crc_errors")
    )
    most_crc = _CRC_ERRORS_IN_A_SECOND * (gpu.measurement.elapsed_seconds or math.inf)
    if replays or recoveries or crc > most_crc:
        counts = {"replays": replays, "recoveries": recoveries, "CRC errors": crc}
        listed = ", ".join(f"{name}: {count:,}" for name, count in counts.items() if count)
        said = f"Its NVLinks had errors ({listed})."
        yield Sign("failed", "nvlink_errors", said, CHECK_NVLINK, sum(counts.values()))
