"""The keys of an entry of `benchmarks` that several suites share."""

import math
from typing import Literal, Self

from pydantic import model_validator

from gresbench.core.case import SYNTHETIC
from gresbench.core.step_options import StepOptions
from gresbench.keys import limits, values
from gresbench.keys.section import Many, Section
from gresbench.keys.values import Amount, Count, CountOrZero, Name

Mode = Literal["training", "inference"]
Optimizer = Literal["sgd", "momentum", "rmsprop", "adam"]
WHERE_KEYS = {"devices", "only_targets"}  # they pick among places, and multiply nothing


class Benchmark(Section):
    """What to measure. Where a key takes a list, every combination is a case."""

    suite: str
    framework: Many[str] | None = None
    """tensorflow or pytorch. The cnn, transformer, hardware, health and custom suites have both.
    See docs/pytorch.md. Omitted: tensorflow, or pytorch for `llm`."""
    precision: Many[Literal["fp32", "tf32", "fp16", "bf16"]] = ["tf32"]
    """fp32 turns TF32 off, tf32 allows it, and fp16 and bf16 are mixed precision. See
    docs/method.md#precision."""
    devices: Many[Count] | None = None
    """Use only these of each target's device counts. Omitted: all that the suite can use."""
    only_targets: Many[Name] | None = None
    """Run this entry only on these targets. Omitted: all."""
    warmup_steps: CountOrZero | None = None
    """Untimed steps after the first step, which compiles. Omitted: the suite's rule."""
    steps: Count | None = None
    """Timed steps. Omitted: the suite's rule."""

    @model_validator(mode="after")
    def _one_of_each_pair(self) -> Self:
        for first, second in (("batch_size", "global_batch_size"), ("steps", "epochs")):
            if getattr(self, first, None) and getattr(self, second, None):
                raise ValueError(f"give `{first}` or `{second}`, not both")
        return self

    @model_validator(mode="after")
    def _within_the_limit(self) -> Self:
        lists = " x ".join(f"{n:,} {key}" for key, n in self._lengths().items() if n > 1)
        way_out = "shorten the lists, or make several runs"
        limits.check(self.combinations(), limits.CASES, f"{lists} make {{}} cases", way_out)
        return self

    def is_for(self, target: str) -> bool:
        return self.only_targets is None or target in self.only_targets

    def combinations(self) -> int:
        return math.prod(self._lengths().values())

    def _lengths(self) -> dict[str, int]:
        return {key: len(v) for key, v in self if isinstance(v, list) and key not in WHERE_KEYS}


class BatchedBenchmark(Benchmark):
    batch_size: Many[values.BatchSize] | None = None
    """For each device (weak scaling), or max: the largest that fits. See
    docs/method.md#the-largest-batch. Omitted: the model's."""
    global_batch_size: Many[Count] | None = None
    """Divided among the devices (strong scaling), instead of `batch_size`."""


class TunedStepBenchmark(BatchedBenchmark):
    mode: Many[Mode] = ["training"]
    """Inference is the forward pass alone."""
    data: Many[Name] = [SYNTHETIC]
    """synthetic, sample, imagenette, imagenet, or another name under `datasets`."""
    variable_update: Many[Literal["replicated", "parameter_server", "independent"]] = ["replicated"]
    """Weights on every device, one master copy, or devices that exchange nothing. See
    docs/method.md#several-devices."""
    all_reduce: Many[Literal["nccl", "copy"]] = ["nccl"]
    """Sum replicated gradients by NCCL (a ring on CPUs), or by copying them to one device."""
    gradient_repacking: Many[CountOrZero] = [StepOptions.gradient_repacking]
    """Exchange replicated gradients as this many equal pieces; 0 does not repack."""
    local_parameter_device: Many[Literal["gpu", "cpu"]] = ["gpu"]
    """Where master weights, or copied sums, are kept: spread over the devices, or on the host."""
    compile: Many[bool] = [StepOptions.compile]
    """In PyTorch, compile the forward and backward pass with `torch.compile`. See
    docs/pytorch.md#compile-true."""
    learning_rate: Amount | None = None
    """A constant rate. Omitted: the model's schedule."""
    loss_scale: Amount | None = None
    """A fixed loss scale for fp16. Omitted: dynamic; steps that overflow are skipped."""
    seed: CountOrZero = StepOptions.seed
    """Seeds the weights and the order of the input."""
