"""The transformer suite in TensorFlow."""

from typing import Any

from gresbench.core.case import Case
from gresbench.data.shards import Split
from gresbench.frameworks.tensorflow import pipeline
from gresbench.frameworks.tensorflow.devices import Devices
from gresbench.frameworks.tensorflow.tuned_step import TunedStep
from gresbench.frameworks.tensorflow.workload import Workload
from gresbench.suites.transformer.catalog import IMAGE_SIZE
from gresbench.suites.transformer.tensorflow import attention, workload


class Transformer(TunedStep):
    def make_workload(self) -> Workload:
        self.kernel, attend = attention.choose(self.case, self.devices)
        return workload.build(self.case, attend)

    def real_batches(self, split: Split) -> Any:
        return pipeline.image_batches(split, IMAGE_SIZE, self.case, self.devices.rank)


def build(case: Case, devices: Devices, split: Split | None) -> Transformer:
    return Transformer(case, devices, split)
