"""The rnn suite in the report: its shapes, its kernels against each other, and convergence."""

import itertools
from collections.abc import Iterable, Iterator, Sequence

import pandas as pd

from gresbench.analysis.comparison import Ratio
from gresbench.analysis.summary import Summary
from gresbench.analysis.wording import three_figures, times
from gresbench.core.record import Record
from gresbench.results.measurement import PERCENTILES, Measurement
from gresbench.results.pooling import groups
from gresbench.suites.rnn.catalog import Shape
from gresbench.suites.rnn.options import RnnOptions
from gresbench.suites.rnn.sweeps import find_sweeps
from gresbench.views import grid, listing, rows
from gresbench.views.grid import Grid
from gresbench.views.listing import Cells, Listing
from gresbench.views.rows import Row, frame, rows_of
from gresbench.views.sections import Sections
from gresbench.views.tables import Tables

_DESCRIPTION = [
    *("model", "mode", "precision", "data", "batch_size", "sequence_length", "input_size"),
    *("hidden_size", "layers", "bidirectional", "dropout"),
]
_RATE_COLUMNS = [
    *(*_DESCRIPTION, "fused", "kernel", "target", "device_kind", "device_name", "throughput"),
    *("ci_low", "ci_high", "unit", "repeats", *PERCENTILES),
    *("run", "suite", "case", "case_id", "series", "environment_id", "data_fingerprint", "tool"),
]
_RATIO_COLUMNS = [
    *(*_DESCRIPTION, "comparison", "target", "kernel", "reference", "reference_kernel"),
    *("ratio", "ci_low", "ci_high", "throughput", "reference_throughput", "unit", "run", "series"),
    *("device_kind", "device_name", "environment_id", "reference_environment_id"),
    *("data_fingerprint", "tool", "case"),
]
_CURVES = ("training_perplexity", "held_out_perplexity")
_CONVERGENCE_COLUMNS = [
    *("run", "target", "environment_id", "device_kind", "device_name", "host", "repeat", "case"),
    *("series", "model", "data", "data_fingerprint", "fused", "kernel", "epoch", *_CURVES),
    *("on_node", "on_device"),
]


def _columns(measurement: Measurement) -> Row:
    options, shape = RnnOptions.of(measurement.case), Shape.of(measurement.case)
    sizes = {"sequence_length": shape.steps, "input_size": shape.input, "hidden_size": shape.hidden}
    return sizes | {k: getattr(options, k) for k in ("layers", "bidirectional", "dropout", "fused")}


def _notes(record: Record) -> list[str]:
    """Such a case is now `unsupported`, but earlier releases stored a figure for it."""
    if record.case.precision == "bf16" and (record.observed or {}).get("kernel") == "cudnn":
        return ["not a bf16 figure: cuDNN computed it in float32, with TF32 allowed"]
    return []


def _tables(
    measured: Sequence[Measurement], summaries: Sequence[Summary]
) -> dict[str, pd.DataFrame]:
    return {
        "rnn": rows.side_by_side(frame(map(rows.of_summary, summaries), _RATE_COLUMNS)),
        "rnn_ratios": frame(_ratios(summaries), _RATIO_COLUMNS),
        "convergence": frame(_epochs(measured), _CONVERGENCE_COLUMNS),
    }


def _ratios(summaries: Sequence[Summary]) -> Iterator[Row]:
    """Of throughput, so above 1 the first named is the faster. `series` is the fused twin's."""
    native = (summary for summary in summaries if not summary.first.imported)
    for twins in groups(native, lambda s: (s.case.without("fused").series, s.work)):
        for summary, reference in itertools.permutations(twins, 2):
            if comparison := _comparison(summary, reference):
                yield rows.of_ratio(Ratio.of(summary, reference), margin=0) | {
                    "comparison": comparison,
                    "series": summary.case.without("fused").series,
                    "reference_kernel": reference.first.kernel,
                    "case": summary.case.name,
                }


def _comparison(summary: Summary, reference: Summary) -> str | None:
    fused, reference_fused = (RnnOptions.of(side.case).fused for side in (summary, reference))
    if summary.setting == reference.setting:
        return "fused_over_unfused" if fused else None
    is_cpu_over_gpu = (summary.first.device_kind, reference.first.device_kind) == ("cpu", "gpu")
    # The fused CPU kernel is held against both GPU kernels, and the unfused one against its like.
    return "cpu_over_gpu" if is_cpu_over_gpu and (fused or not reference_fused) else None


def _epochs(measured: Iterable[Measurement]) -> Iterator[Row]:
    """A row for each epoch of each language model's repeat."""
    for measurement in measured:
        result: Row = dict(measurement.record.result or {}) if measurement.record else {}
        curves = zip(*(result.get(curve, ()) for curve in _CURVES), strict=True)
        for epoch, values in enumerate(curves, start=1):
            point = dict(zip(_CURVES, values, strict=True))
            yield rows.of_measurement(measurement) | point | {"epoch": epoch}


def _page(tables: Tables) -> Iterator[Grid]:
    rates, ratios, epochs = (
        tables.of_suites[name] for name in ("rnn", "rnn_ratios", "convergence")
    )
    target, kernel = grid.target(tables), grid.text("Kernel", "kernel")
    latencies = (grid.number(f"p{number} ms", key) for key, number in PERCENTILES.items())
    columns = [grid.series(tables), target, kernel, grid.RATE, grid.UNIT, *latencies]
    yield grid.grid(rows_of(rates), columns, "Recurrent layers")
    columns = [
        *(grid.case(tables), target, kernel, grid.text("Over", "reference")),
        *(grid.text("Its kernel", "reference_kernel"), grid.number("Ratio", "ratio", times, "")),
    ]
    yield grid.grid(rows_of(ratios), columns, "Recurrent kernels against each other")
    columns = [
        *(grid.case(tables), target, grid.number("Repeat", "repeat", grid.whole)),
        grid.number("Epochs", "epoch", grid.whole),
        grid.number("Training perplexity", "training_perplexity"),
        grid.number("Held out", "held_out_perplexity"),
    ]
    last = epochs.drop_duplicates(["target", "case", "repeat", "on_node", "on_device"], keep="last")
    yield grid.grid(rows_of(last), columns, "Language models, at their last epoch")


def _listed(row: Row, tables: Tables) -> Cells:
    return {
        "case": tables.readable_names[row["case"]],
        "of": f"{row['kernel']} on {row['target']}",
        "over": f"{row['reference_kernel']} on {row['reference']}",
        "ratio": f"{three_figures(row['ratio'])}x",
        **listing.interval(row),
    }


def _swept(tables: Tables) -> set[str]:
    sweeps = find_sweeps(tables, tables.of_suites["rnn"])
    return {case_id for sweep in sweeps for case_id in sweep.rows["case_id"]}


SECTIONS = Sections(
    columns=_columns,
    notes=_notes,
    tables=_tables,
    page=_page,
    terminal=[Listing("RNN ratios", "rnn_ratios", _listed)],
    drawn_apart=_swept,
)
