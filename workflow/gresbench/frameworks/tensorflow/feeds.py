"""Puts a batch on every device, every step."""

from typing import Any

import tensorflow as tf

from gresbench.core.case import Case
from gresbench.frameworks.tensorflow.devices import Devices
from gresbench.frameworks.tensorflow.parameters import variable_on
from gresbench.frameworks.tensorflow.replicas import Feed
from gresbench.frameworks.tensorflow.workload import Workload


def synthetic(workload: Workload, case: Case, devices: Devices) -> Feed:
    """Inputs made once and kept on the device, so that they cost a step nothing.

    Labels are drawn afresh, or the model would memorise its one batch.
    """
    count = case.batch_size * workload.labels_per_input
    inputs = [
        variable_on(device, workload.prepare(workload.random_inputs(case.batch_size)))
        for device in devices.names
    ]

    def feed() -> list[tuple[Any, Any]]:
        batches = []
        for device, stored in zip(devices.names, inputs, strict=True):
            with tf.device(device):
                labels = tf.random.uniform([count], 0, workload.classes, tf.int64)
                batches.append((stored.read_value(), labels))
        return batches

    return feed


def from_dataset(dataset: Any, workload: Workload, devices: Devices) -> Feed:
    """Give each device the next batch of an endless tf.data pipeline.

    Batches cross to a device one step early and in their compact form, and are prepared there.
    """
    strategy = devices.strategy
    iterator = iter(strategy.distribute_datasets_from_function(lambda _: dataset))

    def feed() -> list[tuple[Any, Any]]:
        batches = []
        per_device = strategy.experimental_local_results(next(iterator))
        for device, (inputs, labels) in zip(devices.names, per_device, strict=True):
            with tf.device(device):
                batches.append((workload.prepare(inputs), labels))
        return batches

    return feed
