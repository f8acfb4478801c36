"""The cnn suite in TensorFlow."""

from collections.abc import Iterable
from typing import Any

from tensorflow.python.eager import context

from gresbench.core.case import Case
from gresbench.data.shards import Split
from gresbench.frameworks.tensorflow import pipeline, precision
from gresbench.frameworks.tensorflow.devices import Devices
from gresbench.frameworks.tensorflow.tuned_step import TunedStep
from gresbench.frameworks.tensorflow.workload import Workload
from gresbench.suites.cnn import catalog
from gresbench.suites.cnn.options import CnnOptions
from gresbench.suites.cnn.tensorflow import workload


class Classifier(TunedStep):
    def make_workload(self) -> Workload:
        options = CnnOptions.of(self.case)
        self.data_format = precision.usable_data_format(
            options.data_format, self.devices, xla=options.xla
        )
        with context.execution_mode(context.ASYNC):  # weights are drawn as Python goes on
            return workload.build(self.case, self.data_format)

    def real_batches(self, split: Split) -> Any:
        size, options = catalog.MODELS[self.case.model].image_size, CnnOptions.of(self.case)
        return pipeline.image_batches(
            split, size, self.case, self.devices.rank, distortions=options.distortions
        )

    def windows(self) -> Iterable[int | None]:
        return [catalog.timed_steps(self.case, self.split)]


def build(case: Case, devices: Devices, split: Split | None) -> Classifier:
    return Classifier(case, devices, split)
