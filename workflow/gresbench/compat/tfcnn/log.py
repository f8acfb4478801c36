"""tf_cnn_benchmarks' log, line for line, so that scripts written for it keep working."""

from collections.abc import Sequence

import numpy as np

from gresbench.core.case import Case
from gresbench.core.timing import Timing
from gresbench.measure.timer import Listener
from gresbench.suites.cnn.options import CnnOptions

RULE = "-" * 64
_MAD_TO_DEVIATION = 1.4826


def header(
    case: Case,
    *,
    version: str,
    dataset: str,
    mode: str,
    steps: int,
    epoch_size: int,
    device_kind: str,
    data_format: str,
) -> str:
    options = CnnOptions.of(case)
    devices = [f"/{device_kind}:{index}" for index in range(case.devices)]
    lines = [
        f"TensorFlow:  {'.'.join(version.split('.')[:2])}",
        f"Model:       {case.model}",
        f"Dataset:     {dataset}",
        f"Mode:        {mode}",
        "SingleSess:  False",
        f"Batch size:  {case.global_batch_size} global",
        f"             {case.batch_size} per device",
        f"Num batches: {steps}",
        f"Num epochs:  {steps * case.global_batch_size / epoch_size:.2f}",
        f"Devices:     {devices}",
        f"Data format: {data_format}",
        f"Layout optimizer: {device_kind == 'gpu'}",  # TensorFlow 2 runs it on every GPU graph
        f"Optimizer:   {options.optimizer}",
        f"Variables:   {options.variable_update}",
    ]
    if options.variable_update == "replicated":
        collective = "nccl" if device_kind == "gpu" else "ring"
        lines.append(f"AllReduce:   {collective if options.all_reduce == 'nccl' else None}")
    return "\n".join([*lines, "=" * 10])


def speed(step_seconds: Sequence[float], global_batch_size: int, *, queued: bool = False) -> str:
    """The mean rate so far, its standard error over steps, and a robust deviation of steps.

    If a queued step is seen late, the next seems to take no time, and its rate would be huge.
    """
    seconds = np.array(step_seconds)
    rates = global_batch_size / seconds
    mean = global_batch_size / seconds.mean()
    deviation = mean * seconds.std() / seconds.mean() if queued else rates.std()
    error = deviation / np.sqrt(len(rates))
    jitter = _MAD_TO_DEVIATION * np.median(np.abs(rates - np.median(rates)))
    return f"images/sec: {mean:.1f} +/- {error:.1f} (jitter = {jitter:.1f})"


def total(timing: Timing, global_batch_size: int) -> str:
    rate = len(timing.steps) * global_batch_size / timing.elapsed_seconds
    return f"{RULE}\ntotal images/sec: {rate:.2f}\n{RULE}"


def evaluation(timing: Timing, global_batch_size: int) -> str:
    top_1, top_5 = np.mean([step.accuracy for step in timing.steps], axis=0)
    examples = len(timing.steps) * global_batch_size
    return f"Accuracy @ 1 = {top_1:.4f} Accuracy @ 5 = {top_5:.4f} [{examples} examples]"


class StepLog(Listener):
    def __init__(
        self, case: Case, display_every: int, *, queued: bool = False, loss: str = "total_loss"
    ) -> None:
        self._loss = loss
        self._case, self._display_every, self._queued = case, display_every, queued

    def warming_up(self) -> None:
        print("Running warm up", flush=True)

    def measuring(self) -> None:
        accuracy = "\ttop_1_accuracy\ttop_5_accuracy" if CnnOptions.of(self._case).accuracy else ""
        print(f"Done warm up\nStep\tImg/sec\t{self._loss}{accuracy}", flush=True)

    def stepped(self, timing: Timing) -> None:
        number, step = len(timing.steps), timing.steps[-1]
        if number == 1 or number % self._display_every == 0:
            rate = speed(timing.step_seconds, self._case.global_batch_size, queued=self._queued)
            scores = (f"{score:.3f}" for score in (step.loss, *step.accuracy))
            print(number, rate, *scores, sep="\t", flush=True)
