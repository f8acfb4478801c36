"""Sums gradients across replicas. Every function takes one list of tensors per replica."""

from collections.abc import Sequence
from typing import Any

import tensorflow as tf

from gresbench.core.step_options import StepOptions
from gresbench.frameworks.tensorflow.devices import HOST, Devices

Tensors = list[Any]

# Without repacking, gradients travel in buckets of this size while earlier layers still compute.
_BUCKET_BYTES = 25 * 2**20


def method(options: StepOptions, devices: Devices) -> str:
    """How gradients will travel: none, parameter_server, copy, nccl, or ring on CPU devices."""
    if devices.total == 1 or options.variable_update == "independent":
        return "none"
    if options.variable_update == "parameter_server":
        return "parameter_server"
    if options.all_reduce == "copy":
        return "copy"
    return "nccl" if devices.kind == "gpu" else "ring"


def spread(sizes: Sequence[int], options: StepOptions, devices: Devices) -> list[str]:
    """A home for each of a list of tensors: the host, or the least loaded device."""
    load = dict.fromkeys([HOST] if options.local_parameter_device == "cpu" else devices.names, 0)
    homes = []
    for size in sizes:
        homes.append(min(load, key=load.__getitem__))
        load[homes[-1]] += size
    return homes


def sum_on(homes: Sequence[str], replicas: list[Tensors]) -> Tensors:
    sums = []
    for home, parts in zip(homes, zip(*replicas, strict=True), strict=True):
        with tf.device(home):
            sums.append(tf.add_n(list(parts)))
    return sums


def all_reduce(
    replicas: list[Tensors], options: StepOptions, devices: Devices, wire_dtype: Any
) -> list[Tensors]:
    """Give every replica the sums, which travel as `wire_dtype`."""
    shapes = [gradient.shape for gradient in replicas[0]]
    pieces = options.gradient_repacking
    outgoing = []
    for device, gradients in zip(devices.names, replicas, strict=True):
        with tf.device(device):
            compact = [tf.cast(gradient, wire_dtype) for gradient in gradients]
            outgoing.append(pack(compact, pieces) if pieces else compact)

    if options.all_reduce == "copy":
        homes = spread([part.shape.num_elements() for part in outgoing[0]], options, devices)
        incoming = [sum_on(homes, outgoing)] * len(devices)
    else:
        incoming = collective_sum(outgoing, devices, 1 if pieces else _BUCKET_BYTES)

    reduced = []
    for device, sums in zip(devices.names, incoming, strict=True):
        with tf.device(device):
            compact = unpack(sums, shapes) if pieces else sums
            reduced.append([tf.cast(gradient, tf.float32) for gradient in compact])
    return reduced


def collective_sum(
    replicas: list[Tensors], devices: Devices, bucket_bytes: int = _BUCKET_BYTES, *, times: int = 1
) -> list[Tensors]:
    """With more `times` than one, the sums are summed again."""
    strategy = devices.strategy
    options = tf.distribute.experimental.CommunicationOptions(bytes_per_pack=bucket_bytes)
    parts = strategy.experimental_distribute_values_from_function(
        lambda context: replicas[context.replica_id_in_sync_group % len(replicas)]
    )

    def on_each(tensors: Tensors) -> Tensors:
        for _ in range(times):
            tensors = tf.distribute.get_replica_context().all_reduce("SUM", tensors, options)
        return tensors

    sums = strategy.run(on_each, (parts,))
    return [list(tensors) for tensors in strategy.experimental_local_results(sums)]


def pack(tensors: Tensors, pieces: int) -> Tensors:
    """Flatten `tensors` into equal pieces, with the remainder in the last."""
    flat = tf.concat([tf.reshape(tensor, [-1]) for tensor in tensors], axis=0)
    total = flat.shape[0]
    pieces = min(pieces, total)
    size = total // pieces
    return list(tf.split(flat, [size] * (pieces - 1) + [total - size * (pieces - 1)]))


def unpack(pieces: Tensors, shapes: Sequence[Any]) -> Tensors:
    flat = tf.split(tf.concat(pieces, axis=0), [shape.num_elements() for shape in shapes])
    return [tf.reshape(tensor, shape) for tensor, shape in zip(flat, shapes, strict=True)]
