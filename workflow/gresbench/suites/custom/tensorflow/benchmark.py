"""Times a site's own model: Keras' step for it, on a batch that stays on each device."""

import time
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from gresbench.core.case import Case
from gresbench.core.errors import InputError
from gresbench.frameworks.tensorflow import flops, precision
from gresbench.frameworks.tensorflow import keras_training as stock
from gresbench.frameworks.tensorflow.devices import Devices, wait_for_devices
from gresbench.measure import timer
from gresbench.suites.custom.definition import Definition
from gresbench.suites.custom.options import CustomOptions
from gresbench.suites.custom.tensorflow.model import Custom, load

_PRECISIONS = {"float16": "fp16", "bfloat16": "bf16", "float64": "fp64"}


class CustomRun:
    def __init__(self, case: Case, devices: Devices) -> None:
        start = time.perf_counter()
        self._case, self._devices = case, devices
        definition = Definition.parse(case.definition or "")
        if definition.fingerprint() != CustomOptions.of(case).source:
            raise InputError(f"{definition.path} has changed since this job was planned")
        precision.activate(case.precision, devices)
        keras.utils.set_random_seed(CustomOptions.of(case).seed)
        self._strategy = stock.strategy_for(case, devices)
        with self._strategy.scope():
            custom = load(definition, case.batch_size)
            self.model = custom.model
            self._compile(custom)
        if case.training:  # Keras builds its optimizer and metrics, and explains what does not fit
            batch = _batch(custom, case.global_batch_size)
            self.model.fit(*batch, batch_size=case.global_batch_size, verbose=0)
        elif not self.model.built:
            with self._strategy.scope():
                self.model(_batch(custom, 1)[0])
        self._batches = self._strategy.experimental_distribute_values_from_function(
            lambda context: self._on_device(custom, context.replica_id_in_sync_group)
        )
        self._graph = tf.function(self._on_every_device, jit_compile=self.model.jit_compile)
        self._build_seconds = time.perf_counter() - start

    def _compile(self, custom: Custom) -> None:
        model = self.model
        if not model.compiled:
            loss = None if custom.targets is None else "mean_squared_error"
            model.compile(keras.optimizers.SGD(1e-3), loss)
        model.optimizer = stock.for_precision(model.optimizer, self._case)
        model.jit_compile = CustomOptions.of(self._case).xla

    def _on_device(self, custom: Custom, replica: int) -> Any:
        batch = _batch(custom, self._case.batch_size)
        with tf.device(self._devices.names[replica]):
            return tf.nest.map_structure(tf.identity, batch if self._case.training else batch[:1])

    def _on_every_device(self, batches: Any) -> Any:
        return self._strategy.experimental_local_results(self._strategy.run(self._one, (batches,)))

    def _one(self, batch: tuple[Any, ...]) -> tuple[Any, Any]:
        """A number that shows divergence, and results that must not be optimised away."""
        step = self.model.train_step if self._case.training else self.model.predict_step
        results = step(keras.utils.pack_x_y_sample_weight(*batch))  # as `fit` hands it over
        has_loss = self._case.training and "loss" in results
        first = results["loss"] if has_loss else tf.nest.flatten(results)[0]
        return tf.reduce_mean(tf.cast(first, tf.float32)), results

    def step(self) -> timer.Step:
        return timer.Step(float(np.mean([own.numpy() for own, _ in self._graph(self._batches)])))

    def observed(self) -> dict[str, Any]:
        """The user's code can choose a precision for itself."""
        weighted = (layer for layer in self.model._flatten_layers() if layer._trainable_variables)
        dtypes = {layer.compute_dtype for layer in weighted}
        other = [name for dtype, name in _PRECISIONS.items() if dtype in dtypes]
        computed = other[0] if other else precision.of_float32(self._devices)
        return stock.observed(self.model, self._devices, computed)

    def timed(self) -> dict[str, Any]:
        options, skips = CustomOptions.of(self._case), stock.Skips(self.model)
        timing = timer.measure(
            self.step,
            wait_for_devices,
            warmup_steps=options.warmup_steps,
            steps=options.steps,
            listener=skips,
        )
        stock.require_finite_weights(self.model)
        result = timing.result(
            len(timing.steps) * self._case.global_batch_size, self._build_seconds
        )
        graph = self._graph.get_concrete_function(self._batches)
        result |= flops.per_sample(lambda: flops.of_function(graph), self._case.global_batch_size)
        if self._case.training:
            return result | {"skipped_steps": skips.of(len(timing.steps))}
        return result | {"first_loss": None, "last_loss": None}


def _batch(custom: Custom, count: int) -> tuple[Any, ...]:
    """The examples, repeated or cut to `count`, and with no float64 for a step to cast."""

    def fill(examples: Any) -> Any:
        batch = np.take(examples, range(count), 0, mode="wrap")
        return batch.astype(keras.config.floatx()) if batch.dtype == np.float64 else batch

    given = (custom.inputs,) if custom.targets is None else (custom.inputs, custom.targets)
    return tuple(tf.nest.map_structure(fill, given))
