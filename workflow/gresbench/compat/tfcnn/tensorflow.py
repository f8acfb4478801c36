"""The cnn suite's classifier, with the choices that only a command line can make."""

from dataclasses import replace
from typing import Any

import tensorflow as tf
from keras import ops

from gresbench.compat.tfcnn.flags import Request
from gresbench.data.shards import Split
from gresbench.frameworks.tensorflow.devices import Devices
from gresbench.frameworks.tensorflow.workload import Workload
from gresbench.suites.cnn import catalog
from gresbench.suites.cnn.tensorflow import Classifier


class RequestedClassifier(Classifier):
    def __init__(self, request: Request, devices: Devices, split: Split | None) -> None:
        self._request = request
        super().__init__(request.case, devices, split)

    def make_workload(self) -> Workload:
        request, epoch_size = self._request, catalog.epoch_size(self.split)
        return replace(
            super().make_workload(),
            learning_rate=lambda steps: request.schedule.rate(self.case, epoch_size, steps, ops),
            reports_l2=request.loss == "total_loss",
            optimizer_constants=request.optimizer_constants,
        )

    def real_batches(self, split: Split) -> Any:
        batches = super().real_batches(split)
        if not self._request.input_threads:
            return batches
        settings = tf.data.Options()
        settings.threading.private_threadpool_size = self._request.input_threads
        return batches.with_options(settings)
