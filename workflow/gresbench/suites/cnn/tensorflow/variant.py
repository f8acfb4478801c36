"""The classifier, with the choices that a command line can make and no case holds."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import tensorflow as tf
from keras import ops

from gresbench.core.case import Case
from gresbench.data.shards import Split
from gresbench.frameworks.tensorflow.devices import Devices
from gresbench.frameworks.tensorflow.workload import Workload
from gresbench.suites.cnn.tensorflow import Classifier


@dataclass(frozen=True)
class Choices:
    learning_rate: Callable[[Any, Any], Any]  # (steps taken, NumPy's functions for them) -> rate
    reports_l2: bool
    optimizer_constants: Mapping[str, float]
    input_threads: int  # 0 is one for each CPU


class Variant(Classifier):
    def __init__(self, case: Case, devices: Devices, split: Split | None, choices: Choices) -> None:
        self._choices = choices
        super().__init__(case, devices, split)

    def make_workload(self) -> Workload:
        return replace(
            super().make_workload(),
            learning_rate=lambda steps: self._choices.learning_rate(steps, ops),
            reports_l2=self._choices.reports_l2,
            optimizer_constants=self._choices.optimizer_constants,
        )

    def real_batches(self, split: Split) -> Any:
        batches = super().real_batches(split)
        if not self._choices.input_threads:
            return batches
        settings = tf.data.Options()
        settings.threading.private_threadpool_size = self._choices.input_threads
        return batches.with_options(settings)
