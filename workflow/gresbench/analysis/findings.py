"""What the figures say is wrong: each a sentence with its evidence, and what to try."""

import statistics
from collections.abc import Iterator, Sequence

import pandas as pd

from gresbench.analysis import acceptance, comparison, stats
from gresbench.analysis.advice import WORTHWHILE_EFFICIENCY
from gresbench.analysis.stats import Estimate
from gresbench.analysis.summary import Cell, Row, grouped, rows_of
from gresbench.analysis.wording import counted, evidence, percent, three_figures, times
from gresbench.suites.hardware import ceilings
from gresbench.suites.hardware.catalog import SUITE as HARDWARE
from gresbench.suites.hardware.ceilings import Ceilings

COLUMNS = ["kind", "target", "case", "finding", "try", "suite", "tool"]
TITLES = {  # the gravest first
    "suspect": "Suspect rates",
    "slow_node": "Slow nodes or GPUs",
    "throttling": "Throttling",
    "input_bound": "Input-bound",
    "poor_scaling": "Poor scaling",
    "no_precision_gain": "Mixed precision is no faster",
    "drift": "Drift",
    "never_steady": "No steady state",
    "noisy": "Noisy repeats",
    "one_node": "All repeats on one node",
}
_INPUT_BOUND = 0.9  # of the synthetic twin
_INPUT_REMEDIES = {
    "cores": "Raise `cpus_per_device` beyond what the GPU needs.",
    "storage": "More cores are unlikely to help: suspect storage, and try `stage_to`.",
    None: "Raise `cpus_per_device`; failing that, suspect storage and try `stage_to`.",
}
_FAULTS = ("thermal", "hw_")  # throttle reasons that a healthy card under load does not give


def find(
    measurements: pd.DataFrame,
    cells: Sequence[Cell],
    curves: Sequence[list[Row]],
    gains: Sequence[Row],
    margin: float,
) -> pd.DataFrame:
    measured = Ceilings(cells)
    found = [
        *_suspect(cells),
        *_slow_units(measurements, margin),
        *_throttling(cells),
        *_input_bound(cells, margin, measured),
        *_poor_scaling(curves, measured),
        *_no_precision_gain(gains, margin),
        *(finding for cell in cells for finding in _unsteady(cell, margin)),
        *_one_node(cells),
    ]
    order = list(TITLES)
    return pd.DataFrame(sorted(found, key=lambda row: order.index(row["kind"])), columns=COLUMNS)


def _finding(kind: str, row: Row, sentence: str, remedy: str) -> Row:
    about = {key: row.get(key) for key in ("target", "case", "suite", "tool")}
    return about | {"kind": kind, "finding": sentence, "try": remedy}


def _ratio(row: Row) -> Estimate:
    return Estimate(row["ratio"], row["ci_low"], row["ci_high"])


def _suspect(cells: Sequence[Cell]) -> Iterator[Row]:
    for row in (cell.row for cell in cells if (cell.row.get("share_of_ceiling") or 0) > 1):
        yield _finding(
            "suspect",
            row,
            f"Its rate means {three_figures(row['gflops_per_device'])} GFLOP/s on each device, "
            f"{percent(row['share_of_ceiling'])} of the {three_figures(row['ceiling_gflops'])} "
            "that matrix multiplication reached.",
            "Trust neither figure until both are measured again on an idle node. "
            "Only Winograd's convolutions, which save multiplications, can rightly do this.",
        )


def _slow_units(measurements: pd.DataFrame, margin: float) -> Iterator[Row]:
    for row in rows_of(acceptance.slow_units(measurements, margin)):
        unit = (
            row["host"] if row["device"] is None else f"Device {row['device']:g} of {row['host']}"
        )
        yield _finding(
            "slow_node",
            row | {"case": row["worst_case"]},
            f"{unit} is {percent(row['worst_shortfall'])} slower than its "
            f"{counted(row['peers'], 'peer')} in this case, and {row['shortfall']:.0%} over "
            f"{counted(row['cases'], 'case')}.",
            "Run `gresbench accept` for its power limit, clocks and PCIe link.",
        )


def _throttling(cells: Sequence[Cell]) -> Iterator[Row]:
    rows = (row for cell in cells for row in cell.repeats)
    for own in grouped(rows, lambda row: (row["target"], row["host_list"])):
        hit = [row for row in own if row["throttle_reasons"] not in (None, "none")]
        reasons = sorted({reason for row in hit for reason in row["throttle_reasons"].split(",")})
        if hit:
            is_fault = any(sign in reason for sign in _FAULTS for reason in reasons)
            yield _finding(
                "throttling",
                hit[0] | {"case": None, "suite": None},
                f"GPUs of {hit[0]['host_list']} were held back by {', '.join(reasons)} "
                f"in {len(hit)} of {counted(len(own), 'measurement')}.",
                "Check the node's cooling and power; gpus.csv has each card's temperature."
                if is_fault
                else "A power cap is usual under full load. Compare the limits in gpus.csv.",
            )


def _input_bound(cells: Sequence[Cell], margin: float, measured: Ceilings) -> Iterator[Row]:
    for row in comparison.real_over_synthetic(cells, margin):
        if row["ratio"] < _INPUT_BOUND and not row["ci_high"] >= 1:
            cited, cause = ceilings.on_input(row, measured)
            yield _finding(
                "input_bound",
                row,
                f"On {row['data']} it runs at {percent(row['ratio'])} of its synthetic twin, "
                f"{three_figures(row['throughput'])} against "
                f"{three_figures(row['reference_throughput'])} {row['unit']} "
                f"({evidence(_ratio(row), row['fewest_repeats'], as_percent=True)}).{cited}",
                _INPUT_REMEDIES[cause],
            )


def _poor_scaling(curves: Sequence[list[Row]], measured: Ceilings) -> Iterator[Row]:
    for curve in curves:
        for row in curve:
            low, high = row["efficiency_ci_low"], row["efficiency_ci_high"]
            if row["efficiency"] < WORTHWHILE_EFFICIENCY and not high >= 1:
                repeats = min(row["repeats"], curve[0]["repeats"])
                how = evidence(Estimate(row["efficiency"], low, high), repeats, as_percent=True)
                place = f" on {row['nodes']} nodes" if row["nodes"] > 1 else ""
                yield _finding(
                    "poor_scaling",
                    row,
                    f"{row['devices']} devices{place} give {times(row['speedup'])} the rate of "
                    f"{row['baseline_devices']}, an efficiency of {percent(row['efficiency'])} "
                    f"({how}).{ceilings.on_exchange(row, measured)}",
                    _scaling_remedy(row),
                )
                break


def _scaling_remedy(row: Row) -> str:
    if row["scaling"] == "independent":
        return "The devices exchange nothing, so look at what they share: CPUs, PCIe, cooling."
    if row["nodes"] > 1 and row["transport"] == "TCP" and row["device_kind"] == "gpu":
        return "NCCL used TCP. If the nodes have InfiniBand, make its libraries visible to the job."
    if row["scaling"] == "strong":
        return "Each device's share of the batch shrinks. Try a larger one, or `batch_size`."
    return "Try a larger batch. `variable_update: independent` shows what the exchange costs."


def _no_precision_gain(gains: Sequence[Row], margin: float) -> Iterator[Row]:
    for row in gains:
        if row["precision"] != "tf32" and row["suite"] != HARDWARE and row["ratio"] <= 1 + margin:
            yield _finding(
                "no_precision_gain",
                row,
                f"{row['precision']} runs at {times(row['ratio'])} the rate of "
                f"{row['reference_precision']} ({evidence(_ratio(row), row['fewest_repeats'])}).",
                "Most CPUs emulate 16-bit floats, so this is expected here."
                if row["device_kind"] == "cpu"
                else "Try a larger batch or `xla`, and see whether it is input-bound.",
            )


def _unsteady(cell: Cell, margin: float) -> Iterator[Row]:
    row, jobs = cell.row, cell.sample.jobs
    drifts = [own["drift"] for own in cell.repeats if own["drift"] is not None]
    if drifts and abs(drift := statistics.median(drifts)) > margin:
        yield _finding(
            "drift",
            row,
            f"Steps in the last third of the window took {percent(abs(drift))} "
            f"{'longer' if drift > 0 else 'less'} than in the first "
            f"(the median of {counted(len(drifts), 'measurement')}).",
            "The device may be heating up: time more `steps`."
            if drift > 0
            else "Raise `warmup_steps`.",
        )
    if never := sum(own["steady"] is False for own in cell.repeats):
        yield _finding(
            "never_steady",
            row,
            f"Step times never settled in {never} of {counted(len(cell.repeats), 'warm-up')}.",
            "Look for other work on the node, or raise `warmup_steps`.",
        )
    if len(jobs) > 1 and stats.spread(jobs) > margin:
        was_shared = any(own["shared_node"] for own in cell.repeats)
        yield _finding(
            "noisy",
            row,
            f"{counted(len(jobs), 'repeat')} range from {three_figures(min(jobs))} to "
            f"{three_figures(max(jobs))} {row['unit']}, a spread of {percent(stats.spread(jobs))}.",
            "Other jobs shared the node: try `exclusive`."
            if was_shared
            else "Raise `repeats`, or time more `steps`. `each_node` shows whether nodes differ.",
        )


def _one_node(cells: Sequence[Cell]) -> Iterator[Row]:
    for own in grouped(cells, lambda cell: cell.key("target", "tool")):
        alone = [cell.row for cell in own if cell.row["hosts"] == 1]
        if alone:
            hosts = sorted({row["host_list"] for row in alone if row["host_list"]})
            where = hosts[0] if len(hosts) == 1 else "one node each"
            yield _finding(
                "one_node",
                alone[0] | {"case": None, "suite": None},
                f"All repeats of {len(alone)} of {counted(len(own), 'case')} ran on {where}, "
                "so their figures describe that node alone.",
                "If the target has more nodes, raise `repeats` or set `each_node`.",
            )
