"""Times Model.fit on arrays in host memory, as most users train. One epoch is one timed step."""

import math
import time
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from gresbench.core.case import Case
from gresbench.data import arrays
from gresbench.frameworks.tensorflow import flops, precision
from gresbench.frameworks.tensorflow import keras_training as stock
from gresbench.frameworks.tensorflow.devices import Devices, wait_for_devices
from gresbench.measure.timer import Step, Timing
from gresbench.suites.keras.catalog import EXAMPLES
from gresbench.suites.keras.options import KerasOptions
from gresbench.suites.keras.tensorflow import models


class _EpochClock(keras.callbacks.Callback):
    """It has no hook for batches, which would make Keras wait for the device at each one."""

    def __init__(self, timing: Timing) -> None:
        super().__init__()
        self._timing = timing

    def on_epoch_begin(self, epoch: int, logs: Any = None) -> None:
        wait_for_devices()
        self._start = time.perf_counter()

    def on_epoch_end(self, epoch: int, logs: Any = None) -> None:
        wait_for_devices()
        self._timing.add(time.perf_counter() - self._start, Step(float(logs["loss"])))


class Fit:
    """`data` is None for synthetic input."""

    def __init__(self, case: Case, devices: Devices, data: arrays.Arrays | None) -> None:
        start = time.perf_counter()
        self._case, self._devices = case, devices
        self._precision = precision.activate(case.precision, devices)
        keras.utils.set_random_seed(KerasOptions.of(case).seed)
        with stock.strategy_for(case, devices).scope():
            self._recipe = getattr(models, case.model)()
            self.model = self._recipe.model
            optimizer = stock.for_precision(self._recipe.optimizer, case)
            # Left to itself, Keras uses XLA on one GPU and not on two, which would skew scaling.
            self.model.compile(
                optimizer,
                self._recipe.loss,
                metrics=["accuracy"],
                jit_compile=KerasOptions.of(case).xla,
            )
        self._build_seconds = time.perf_counter() - start

        example, steps = EXAMPLES[case.model], KerasOptions.of(case).steps
        self._epochs = 1 if steps else int(KerasOptions.of(case).epochs or example.epochs)
        cut = steps and steps * case.global_batch_size
        self._data = data or arrays.synthetic(
            example.data, cut or arrays.SETS[example.data].examples
        )
        self._examples = cut or self._dealt_evenly(self._data.labels)

    def _dealt_evenly(self, labels: Any) -> int:
        """How many to use. A last batch that left a device without examples would crash it."""
        return len(labels) - len(labels) % len(self._devices)

    def observed(self) -> dict[str, Any]:
        return stock.observed(self.model, self._devices, self._precision)

    def timed(self) -> dict[str, Any]:
        batch, warmup_steps = self._case.global_batch_size, KerasOptions.of(self._case).warmup_steps
        warmup = epoch = self._first(self._examples)
        if warmup_steps is not None:  # with the short last batch, whose shape compiles too
            warmup = self._first((1 + warmup_steps) * batch + self._examples % batch)

        start = time.perf_counter()
        self.model.fit(*warmup, batch_size=batch, verbose=0)
        timing = Timing(warmup_seconds=[time.perf_counter() - start])
        clock, skips = _EpochClock(timing), stock.Skips(self.model)
        skips.measuring()
        self.model.fit(*epoch, batch_size=batch, epochs=self._epochs, callbacks=[clock], verbose=0)
        wall_seconds = self._build_seconds + time.perf_counter() - start
        stock.require_finite_weights(self.model)

        steps = self._epochs * math.ceil(self._examples / batch)
        return timing.result(self._epochs * self._examples, self._build_seconds) | {
            "compile_seconds": None,  # somewhere in the warm-up epoch
            "steps": steps,
            "skipped_steps": skips.of(steps),
            "wall_seconds": wall_seconds,
            "test_accuracy": self._test_accuracy(),
            **flops.per_sample(self._flops, 1),
        }

    def _flops(self) -> int | None:
        """Of one example. Keras' own step leaves the batch size open, so it cannot be counted."""
        model = self.model

        def gradients(weights: Any, state: Any, inputs: Any) -> Any:
            with tf.name_scope("model"), tf.GradientTape() as tape:
                tape.watch(weights)
                outputs, _ = model.stateless_call(weights, state, inputs, training=True)
            return tape.gradient(outputs, weights)

        arguments = [model.trainable_variables, model.non_trainable_variables, self._first(1)[0]]
        specs = tf.nest.map_structure(lambda own: tf.TensorSpec(own.shape, own.dtype), arguments)
        function = tf.function(gradients, autograph=False).get_concrete_function(*specs)
        return flops.of_function(function, loops_run_in_full=True)

    def _first(self, count: int) -> tuple[Any, Any]:
        """Inputs and labels. They start again if the data set has too few."""
        chosen = np.arange(count) % len(self._data.labels)
        return self._recipe.prepare(self._data.inputs[chosen]), self._data.labels[chosen]

    def _test_accuracy(self) -> float | None:
        if self._data.test_labels is None:
            return None
        count = self._dealt_evenly(self._data.test_labels)
        scores = self.model.evaluate(
            self._recipe.prepare(self._data.test_inputs[:count]),
            self._data.test_labels[:count],
            batch_size=self._case.global_batch_size,
            return_dict=True,
            verbose=0,
        )
        return float(scores["accuracy"])
