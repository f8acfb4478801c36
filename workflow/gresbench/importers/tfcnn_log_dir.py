"""The two files that `--benchmark_log_dir` makes tf_cnn_benchmarks write. They are one run."""

import math
import re
from pathlib import Path
from typing import Any

from gresbench.core import files
from gresbench.importers import json_logs, limits, text, tfcnn, tfcnn_flags
from gresbench.importers.findings import Findings, LeftOut
from gresbench.importers.reading import NotUnderstood
from gresbench.importers.tfcnn_runs import DeviceLog, Run, Total

_FACTS, _METRICS = "benchmark_run.log", "metric.log"
_STARTS = {
    _FACTS: re.compile(r'\s*\{[^\0]{0,4000}?"(?:machine_config|run_parameters)":'),
    _METRICS: re.compile(r'\s*\{.{0,300}"(?:current|average)_examples_per_sec"'),
}
_PACKED = ("", ".gz", ".bz2", ".xz", ".zst")
_HEADER = {  # by the name of the run's parameter
    "model": "model",
    "dataset": "dataset",
    "mode": "mode",
    "batch_size_per_device": "batch",
    "num_batches": "batches",
    "devices": "devices",
    "data_format": "data_format",
    "optimizer": "optimizer",
}
_EARLIER = (
    f"a figure in {_METRICS} from an earlier run, whose {_FACTS} was overwritten; "
    "import that run's printed output, or type the figure into a table"
)


def kind(content: str) -> str | None:
    """The name that the tool gives to a file like this."""
    return next((name for name, start in _STARTS.items() if start.match(content)), None)


def parse(name: str, content: str, path: Path | None) -> Findings:
    """Either file gives the run, with the other one that lies beside it."""
    other = _METRICS if name == _FACTS else _FACTS
    beside = (path.with_name(other + ending) for ending in _PACKED) if path else ()
    if not (partner := next((found for found in beside if found.is_file()), None)):
        raise NotUnderstood(
            f"is the {name} of a benchmark_log_dir, and says too little without its {other}; "
            "put that beside it, or import the benchmark's printed output"
        )
    contents = {name: content, other: files.decode(text.read(partner), "replace")}
    text.check_length(contents[other])
    findings = Findings()
    try:
        facts = json_logs.loads(contents[_FACTS])
        run = _run(facts)
        _read_metrics(contents[_METRICS], facts["run_date"], run, findings)
        tfcnn.add(run, findings)
    except NotUnderstood:
        raise
    except (ValueError, LookupError, TypeError, AttributeError, ArithmeticError):
        raise NotUnderstood(
            f"its benchmark_log_dir has a damaged {_FACTS} or {_METRICS}; "
            "copy both again, or import the benchmark's printed output"
        ) from None
    for reading in findings.readings:
        reading.printed["log_dir"] = True
        reading.printed.pop("part", None)  # all ranks write to the one folder
        reading.measurements[0].notes.append("from a benchmark_log_dir, which shows no loss")
    return findings


def _run(facts: dict[str, Any]) -> Run:
    parameters = {
        entry["name"]: str(entry[key])
        for entry in facts["run_parameters"]
        for key in entry
        if key.endswith("_value")
    }
    run = Run(DeviceLog(), line=1)
    run.header = {key: [parameters[name]] for name, key in _HEADER.items() if name in parameters}
    if run.is_distributed:
        raise NotUnderstood(
            "is of a run on several workers, and a benchmark_log_dir does not say how many; "
            "import a worker's printed output"
        )
    if not re.fullmatch(r"[A-Za-z][\w.-]*", parameters["model"]):
        raise ValueError("no model")
    # Its own batch_size is that of one process.
    run.header["batch"] = [str(batch := int(float(parameters["batch_size_per_device"])))]
    run.header["global_batch"] = [str(batch * len(run.listed))]
    run.header["version"] = [".".join(facts["tensorflow_version"]["version"].split(".")[:2])]
    gpus = facts["machine_config"].get("gpu_info", {})
    if gpus.get("count") and gpus.get("model"):
        indices = range(min(gpus["count"], 10_000))
        run.device_log.gpus = {index: {str(gpus["model"])} for index in indices}
    run.device_log.no_gpu = gpus.get("count") == 0
    variables = facts.get("tensorflow_environment_variables", ())
    exported = {variable["name"]: variable["value"] for variable in variables}
    run.settings = tfcnn_flags.settings(None, exported, run.is_synthetic)
    return run


def _read_metrics(content: str, started: str, run: Run, findings: Findings) -> None:
    """The tool appends to this file, but writes the other afresh for each run."""
    limits.check(content.count("average_examples"), limits.RUNS, "runs")
    for number, line in enumerate(text.lines(content), start=1):
        if "_examples_per_sec" not in line:
            continue
        metric = json_logs.loads(line)
        rate, is_total = float(metric["value"]), metric["name"].endswith("average_examples_per_sec")
        if not 0 <= rate < math.inf:
            raise ValueError("no rate")
        if metric["timestamp"] < started:
            findings.left_out += [LeftOut(number, _EARLIER)] if is_total else []
        elif is_total:
            run.printed_totals.append(Total(number, rate))
        else:
            run.steps.append((int(metric["global_step"]), rate, ""))
    if len(run.printed_totals) > run.processes:
        raise NotUnderstood(
            f"its {_METRICS} holds several runs, but its {_FACTS} describes only one; "
            "import the benchmark's printed output"
        )
