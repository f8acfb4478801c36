"""The link tests in TensorFlow, where one process drives all the devices of its node."""

from typing import Any

import tensorflow as tf

from gresbench.core.case import Case
from gresbench.core.interfaces import Benchmark
from gresbench.frameworks.tensorflow import exchange, transfers
from gresbench.frameworks.tensorflow.devices import HOST, Devices
from gresbench.frameworks.tensorflow.parameters import variable_on
from gresbench.suites.health.links import catalog, work
from gresbench.suites.health.links.catalog import Link

_COPIES_IN_FLIGHT = 2  # so that one is queued while the host learns that the other has ended


def build(case: Case, devices: Devices) -> Benchmark:
    return work.benchmark(case, devices, _Messages(case, devices))


class _Messages:
    def __init__(self, case: Case, devices: Devices) -> None:
        self._devices, links = devices, catalog.links_of(case)
        self.pattern = work.Pattern(case, devices.kind)
        self.places = [devices.rank * len(devices) + at for at in range(len(devices))]
        self.exchange = None if links else exchange.collective_method(devices)
        self._sent = {link: self._variable(link.source, link.devices[0]) for link in links}
        self._received: dict[Link | None, list[Any]] = {
            link: [self._variable(link.target, link.devices[-1])] for link in links
        } or {None: [self._variable(at, at) for at in range(len(devices))]}

    def fill(self, link: Link | None, scale: int) -> None:
        for message, place in zip(self._received[link], self.places, strict=False):
            with tf.device(message.device):
                message.assign(self._values(scale, scale * place), read_value=False)

    def count_wrong(self, link: Link | None, scale: int, offset: int) -> int:
        wrong, size = 0, work.ROWS_COMPARED_AT_ONCE
        for message in self._received[link]:
            with tf.device(message.device):
                for first in range(0, self.pattern.shape[0], size):
                    rows = slice(first, first + size)
                    differs = tf.not_equal(message[rows], self._values(scale, offset, rows))
                    wrong += int(tf.reduce_sum(tf.cast(differs, tf.float32)))
        return wrong

    def copies(self, link: Link, times: int) -> Any:
        (target,) = self._received[link]
        return transfers.copies(self._sent[link], target, times, _COPIES_IN_FLIGHT)

    def sums(self, times: int) -> Any:
        messages = list(zip(self._devices.names, self._received[None], strict=True))

        def graph() -> None:
            values = []
            for device, message in messages:
                with tf.device(device):
                    values.append(message.read_value())
            for _ in range(times):
                values = exchange.collective_sum(values, self._devices)
            for (device, message), total in zip(messages, values, strict=True):
                with tf.device(device):
                    message.assign(total, read_value=False)

        return transfers.traced(graph)

    def _values(self, scale: int, offset: int, rows: slice = slice(None)) -> Any:
        return tf.add(scale * self.pattern.rows[rows] + offset, scale * self.pattern.columns)

    def _variable(self, end: int | None, device: int) -> Any:
        """Pattern + `device`, on that device, or on the host if `end` is None."""
        name = self._devices.names[device]
        with tf.device(name):
            values = self._values(1, device)
        if end is None:
            return variable_on(HOST, transfers.pinned(values))
        return variable_on(name, values)
