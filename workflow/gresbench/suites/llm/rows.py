"""The suite's measurements and pooled figures, as rows of the CSV tables."""

from collections.abc import Sequence

import pandas as pd

from gresbench.analysis import stats
from gresbench.analysis.stats import Estimate
from gresbench.analysis.summary import Summary
from gresbench.results.measurement import Measurement
from gresbench.suites.llm.options import LlmOptions
from gresbench.views import rows
from gresbench.views.rows import Row, frame, with_interval

GIB = 2**30
_JOULES_IN_A_KWH = 3.6e6
_TRAINING_OPTIONS = (
    *("sequence_length", "sharding", "activation_checkpointing", "gradient_accumulation"),
)
_INFERENCE_OPTIONS = ("prompt_tokens", "output_tokens")
_POOLED = ("tokens_per_device", "mfu", "ttft_ms", "tpot_ms", "bandwidth_share")
METRICS = (*_POOLED, "peak_memory")


def _with_ends(*names: str) -> list[str]:
    return [name + end for name in names for end in ("", "_ci_low", "_ci_high")]


RATE = ["throughput", "ci_low", "ci_high", "unit", "repeats"]
OF_A_MILLION = [*_with_ends("cost_per_million"), "cost_unit", *_with_ends("kwh_per_million")]
KEYS = ["run", "suite", "case", "case_id", "series", "environment_id", "data_fingerprint", "tool"]
_FIRST = [
    *("model", "target", "device_kind", "device_name", "precision", "devices", "nodes"),
    *("batch_size", "tensor_parallel"),
]
_LAST = ["used_memory_bytes", "estimated_memory_bytes", *OF_A_MILLION, *KEYS]
_TRAINING = [
    *(*_FIRST, *_TRAINING_OPTIONS, *RATE, *_with_ends("tokens_per_device", "mfu")),
    *("peak_tflops", "flops_per_sample", *_LAST),
]
_INFERENCE = [
    *(*_FIRST, *_INFERENCE_OPTIONS, *RATE),
    *_with_ends("tokens_per_device", "ttft_ms", "tpot_ms", "bandwidth_share"),
    *("peak_gb_per_s", *_LAST),
]
_WHOLE = ["used_memory_bytes", "estimated_memory_bytes"]


def columns(measurement: Measurement) -> Row:
    """For measurements.csv."""
    case, metrics = measurement.case, measurement.metrics
    options = LlmOptions.of(case)
    of_mode = _TRAINING_OPTIONS if case.training else _INFERENCE_OPTIONS
    result = measurement.record.result if measurement.record else None
    stored = ("peak_tflops", "peak_gb_per_s", "estimated_memory_bytes")
    return {
        **{name: getattr(options, name) for name in ("tensor_parallel", *of_mode)},
        **{name: metrics[name].value for name in _POOLED if name in metrics},
        **{key: result.get(key) for key in stored if result},
        "used_memory_bytes": _used_bytes([measurement]),
    }


def _used_bytes(measurements: Sequence[Measurement]) -> int | None:
    """The most on any device in any repeat, since that decides what fits."""
    peaks = (m.metrics["peak_memory"].value for m in measurements if "peak_memory" in m.metrics)
    return max((round(peak * GIB) for peak in peaks), default=None)


def of_summary(summary: Summary) -> Row:
    row = rows.of_summary(summary) | {"used_memory_bytes": _used_bytes(summary.repeats)}
    for name in _POOLED:
        row[name] = None  # or the first repeat's would pass for that of all
        if name in summary.metric_names:
            row |= with_interval(name, stats.estimate(summary.sample(name)))
    if (cost := summary.cost_per_million) is not None:
        rate, low, high = summary.throughput
        ends = (cost * rate / end for end in (high, low))
        row |= with_interval("cost_per_million", Estimate(cost, *ends))
    if "joules_per_sample" in summary.metric_names:
        joules = stats.estimate(summary.sample("joules_per_sample"))
        kwh = Estimate(*(1e6 * value / _JOULES_IN_A_KWH for value in joules))
        row |= with_interval("kwh_per_million", kwh)
    return row


def tables(_: Sequence[Measurement], summaries: Sequence[Summary]) -> dict[str, pd.DataFrame]:
    def table(of_mode: list[Summary], names: list[str]) -> pd.DataFrame:
        """Each case on every target, then the next case."""
        places = {s: n for n, s in enumerate(dict.fromkeys(s.case.series for s in of_mode))}
        of_mode.sort(key=lambda s: (places[s.case.series], s.case.devices, s.case.nodes))
        return frame(map(of_summary, of_mode), names, _WHOLE)

    return {
        "llm_training": table([s for s in summaries if s.case.mode != "inference"], _TRAINING),
        "llm_inference": table([s for s in summaries if s.case.mode == "inference"], _INFERENCE),
    }
