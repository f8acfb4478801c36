"""Graphs that only copy. A copy has a stream of its own, and a call returns when it has ended."""

from collections.abc import Callable
from typing import Any

import tensorflow as tf

from gresbench.frameworks.tensorflow.devices import HOST


def traced(graph: Callable[[], Any]) -> Any:
    """Calling this costs less than calling a tf.function, which looks up its trace each time."""
    return tf.function(graph, autograph=False).get_concrete_function()


def pinned(values: Any) -> Any:
    """What has come from a GPU lies in pinned memory, as a prefetched batch does."""

    @tf.function(autograph=False)
    def to_host(on_device: Any) -> Any:
        with tf.device(HOST):
            return tf.identity(on_device)

    return to_host(values)


def copies(source: Any, target: Any, times: int, in_flight: int) -> Any:
    """A function that copies one variable into another so many times."""
    shares_memory = all("CPU" in variable.device for variable in (source, target))

    def graph() -> None:
        """Each has its own read, since a tensor goes to a device only once."""
        arrivals: list[Any] = []
        for number in range(times):
            after = [arrivals[number - in_flight]] if number >= in_flight else []
            with tf.device(source.device), tf.control_dependencies(after):
                values = source.read_value()
            with tf.device(target.device):
                if shares_memory:  # CPU devices would only pass a pointer on
                    values = tf.raw_ops.DeepCopy(x=values)
                # This takes over the buffer, and copies nothing.
                arrivals.append(tf.raw_ops.AssignVariableOp(resource=target.handle, value=values))

    return traced(graph)
