"""What may be published of an import. Any cell of a table or line of a log can name anything."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from gresbench.report.public import cases, words
from gresbench.report.public.names import Names, vocabulary
from gresbench.report.public.rules import (
    IS_HASH,
    Rules,
    allowing,
    by,
    choice,
    known,
    listed,
    numbers,
    part,
    shaped,
    withheld,
)
from gresbench.results import imports
from gresbench.results.imports import Entry, Row
from gresbench.suites.vocabulary import FLAG, is_number, matching

_TOOL = choice("table", "tf_cnn_benchmarks", "ai-benchmark", "mxnet", "nccl-tests")
_SOFTWARE = known("software", words.SOFTWARE)
_DRIVER_BRANCH = matching(r"\d{3}")
_FIGURE = r"\d{1,7}(\.\d{1,4})?"
# The importers' own sentences, whole.
_NOTE = re.compile(
    "|".join(
        (
            "the precision is not known",
            "the device is not named, so this is pooled with no other file",
            "this mode prints no total, so this is the last running mean",
            "the log (does not confirm that a GPU was used|also holds an error)",
            "from a benchmark_log_dir, which shows no loss",
            "the log has no whole header, so its command stands in",
            "a Horovod log does not say how many nodes it spans",
            "one of several processes in one job, which exchanged nothing",
            "the total is over 10% below the steps' rate",
            "suspect: probably a single iteration, with its compilation",
            "not one of AI-Benchmark's tests, so in no score",
            "suspect: the printed (inference|training) score is 0, though its tests ran",
            "suspect: the printed AI score is not the sum of the other two",
            f"the printed (inference|training) score is {_FIGURE}, but its times give {_FIGURE}",
            f"the printed (inference|training) score covers only {_FIGURE} tests",
            "the log labels its latency ms, but it is read as seconds",
            (
                f"the median of {_FIGURE} figures from one job, "
                f"the largest {_FIGURE} times the smallest"
            ),
            r"[NR]CCL \d\.\d{1,2}\.\d{1,2}",
            "the network is (IB|Socket|IB and Socket)",
            "the test did not (check its values|finish)",
            "the test failed its own limit for the mean bandwidth, NCCL_TESTS_MIN_BW",
            f"the log gives {_FIGURE} GB/s at this size(, with {_FIGURE} wrong)?",
        )
    )
)


def _notes(text: str, _names: Names) -> str:
    said = (note if _NOTE.fullmatch(note) else "a note is withheld" for note in text.split("; "))
    return "; ".join(dict.fromkeys(said))


def _setting(value: Any, names: Names) -> Any:
    return value if FLAG(value) else names.known("setting", str(value), words.SETTINGS)


def _driver(text: str, names: Names) -> Any:
    return text if _DRIVER_BRANCH(text) else _SOFTWARE(text, names)


_NCCL_NAME = "(ring|tree|collnet(direct|chain)?|nvls(tree)?|pat|ll|ll128|simple)"
# Beside those of the row's suite.
_OPTIONS: Rules = {
    "tool": _TOOL,
    "framework": _SOFTWARE,
    "unit": known("unit", words.UNITS),
    "dataset": by(Names.data),
    **dict.fromkeys(("options", "data_format", "optimizer"), _setting),
    **dict.fromkeys(("variable_update", "all_reduce"), _setting),
    **dict.fromkeys(("train_and_eval", "eval"), allowing(FLAG)),
}
_OPTIONS_OF_TOOL: Mapping[str, Rules] = {
    "tf_cnn_benchmarks": {
        "gpu_thread_mode": choice("global", "gpu_private", "gpu_shared"),
        "variable_consistency": choice("strong", "relaxed"),
        "loss_type_to_report": choice("base_loss", "total_loss"),
        "resize_method": choice("crop", "nearest", "bilinear", "bicubic", "area", "round_robin"),
        "trt_mode": choice("fp32", "fp16", "int8"),
        **dict.fromkeys(
            (
                *("xla_compile", "auto_mixed_precision", "fp16_vars", "use_nccl", "mkl", "ml_perf"),
                *("fp16_enable_auto_loss_scale", "hierarchical_copy", "compact_gradient_transfer"),
                *("staged_vars", "use_tf_layers", "use_resource_vars", "use_unified_memory"),
                *("single_l2_loss_op", "compute_lr_on_cpu", "print_training_accuracy"),
                *("force_gpu_compatible", "winograd_nonfused", "batchnorm_persistent"),
                *("use_datasets", "datasets_use_prefetch", "datasets_use_caching"),
            ),
            allowing(FLAG),
        ),
        **dict.fromkeys(
            (
                *("num_intra_threads", "num_inter_threads", "per_gpu_thread_count"),
                *("datasets_num_private_threads", "batch_group_size", "autotune_threshold"),
                *("summary_verbosity", "kmp_blocktime", "omp_num_threads", "nvidia_tf32_override"),
                *("nccl_p2p_disable", "nccl_ib_disable", "nccl_shm_disable"),
            ),
            allowing(is_number),
        ),
    },
    "nccl-tests": {
        "size": shaped(r"\d{1,12}[KMG]?"),
        "type": shaped(r"u?int(8|32|64)?|char|half|bfloat16|double|fp?8_?e[45]m[23]"),
        **dict.fromkeys(("p2p_level", "net_gdr_level"), shaped(r"loc|nvl|pix|pxb|phb|sys|\d")),
        "net": choice("ib", "socket"),
        "op": choice("prod", "max", "min", "avg", "mulsum"),
        **dict.fromkeys(("algo", "proto"), shaped(rf"(not-)?{_NCCL_NAME}(-{_NCCL_NAME})*")),
        **dict.fromkeys(
            (
                *("root", "groups", "agg_iters", "graph", "unalign", "blocking", "nvls_enable"),
                *("p2p_disable", "shm_disable", "ib_disable", "collnet_enable", "pxn_disable"),
                *("local_register", "average", "cta_policy", "device_implementation"),
                *("device_cta_count", "min_nchannels", "max_nchannels", "buffsize", "cross_nic"),
            ),
            allowing(is_number),
        ),
    },
}
_TIMING: Rules = {
    "altered": shaped(r"(batch \d{1,6})?(, )?(one iteration)?"),
    **numbers("mean_ms", "std_ms", "reference_ms", "speed"),
}
_ROW: Rules = {
    **{key: cases.CASE[key] for key in ("suite", "model", "mode", "precision", "data", "unit")},
    "scaling": cases.CASE["scaling"],
    "target": by(Names.target),
    "status": cases.STATUS,
    "data_kind": cases.DATA_KIND,
    "device_kind": cases.DEVICE_KIND,
    "device_name": cases.DEVICE,
    "framework": _SOFTWARE,
    "driver": _driver,
    "host": by(Names.hosts),
    "host_list": by(Names.hosts),
    "has_wrong_results": allowing(lambda value: value is True),
    "test": shaped(r"\d{1,2}\.\d"),
    "timing": part(_TIMING),
    **numbers("batch_size", "global_batch_size", "devices", "nodes", "steps", "loss"),
    **numbers("throughput", "latency_ms", "top_1_accuracy", "top_5_accuracy", "size_bytes"),
}
_ROW_REMARKS: Rules = {"message": withheld, "notes": _notes}
# An import's id is not made of these, nor of its remarks.
_OUTSIDE_THE_ID = ("environment_id", "cost_per_device_hour", "cost_unit", "slurm_job_id")
_ENTRY: Rules = {
    "tool": _TOOL,
    "version": _SOFTWARE,
    "printed": part(numbers("images_per_second", "inference_score", "training_score", "ai_score")),
}


def files(private: Sequence[Sequence[Entry]], names: Names) -> Iterator[list[Entry]]:
    """The entries of each imported file of one run."""
    ids: dict[str, str] = {}
    for number, entries in enumerate(private, start=1):
        yield [_entry(entry, f"import {number}", ids, names) for entry in entries]


def _entry(private: Entry, origin: str, ids: dict[str, str], names: Names) -> Entry:
    public = listed(_ENTRY, private, names)
    rows = [_row(row, private["tool"], names) for row in private["rows"]]
    # The id is a hash of what was read. It stays only if that is public too, so that the gates
    # can tell a copy from a second measurement, and nobody can check a guess against it.
    is_open = public.get("version") == private.get("version") and all(
        _hashed(row) == _hashed(given) for row, given in zip(rows, private["rows"], strict=True)
    )
    stored = private["id"]
    earlier = [ids[key] for key in private["earlier_ids"] if key in ids]
    ids.setdefault(stored, stored if is_open and IS_HASH(stored) else names.id("import", stored))
    return public | {
        "id": ids[stored],
        "earlier_ids": earlier,
        "imported_from": origin,
        "labels": dict.fromkeys(("target", "precision", "host")),
        "rows": rows,
    }


def _hashed(row: Row) -> Row:
    return {key: row[key] for key in row.keys() - {*_ROW_REMARKS, *_OUTSIDE_THE_ID}}


def _row(private: Row, tool: str, names: Names) -> Row:
    of_suite = numbers(*vocabulary(private["suite"]).numbers)
    row = listed({**of_suite, **_ROW, **_ROW_REMARKS}, private, names)
    case = cases.case(
        imports.case_of(private), names, {**_OPTIONS, **_OPTIONS_OF_TOOL.get(tool, {})}
    )
    row |= {"case": case.name, "case_id": case.id, "series": case.series, "options": case.options}
    if "metrics" in private:
        row["metrics"] = cases.metrics(private["metrics"], private["suite"], names, headline=False)
    return row | {"environment_id": names.id("environment", private["environment_id"])}
