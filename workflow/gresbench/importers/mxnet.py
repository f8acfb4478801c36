"""The log of MXNet's Gluon RNN benchmark. Each heading starts a run."""

import re
import statistics
from dataclasses import dataclass, field

from gresbench.core.case import SYNTHETIC
from gresbench.importers.findings import LeftOut
from gresbench.importers.reading import Measurement, Reading
from gresbench.suites.rnn.catalog import Shape

TOOL = "mxnet"
_HEADING = re.compile(r"\b(\w{1,20}) (inference|training|train) benchmark\.\s*$")
_SIZE = r"([1-9]\d{0,8})"
_RESULT = re.compile(
    rf"For BS = {_SIZE}, Layers = {_SIZE}, Shape=\[{_SIZE}, {_SIZE}, {_SIZE}, {_SIZE}\], "
    r"(SPS|latency)=(\d{1,12}\.\d{1,12}) (?:sps|ms)"
)
_LIKE_A_RESULT = re.compile(r"For BS = .{0,120}(?:SPS|latency)=\d")
_DAMAGED = "a damaged MXNet result; copy the log again, or remove the line"
_NO_HEADING = (
    "an MXNet result with no cell type; restore its heading, such as 'lstm inference benchmark.'"
)


@dataclass
class _Block:
    line: int
    cell: str
    mode: str
    results: list[tuple[tuple[Shape, int, str], float]] = field(default_factory=list)


def parse(lines: list[str], left_out: list[LeftOut]) -> list[Reading]:
    blocks: list[_Block] = []
    for number, line in enumerate(lines, start=1):
        if "benchmark." in line and (heading := _HEADING.search(line)):
            mode = "inference" if heading[2] == "inference" else "training"
            blocks.append(_Block(number, heading[1].lower(), mode))
        elif found := _RESULT.search(line):
            batch, layers, *sizes = map(int, found.groups()[:6])
            if not blocks:
                left_out.append(LeftOut(number, _NO_HEADING))
            elif batch != sizes[0] or float(found[8]) == 0:
                left_out.append(LeftOut(number, _DAMAGED))
            else:
                blocks[-1].results.append(((Shape(*sizes), layers, found[7]), float(found[8])))
        elif _LIKE_A_RESULT.search(line):
            left_out.append(LeftOut(number, _DAMAGED))
    return [_reading(block) for block in blocks if block.results]


def _reading(block: _Block) -> Reading:
    figures: dict[tuple[Shape, int, str], list[float]] = {}
    for key, figure in block.results:
        figures.setdefault(key, []).append(figure)
    return Reading(
        TOOL,
        block.line,
        [[block.cell, block.mode, result] for result in block.results],
        [_measurement(block, *key, values) for key, values in figures.items()],
        printed={"results": [[str(key[0]), *key[1:], values] for key, values in figures.items()]},
        grows=True,
    )


def _measurement(
    block: _Block, shape: Shape, layers: int, timed: str, figures: list[float]
) -> Measurement:
    figure = statistics.median(figures)
    options = {"shape": str(shape), "layers": layers if layers > 1 else None}
    notes = []
    columns = {
        "suite": "rnn",
        "model": block.cell,
        "mode": block.mode,
        "framework": "mxnet",
        "data": SYNTHETIC,
        "data_kind": SYNTHETIC,
        "batch_size": shape.batch,
        "global_batch_size": shape.batch,
        "devices": 1,
        "nodes": 1,
        "scaling": "weak" if block.mode == "training" else "independent",
        "status": "ok",
        "throughput": figure,
        "unit": "sequences/s",
        "sequence_length": shape.steps,
        "input_size": shape.input,
        "hidden_size": shape.hidden,
        "layers": layers,
    }
    if timed == "latency":
        # Read as milliseconds, a batch of 1 would be 15 times faster than a batch of 64.
        columns |= {"throughput": shape.batch / figure, "latency_ms": 1000 * figure}
        options["timed"] = "latency"
        notes.append("the log labels its latency ms, but it is read as seconds")
    if len(figures) > 1:
        notes.append(
            f"the median of {len(figures)} figures from one job, "
            f"the largest {max(figures) / min(figures):.2f} times the smallest"
        )
    return Measurement(columns, options, notes)
