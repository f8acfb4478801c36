"""What a run of tf_cnn_benchmarks measured, and whether its figure can be trusted."""

from collections import Counter
from dataclasses import asdict
from typing import Any

from gresbench.core.case import SYNTHETIC
from gresbench.importers import (
    crashes,
    tfcnn_commands,
    tfcnn_launches,
    tfcnn_ranks,
    tfcnn_runs,
    tfcnn_totals,
)
from gresbench.importers.findings import Findings, LeftOut
from gresbench.importers.reading import Measurement, Reading, Spelling, safe_name
from gresbench.importers.streams import Stream
from gresbench.importers.tfcnn_runs import Run, Total
from gresbench.suites.cnn.catalog import SUITE, UNIT

TOOL = "tf_cnn_benchmarks"
_TRAIN_AND_EVAL = "BenchmarkMode.TRAIN_AND_EVAL"
_MODES = {  # our mode, and an option that keeps apart the tool's modes that share it
    "training": ("training", None),
    "BenchmarkMode.TRAIN": ("training", None),
    _TRAIN_AND_EVAL: ("training", "train_and_eval"),
    "forward only": ("inference", None),
    "forward-only": ("inference", None),
    "BenchmarkMode.FORWARD_ONLY": ("inference", None),
    "evaluation": ("inference", "eval"),
    "BenchmarkMode.EVAL": ("inference", "eval"),
}
_OPTIONS = ("data_format", "optimizer", "variable_update", "all_reduce")
_LARGEST_EXCESS = 1.25  # total over the steps' rate, which omits gaps and so should be higher
_NOTABLE_SHORTFALL = 0.9
_LAST_STEPS = 100  # at most this many may follow the last step that is printed
_WAYS_OUT = {  # for a figure that a run printed but did not earn, by the start of its message
    "the header is missing": "put the run's header or its whole command above it, "
    "or type the figure into a table (see docs/importing.md)",
    "the header contradicts": "type the figure into a table (see docs/importing.md)",
    "the output of runs": "give each process a file of its own, or start them with srun --label",
    "the total does not fit": "if it is right, type it into a table (see docs/importing.md)",
}


def parse(streams: list[Stream], findings: Findings) -> None:
    """Takes all streams of a file, since one run's ranks and its command may be in several."""
    strays: list[Total] = []
    runs = [run for found in _runs(streams) for run in tfcnn_runs.joined(found, strays)]
    runs.sort(key=lambda run: run.line)
    tfcnn_totals.account_for(strays, runs, findings)
    count = len(runs)
    runs = tfcnn_ranks.merged(runs)
    tfcnn_launches.settle(runs)
    # Only now is it known which runs without a header are ranks.
    recovered = tfcnn_ranks.merged([run for run in runs if run.is_from_command])
    runs = [run for run in runs if not run.is_from_command] + recovered
    findings.is_rearranged |= len(runs) < count
    for run in runs:
        add(run, findings)


def _runs(streams: list[Stream]) -> list[list[Run]]:
    """For each stream, with their commands."""
    echoed = {stream.label: tfcnn_commands.find(stream) for stream in streams}
    lines = {label: [call.line for call in found.calls] for label, found in echoed.items()}
    by_stream = [
        tfcnn_runs.split(stream, [lines[label] for label in {"", stream.label} & lines.keys()])
        for stream in streams
    ]
    runs = sorted((run for found in by_stream for run in found), key=lambda run: run.line)
    tfcnn_launches.attach(runs, echoed)
    followers = Counter(run.commands[0].line for run in runs if run.commands)
    for run in runs:
        if run.commands and not (run.header or run.steps) and followers[run.commands[0].line] > 1:
            run.commands = []  # it has output of its own, so this total is a wrapper's
    return by_stream


def add(run: Run, findings: Findings) -> None:
    """A reading for each process of the run that has a figure of its own."""
    for total in run.own_totals or (None,):
        findings.readings.append(reading := _reading(run, total))
        message = reading.measurements[0].columns["message"] or ""
        for start, way_out in _WAYS_OUT.items():
            if message.startswith(start) and total is not None:
                cause = message.partition(";")[0]
                line = run.printed_totals[0].line
                findings.left_out.append(LeftOut(line, f"a total, since {cause}; {way_out}"))


def _reading(run: Run, total: float | None) -> Reading:
    mode, variant = _MODES.get(run.value("mode") or "", (None, None))
    columns = {"suite": SUITE, "model": run.value("model"), "mode": mode, "unit": UNIT}
    row: dict[str, Any] = columns | _data(run) | _sizes(run) | _device(run)
    is_independent = mode == "inference" or run.value("variable_update") == "independent"
    scaling = "independent" if is_independent else "weak"
    row |= {"framework": "tensorflow", "scaling": mode and scaling}
    row["precision"] = run.settings.precision
    figure = total if total is not None else _running_mean(run)
    status, message = _outcome(run, row, figure)
    if status != "ok" and figure is not None:
        message = f"{message}; it printed {figure:.2f} images/sec"
    row |= {"status": status, "message": message}
    if status == "ok":
        row |= {"throughput": figure, "steps": run.count("batches")}
        if mode == "training" and run.steps and run.steps[-1][2] and len(run.own_totals) == 1:
            row["loss"] = float(run.steps[-1][2])
        if run.accuracy:
            row["top_1_accuracy"], row["top_5_accuracy"] = run.accuracy
    options: dict[str, Any] = {key: run.value(key) for key in _OPTIONS if run.value(key) != "None"}
    if (dataset := (run.value("dataset") or "imagenet").split()[0]) != "imagenet":
        options["dataset"] = dataset  # which sets the size of synthetic images too
    if variant:
        options[variant] = True
    header = {key: run.value(key) for key in run.header}
    # Without figures, only the time of day tells two runs of one command apart.
    clock = None if run.steps or run.totals else run.device_log.clock
    notes = _notes(run, row, total) if status == "ok" else []
    spellings = [
        Spelling(key, safe_name(value), value)
        for key, value in options.items()
        if isinstance(value, str)
    ]
    printed: dict[str, Any] = {"images_per_second": figure}
    if run.processes > 1 and figure is not None:
        printed["part"] = asdict(tfcnn_ranks.part(run))
    return Reading(
        TOOL,
        run.line,
        [[header, run.steps, total, clock]],
        [Measurement(row, {**run.settings.options, **options}, notes, spellings=spellings)],
        version=run.value("version"),
        printed=printed,
        remarks=run.remarks,
    )


def _data(run: Run) -> dict[str, Any]:
    name, _, label = (run.value("dataset") or "").partition(" ")
    if SYNTHETIC in (name, label.strip("()")):
        return {"data": SYNTHETIC, "data_kind": SYNTHETIC}
    if label == "(generated)":
        return {"data": f"{name}-generated", "data_kind": "generated"}
    return {"data": name, "data_kind": "real"} if name and not label else {}


def _sizes(run: Run) -> dict[str, Any]:
    """No device count unless the batch sizes and the list of devices agree on it."""
    total, each, listed = run.count("global_batch"), run.count("batch"), len(run.listed)
    sizes = {"global_batch_size": total, "batch_size": each}
    if run.is_from_command and listed and not each:  # the model's own batch size was used
        return sizes | {"devices": listed, "nodes": 1}
    if not (total and each and listed) or total % each:
        return sizes
    devices = total // each
    if devices == listed or (run.is_horovod and devices > listed):
        return sizes | {"devices": devices, "nodes": 1}
    if run.is_distributed and devices % listed == 0:  # a worker lists only its own
        return sizes | {"devices": devices, "nodes": devices // listed}
    return sizes


def _device(run: Run) -> dict[str, Any]:
    listed, gpus = run.listed, run.device_log.gpus
    if {kind for kind, _ in listed} == {"cpu"} or (run.device_log.no_gpu and not gpus):
        return {"device_kind": "cpu"}
    used = gpus if run.is_horovod or not listed else [int(index) for _, index in listed]
    names = sorted({name for index in used for name in gpus.get(index, ())})
    return {"device_kind": "gpu", "device_name": " + ".join(names)} if names else {}


def _running_mean(run: Run) -> float | None:
    """Training with evaluation prints no total, so its last running mean stands in."""
    if run.value("mode") != _TRAIN_AND_EVAL or not run.steps or run.errors:
        return None
    number, rate, _ = run.steps[-1]
    batches = run.count("batches")
    if not batches or run.accuracy_after < len(run.steps) or number < batches - _LAST_STEPS:
        return None
    return rate * run.processes


def _outcome(run: Run, row: dict[str, Any], figure: float | None) -> tuple[str, str | None]:
    if mixed := [key for key in run.header if len(set(run.header[key])) > 1]:
        return "failed", f"the output of runs with different {mixed[0]} is mixed"
    is_shared = run.is_horovod or run.is_distributed
    if not is_shared and any(len(names) > 1 for names in run.device_log.gpus.values()):
        return "failed", "the output of runs on different GPU models is mixed"
    asked = [int(index) for kind, index in run.listed if kind == "gpu"]
    if asked and row.get("device_kind") == "cpu":
        return "wrong_device", "the header lists GPUs, but TensorFlow registered none"
    registered = run.device_log.gpus
    if asked and registered and not run.is_horovod and max(asked) > max(registered):
        return "wrong_device", "the header lists more GPUs than TensorFlow registered"
    if figure is None and run.errors:
        return crashes.ending(run.errors)
    if row["mode"] != "inference" and any(loss.endswith(("nan", "inf")) for *_, loss in run.steps):
        return "diverged", "the loss was not finite"
    if figure is None:
        return crashes.ending([])
    total, each = row.get("global_batch_size"), row.get("batch_size")
    if total and each and run.listed and not row.get("devices"):
        sizes = f"a global batch of {total}, {each} for each device and {len(run.listed)} listed"
        return "incomplete", f"the header contradicts itself: {sizes}"
    if lacking := [key for key in ("model", "mode", "devices") if not row.get(key)]:
        return "incomplete", f"the header is missing or damaged: no {', '.join(lacking)}"
    if figure == 0:
        return "failed", "its rate is zero"
    if run.steps and len(run.own_totals) == 1:
        rate, processes = run.steps[-1][1], run.processes
        is_of_one_rank = run.is_horovod and processes > 1 and abs(figure - rate) < 0.05 * rate
        # With few steps shown, the last running mean says little about the whole.
        is_late = 2 * run.steps[-1][0] > (run.count("batches") or 0)
        if is_of_one_rank or (is_late and figure > _LARGEST_EXCESS * (rate + 0.05) * processes):
            return "failed", f"the total does not fit the steps' {rate} images/sec"
    return "ok", None


def _notes(run: Run, row: dict[str, Any], total: float | None) -> list[str]:
    is_alone = len(run.own_totals) == 1
    of_steps = run.steps[-1][1] * run.processes if run.steps and is_alone else 0
    return [
        note
        for applies, note in (
            (total is None, "this mode prints no total, so this is the last running mean"),
            (not row.get("device_kind"), "the log does not confirm that a GPU was used"),
            (run.is_from_command, "the log has no whole header, so its command stands in"),
            (run.is_horovod, "a Horovod log does not say how many nodes it spans"),
            (not is_alone, "one of several processes in one job, which exchanged nothing"),
            (
                row["throughput"] < _NOTABLE_SHORTFALL * of_steps,
                "the total is over 10% below the steps' rate",
            ),
            (
                any("Exhausted" in error.line or "Traceback" in error.line for error in run.errors),
                "the log also holds an error",
            ),
        )
        if applies
    ]
