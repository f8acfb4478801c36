"""Holds each result against what the hardware suite measured on the same target and device."""

import math
from collections.abc import Sequence
from dataclasses import replace

from gresbench.analysis.comparison import WIDER
from gresbench.analysis.summary import Cell, Row, grouped
from gresbench.analysis.wording import counted, three_figures
from gresbench.suites.hardware.catalog import IMAGE_SIZE
from gresbench.suites.hardware.catalog import SUITE as HARDWARE

COLUMNS = [
    *("run", "target", "device_kind", "device_name", "model", "precision", "data", "size_bytes"),
    *("devices", "nodes", "throughput", "ci_low", "ci_high", "unit", "repeats", "kernel"),
    *("transport", "suite", "case", "case_id", "environment_id", "data_fingerprint", "tool"),
]
_GIGA = 1e9
_READING_DOMINATES = 2  # from memory, a core reads some ten times as fast as it decodes
_AMPLE = 2  # times the cores needed: enough for larger images, jitter, and hardware threads


class Ceilings:
    def __init__(self, cells: Sequence[Cell]) -> None:
        measured = (cell.row for cell in cells if cell.row["suite"] == HARDWARE)
        self._rows = {_place(own[0]): own for own in grouped(measured, _place)}

    def _of(self, model: str, row: Row, *same: str) -> list[Row]:
        found = self._rows.get(_place(row | {"model": model}), [])
        return [own for own in found if all(own[key] == row[key] for key in same)]

    def arithmetic(self, row: Row) -> float | None:
        """GFLOP/s of one device, if the precision that `row` computed in was measured."""
        precision, rows = row["computed_precision"], self._of("gemm", row)
        if precision not in (own["computed_precision"] for own in rows):
            return None
        # A device that emulates this precision is faster in the wider ones.
        usable = (precision, *WIDER.get(precision, ()))
        return float(max(own["throughput"] for own in rows if own["computed_precision"] in usable))

    def per_core(self, model: str, row: Row) -> float | None:
        """Images a second, of the very data that `row` read."""
        rates = [own["throughput"] for own in self._of(model, row, "data_fingerprint")]
        return max(rates, default=None)

    def bus(self, row: Row, size: float) -> Row | None:
        """The all-reduce over as many devices and nodes, at the nearest message size."""
        rows = self._of("all_reduce", row, "devices", "nodes")
        return min(rows, key=lambda own: abs(math.log(own["size_bytes"] / size)), default=None)


def _place(row: Row) -> tuple[str, ...]:
    return row["target"], row["device_name"], row["model"]


def with_shares(cells: Sequence[Cell], ceilings: Ceilings) -> list[Cell]:
    def shares(row: Row) -> Row:
        rate = ceiling = None
        if row["flops_per_sample"]:
            rate = row["throughput"] * row["flops_per_sample"] / row["devices"] / _GIGA
            ceiling = ceilings.arithmetic(row)
        share = rate / ceiling if rate and ceiling else None
        return {"gflops_per_device": rate, "ceiling_gflops": ceiling, "share_of_ceiling": share}

    return [replace(cell, row=cell.row | shares(cell.row)) for cell in cells]


def on_input(row: Row, ceilings: Ceilings) -> tuple[str, str | None]:
    """What the ceilings say of a case that its input holds back, and the cause if they know it."""
    decodes, reads = (ceilings.per_core(model, row) for model in ("decode", "read"))
    if not decodes or not row["cpus"]:
        return "", None
    reading = f" Reading alone gave {three_figures(reads)} images/s." if reads else ""
    if reads and reads < _READING_DOMINATES * decodes:  # so `decodes` says little of the core
        return f"{reading} With decoding, one core gave {three_figures(decodes)}.", "storage"
    needed = row["reference_throughput"] / row["devices"] / decodes
    had = row["cpus"] * row["nodes"] / row["devices"]
    said = f" One core decodes {three_figures(decodes)} images/s at {IMAGE_SIZE} pixels, so"
    if row["device_kind"] == "cpu":
        return f"{said} that takes {needed:.2g} of the {had:g} that each device computes on.", None
    said += f" this GPU needs {counted(math.ceil(needed), 'core')} to be fed"
    said += f"; the job had {had:g}{' for each' * (row['devices'] > 1)}."
    if needed > had:
        return said, "cores"
    return said + reading, "storage" if had >= _AMPLE * needed else None


def on_exchange(row: Row, ceilings: Ceilings) -> str:
    """The same for a case that scales poorly."""
    by_all_reduce = row["exchange"] in (None, "nccl", "ring")  # None is Keras' own
    if row["scaling"] == "independent" or not by_all_reduce or not row["parameters"]:
        return ""
    # Only the tuned step sends fp16 gradients as they are.
    is_half = row["precision"] == "fp16" and row["suite"] in ("cnn", "transformer")
    size, count = row["parameters"] * (2 if is_half else 4), row["devices"]
    if (bus := ceilings.bus(row, size)) is None:
        return ""
    exchange = size * 2 * (count - 1) / count / (bus["throughput"] * _GIGA)
    lost = row["elapsed_seconds"] / row["steps"] * (1 - row["efficiency"])
    return (
        f" At the measured bus bandwidth of {three_figures(bus['throughput'])} GB/s, its "
        f"{three_figures(size / 1e6)} MB of gradients take {three_figures(1000 * exchange)} ms; "
        f"a step loses {three_figures(1000 * lost)} ms."
    )
