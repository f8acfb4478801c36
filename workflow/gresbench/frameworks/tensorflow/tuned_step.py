"""Runs a cnn or transformer case on open devices, for the workflow and `gresbench tf-cnn`."""

import math
import time
from typing import Any

import keras
import tensorflow as tf
from tensorflow.python.eager import context

from gresbench.core.case import Case
from gresbench.data.shards import Split
from gresbench.frameworks.tensorflow import feeds, flops, pipeline, precision
from gresbench.frameworks.tensorflow.devices import HOST, Devices
from gresbench.frameworks.tensorflow.outcomes import outcomes
from gresbench.frameworks.tensorflow.parameters import count_elements
from gresbench.frameworks.tensorflow.replicas import Replicas
from gresbench.frameworks.tensorflow.workload import Workload
from gresbench.measure import timer
from gresbench.suites.cnn.catalog import IMAGENET_TRAINING_IMAGES, MODELS
from gresbench.suites.cnn.options import CnnOptions
from gresbench.suites.cnn.tensorflow import workload as cnn
from gresbench.suites.transformer import catalog as transformers
from gresbench.suites.transformer.tensorflow import attention
from gresbench.suites.transformer.tensorflow import workload as transformer

ACCURACY_STEPS = 100  # accuracy is the mean over this many last steps


def count_steps(case: Case, split: Split | None) -> int | None:
    """The timed steps that the case asks for, or None if it asks for a fixed time."""
    if CnnOptions.of(case).epochs is None:
        return CnnOptions.of(case).steps
    return math.ceil(CnnOptions.of(case).epochs * epoch_size(split) / case.global_batch_size)


def epoch_size(split: Split | None) -> int:
    return split.images if split else IMAGENET_TRAINING_IMAGES


class Run:
    """A case, built and ready to be timed. `split` is None for synthetic input."""

    def __init__(self, case: Case, devices: Devices, split: Split | None) -> None:
        start = time.perf_counter()
        self.case, self.devices, self.split = case, devices, split
        options = CnnOptions.of(case)
        self.precision = precision.activate(case.precision, devices)
        self.data_format = precision.usable_data_format(
            options.data_format, devices, xla=options.xla
        )
        keras.utils.set_random_seed(options.seed)
        self.kernel: str | None = None
        with outcomes():
            self.workload = self._workload()
            if devices.rank:  # the same weights on every rank, but batches of its own
                tf.random.set_seed(options.seed + devices.rank)
            if split is None:
                feed = feeds.synthetic(self.workload, case, devices)
            else:
                model = MODELS.get(case.model)
                size = model.image_size if model else transformers.IMAGE_SIZE
                batches = pipeline.image_batches(split, size, case, devices.rank)
                feed = feeds.from_dataset(batches, self.workload, devices)
            self.replicas = Replicas(self.workload, case, devices, feed)
        self.build_seconds = time.perf_counter() - start

    def _workload(self) -> Workload:
        with tf.device(HOST):  # the definition's own weights must not take GPU memory
            if self.case.suite != transformers.SUITE:
                with context.execution_mode(context.ASYNC):  # weights are drawn as Python goes on
                    return cnn.build(self.case, self.data_format)
            self.kernel, attend = attention.choose(self.case, self.devices)
            return transformer.build(self.case, attend)

    def measure(self, listener: timer.Listener) -> timer.Timing:
        with outcomes():
            return timer.measure(
                self.replicas.step,
                self.devices.wait,
                warmup_steps=CnnOptions.of(self.case).warmup_steps,
                steps=count_steps(self.case, self.split),
                listener=listener,
                among_ranks=self.devices.mean_over_ranks,
            )

    def observed(self) -> dict[str, Any]:
        """What ran, which is not always what was asked for."""
        weights = self.replicas.parameters[0].weights
        return {
            "precision": self.precision,
            "data_format": self.data_format,
            # Grappler, on GPUs, and XLA may run convolutions in another layout than the model's.
            "layout_optimizer": self.devices.kind == "gpu" or CnnOptions.of(self.case).xla,
            "devices": self.devices.total,
            "replicas_in_sync": self.replicas.in_sync,
            "exchange": self.replicas.exchange,
            "device_cpus": self.devices.cpus,
            "parameters": count_elements(weights),
            "kernel": self.kernel,
        }

    def result(self, timing: timer.Timing) -> dict[str, Any]:
        last = [step.accuracy for step in timing.steps[-ACCURACY_STEPS:]]
        top_1, top_5 = [sum(top) / len(top) for top in zip(*last, strict=True)] or (None, None)
        each = self.case.batch_size * self.workload.samples_per_input
        samples = len(timing.steps) * each * self.case.devices
        counted = flops.per_sample(lambda: flops.of_function(self.replicas.one_pass), each)
        accuracy = {"top_1_accuracy": top_1, "top_5_accuracy": top_5}
        return timing.result(samples, self.build_seconds) | accuracy | counted

    def timed(self) -> dict[str, Any]:
        result = self.result(self.measure(timer.Listener()))
        return result | ({"weights_digest": self.replicas.digest()} if self.case.nodes > 1 else {})
