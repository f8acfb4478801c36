"""Named lists of benchmarks."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from gresbench import suites
from gresbench.core.smoke import SMOKE_TEST
from gresbench.suites.planning import Hardware


@dataclass(frozen=True)
class Preset:
    note: str  # shown before it runs
    benchmarks: Callable[[bool], list[dict[str, Any]]]  # given whether ImageNet is configured
    # Once the targets are known, this replaces them.
    for_hardware: Callable[[list[Hardware]], list[dict[str, Any]]] | None = None
    # The user's keys and the site's override these.
    repeats: int | None = None
    deadline: int | None = None  # minutes
    target_defaults: dict[str, Any] = field(default_factory=dict)

    @property
    def tests_every_node(self) -> bool:
        return bool(self.target_defaults.get("each_node"))


def _quick(_has_imagenet: bool) -> list[dict[str, Any]]:
    return [
        {
            "model": "resnet50",
            "precision": ["fp32", "fp16"],
            "data": "sample",
            "batch_size": 2,
            "warmup_steps": 1,
            "steps": 3,
        }
    ]


def _standard(has_imagenet: bool) -> list[dict[str, Any]]:
    precisions = ["tf32", "fp16"]
    return [
        {
            "model": ["resnet50", "vgg16", "inception3"],
            "precision": precisions,
            "data": ["synthetic", "imagenet"] if has_imagenet else "synthetic",
            "batch_size": 64,  # published fp32 runs of all three used this on 16 GB
        },
        {"suite": "transformer", "precision": precisions},
        {
            "suite": "hardware",
            "precision": precisions,
            "data": "imagenet" if has_imagenet else "sample",
        },
    ]


def _isc18(_has_imagenet: bool) -> list[dict[str, Any]]:
    return [
        {
            "model": "vgg16",
            "precision": "fp16",
            "loss_scale": 128,
            "data": "imagenet",
            "batch_size": 64,
            "devices": 2,
            "data_format": "NCHW",
            "optimizer": "momentum",
            "weight_decay": 1e-4,
            "variable_update": "replicated",
            "all_reduce": "copy",  # the recipe does not ask for NCCL
            "gradient_repacking": 8,
            "accuracy": True,
            "warmup_steps": 9,  # with the step that compiles, tf_cnn_benchmarks' 10
            "epochs": 10,
            "train_dir": "train",
        }
    ]


def _full(has_imagenet: bool) -> list[dict[str, Any]]:
    return [
        *_standard(has_imagenet),
        {"suite": "keras"},
        {"suite": "rnn"},
        {"suite": "rnn", "model": ["gru_lm", "lstm_lm"]},
        {"suite": "ai-benchmark"},
    ]


PRESETS = {
    SMOKE_TEST: Preset(
        "`quick` is a smoke test: its batches and step counts are too small to compare hardware",
        _quick,
    ),
    "standard": Preset(
        "`standard` warms each model up for at most 60 s, then times it for 30 s", _standard
    ),
    "llm": Preset(
        "`llm` measures each Llama size that a GPU target can train and serve, and tries the next. "
        "CPU targets get only llama_tiny, which is a smoke test",
        lambda _has_imagenet: [{"suite": "llm"}],
        lambda hardware: suites.part("llm", "preset").benchmarks(hardware),
    ),
    "acceptance": Preset(
        "`acceptance` tests each node's health, and trains ResNet-50 in fp16 on all of its GPUs",
        lambda _has_imagenet: [{"suite": "health"}],
        lambda hardware: suites.part("health", "preset").acceptance(hardware),
        repeats=3,  # with one, half of all good deliveries are undecided
        deadline=24 * 60,
        target_defaults={"each_node": True, "exclusive": True, "time_limit": 30},
    ),
    "weekly": Preset(
        "`weekly` is a short test of each node's health",
        lambda _has_imagenet: [{"suite": "health"}],
        lambda hardware: suites.part("health", "preset").weekly(hardware),
        repeats=1,
        deadline=4 * 60,
        target_defaults={"each_node": True, "exclusive": True, "time_limit": 10},
    ),
    "isc18": Preset(
        "`isc18` trains for ten ImageNet epochs: about six hours for each repeat "
        "at the recipe's published 576 images/s",
        _isc18,
    ),
    "full": Preset(
        "`full` runs every TensorFlow suite: allow several hours for each repeat on each target",
        _full,
    ),
}
