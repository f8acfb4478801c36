"""The llm suite in the report: the largest model of each target, and its speed, memory and cost."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

from gresbench.analysis.wording import percent, three_figures
from gresbench.core.case import Case
from gresbench.core.record import Record
from gresbench.results.pooling import grouped
from gresbench.suites.llm import labels, largest, rates, rows
from gresbench.suites.llm.catalog import TINY
from gresbench.suites.llm.options import LlmOptions, shape_of
from gresbench.views import grid
from gresbench.views.grid import Column, Entry, Grid, Heading
from gresbench.views.listing import Cells, Listing, figure
from gresbench.views.rows import Row, rows_of
from gresbench.views.sections import Answers, Sections
from gresbench.views.tables import SETTING, Tables

_VERBS = {"training": ("train", "trained"), "inference": ("serve", "served")}
_OF_THOSE_TRIED = (
    "Of the models that were tried, each at the fewest devices that ran it, and in its fastest "
    "case there. Ranges are 95% intervals. Compare two targets only where the case is the same."
)
_FIXED_BATCH = "This is a fixed batch, not a server: no request waits or joins later."
_MFU = (
    "MFU counts 6N + 12LdS operations for a token (N parameters, L layers, width d, S tokens), as "
    "PaLM and torchtitan do: attention is not halved for the causal mask, and recomputation is not "
    "counted. It is over the card's rated dense peak in the case's precision, so a CPU, a MIG "
    "slice or an unknown card has none."
)
_OF_THE_CEILING = " The share of the ceiling does halve attention, since devices skip that half."
_BANDWIDTH = (
    "Memory bandwidth counts the weights and the KV cache that a decode step reads. It is over the "
    "card's rated peak, so a CPU, a MIG slice or an unknown card has none."
)
_MEMORY = (
    "Memory is the most that PyTorch reserved on one GPU, or the resident size of a CPU device's "
    "process."
)
_GENERATED = "Rates, cost and energy are for generated tokens, and include the prompt's time."


def _figure(
    heading: str, detail: str, key: str, form: Callable[[Any], str] = three_figures
) -> Column:
    plain, entry = grid.number(heading, key, form, "" if key == "throughput" else f"{key}_")
    return replace(plain, detail=detail), entry


def _with_line(column: Column, line: Callable[[Row], str]) -> Column:
    """With one more line below each figure."""
    heading, entry = column

    def longer(row: Row) -> Entry:
        shown = entry(row)
        return (
            replace(shown, detail=f"{shown.detail}\n{line(row)}".strip()) if shown.text else shown
        )

    return heading, longer


def _share(heading: str, key: str, peak: str, unit: str) -> Column:
    column = _figure(heading, "", key, "{:.1%}".format)
    return _with_line(column, lambda row: f"of {row[peak]:,g} {unit}" if row[peak] else "")


def _memory(row: Row) -> Entry:
    used, estimate = row["used_memory_bytes"], row["estimated_memory_bytes"]
    if used is None:
        return Entry()
    detail = f"estimate {three_figures(estimate / rows.GIB)}" if estimate else ""
    return Entry(three_figures(used / rows.GIB), detail, used)


def _cost(row: Row) -> Entry:
    shown = _figure("", "", "cost_per_million")[1](row)
    return replace(shown, text=shown.text and f"{shown.text} {row['cost_unit'] or ''}".strip())


_RATE = _figure("Tokens/s", "", "throughput")
_PER_DEVICE = _figure("Tokens/s", "per device", "tokens_per_device")
_USED: Column = (Heading("Memory GiB", "per device", is_number=True), _memory)
_OF_A_MILLION: list[Column] = [
    (Heading("Cost", "a million tokens", is_number=True), _cost),
    _figure("GPU kWh", "a million tokens", "kwh_per_million"),
]
_TRAINING = [_RATE, _PER_DEVICE, _share("MFU", "mfu", "peak_tflops", "TFLOP/s"), _USED]
_INFERENCE = [
    *(_RATE, _PER_DEVICE, _figure("Time to first token", "ms", "ttft_ms")),
    _figure("Time per output token", "ms", "tpot_ms"),
    *(_share("Memory bandwidth", "bandwidth_share", "peak_gb_per_s", "GB/s"), _USED),
]


def _largest_by_mode(tables: Tables) -> dict[str, list[Row]]:
    return grouped(rows_of(tables.of_suites["llm_largest"]), lambda row: row["mode"])


def _sentences(tables: Tables) -> Iterator[str]:
    for mode, of_mode in _largest_by_mode(tables).items():
        by_size = sorted(of_mode, key=lambda row: -(row["parameters"] or 0))
        each = (
            f"{title or 'none'} on {', '.join(map(tables.name, alike))}"
            for title, alike in grouped(by_size, lambda row: row["title"]).items()
        )
        yield f"Largest model {_VERBS[mode][1]}, of those tried: {'; '.join(each)}."


def _largest_case(row: Row, tables: Tables) -> Entry:
    if not row["case"]:
        return Entry("None", kind="lost")
    entry = grid.workload(tables.labels[row["case"]])
    if lost := row["oom_repeats"]:
        return replace(entry, detail=f"{entry.detail}; {lost} of its repeats ran out of memory")
    return entry


def _answers(tables: Tables) -> Iterator[Grid]:
    columns = [
        grid.target(tables),
        (Heading("Largest model"), lambda row: _largest_case(row, tables)),
        *(_RATE, *_OF_A_MILLION, grid.text("Next size", "next_size", "prose")),
    ]
    for mode, of_mode in _largest_by_mode(tables).items():
        remark = _OF_THOSE_TRIED + f" {_FIXED_BATCH} {_GENERATED}" * (mode == "inference")
        title = f"The largest model that each target can {_VERBS[mode][0]}"
        yield grid.grid(of_mode, columns, title, remark)


def _page(tables: Tables) -> Iterator[Grid]:
    first = [grid.case(tables), grid.target(tables)]
    training = tables.of_suites["llm_training"]
    shares = tables.summary.loc[tables.summary["case"].isin(training["case"]), "share_of_ceiling"]
    yield grid.grid(
        rows_of(training),
        [*first, *_TRAINING, *_OF_A_MILLION],
        "LLM training",
        f"{_MFU}{_OF_THE_CEILING if shares.notna().any() else ''} {_MEMORY}",
    )
    yield grid.grid(
        rows_of(tables.of_suites["llm_inference"]),
        [*first, *_INFERENCE, *_OF_A_MILLION],
        "LLM inference",
        f"{_FIXED_BATCH} {_GENERATED} {_BANDWIDTH} {_MEMORY}",
    )


def _in_words(entry: Entry, row: Row, tables: Tables) -> str:
    return f"{tables.name(row)}: " + ", ".join(filter(None, (entry.text, entry.detail)))


def _stacked(column: Column, row: Row) -> str:
    """A figure over its details, so that the case keeps some room in a narrow terminal."""
    entry = column[1](row)
    return f"{entry.text}\n{entry.detail}".strip().replace(" to ", " to\n")


def _efficiency(row: Row, tables: Tables) -> str:
    points = rows_of(tables.scaling[tables.scaling["case_id"] == row["case_id"]])
    for point in points:
        baseline = point["baseline_devices"]
        if all(point[key] == row[key] for key in SETTING) and point["devices"] > baseline:
            return f"; {percent(point['efficiency'])} efficient against {baseline}"
    return ""


def _case_and_rate(row: Row, tables: Tables) -> Cells:
    case = _in_words(grid.workload(tables.labels[row["case"]]), row, tables)
    return {"case": case + _efficiency(row, tables), "tokens/s": _stacked(_RATE, row)}


def _listed_memory(row: Row) -> Cells:
    return {"memory\nGiB": _stacked(_USED, row).replace("estimate", "est.")}


def _listed_training(row: Row, tables: Tables) -> Cells:
    mfu = figure(row["mfu"], percent)
    return {
        **_case_and_rate(row, tables),
        "tokens/s\nper device": figure(row["tokens_per_device"]),
        "MFU, of\nTFLOP/s": mfu and f"{mfu}\n" + figure(row["peak_tflops"], "of {:,g}".format),
        **_listed_memory(row),
    }


def _listed_inference(row: Row, tables: Tables) -> Cells:
    return {
        **_case_and_rate(row, tables),
        "first\ntoken ms": figure(row["ttft_ms"]),
        "output\ntoken ms": figure(row["tpot_ms"]),
        "of memory\nbandwidth": figure(row["bandwidth_share"], percent),
        **_listed_memory(row),
    }


def _listed_largest(row: Row, tables: Tables) -> Cells:
    entry = _largest_case(row, tables) if row["case"] else Entry(f"none in {row['mode']}")
    cost, energy = _OF_A_MILLION
    return {
        "case": f"{_in_words(entry, row, tables)}.\n  {row['next_size']}.",
        "tokens/s": _stacked(_RATE, row),
        "cost of\n1M tokens": _stacked(cost, row),
        "GPU kWh of\n1M tokens": _stacked(energy, row),
    }


def _notes(record: Record) -> Iterator[str]:
    case, options = record.case, LlmOptions.of(record.case)
    if case.model == TINY and not options.shape:
        yield f"{TINY} is a smoke test, too small to compare hardware"
    if case.precision == "fp8" and not options.compile:
        yield "fp8 was not compiled, and so may be slower than bf16; set `compile: true`"
    if record.result and record.result.get("allocation_retries"):
        yield (
            "a GPU was so full that PyTorch had to stop and free its cached memory in the timed "
            "steps, so the rate may be low; use a smaller batch, or more devices for the model"
        )


def _scaling_remedy(case: Case) -> str:
    if not case.training:
        return "The replicas exchange nothing, so look at what they share: CPUs, PCIe, cooling."
    remedy = "Try a larger `batch_size` or `gradient_accumulation`."
    if case.nodes > 1 and LlmOptions.of(case).sharding == "full":
        remedy += " If the model fits one node, `sharding: node` sends less between nodes."
    return remedy


def _needed_flops(case: Case) -> float | None:
    """Attention kernels skip the masked half, which MFU's convention counts."""
    if not (case.training and labels.parameters_of(case)):
        return None
    return shape_of(case).training_flops_per_token(LlmOptions.of(case).sequence_length // 2)


SECTIONS = Sections(
    columns=rows.columns,
    notes=lambda record: list(_notes(record)),
    tables=rows.tables,
    answers=Answers(largest.tables, _sentences, _answers),
    page=_page,
    terminal=[
        Listing("LLM training", "llm_training", _listed_training, _MFU),
        Listing(
            "LLM inference", "llm_inference", _listed_inference, f"{_FIXED_BATCH} {_GENERATED}"
        ),
        Listing(
            "The largest model of each target", "llm_largest", _listed_largest, _OF_THOSE_TRIED
        ),
    ],
    lists_rates=False,
    shown_metrics=rows.METRICS,
    scaling_remedy=_scaling_remedy,
    needed_flops=_needed_flops,
    rates=rates.of,
)
