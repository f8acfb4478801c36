"""One copy of what training changes: the weights, the optimizer's state and the loss scale."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import tensorflow as tf

from gresbench.core.step_options import FIRST_LOSS_SCALE, GOOD_STEPS_TO_DOUBLE
from gresbench.frameworks.tensorflow.optimizers import Optimizer

_WORTH_COMPILING = 4_000_000  # elements of a weight


def variable_on(device: str, value: Any) -> Any:
    with tf.device(device):
        return tf.Variable(value, trainable=False)


def count_elements(variables: Iterable[Any]) -> int:
    return sum(variable.shape.num_elements() for variable in variables)


class Parameters:
    """Float32 master weights, each on its device of `homes`, and the only code that updates them.

    A `loss_scale` of None is dynamic: a step whose gradients overflow is skipped, and halves the
    scale. The gradients given to `update` are already summed, so every copy decides alike.

    `decays` are the weights' factors in the L2 loss, whose gradient is added here. With `fuse`, XLA
    makes two passes over a large weight of that and its update, where plain kernels make four.
    """

    def __init__(
        self,
        initial: Sequence[Any],
        homes: Sequence[str],
        optimizer: Optimizer,
        loss_scale: float | None,
        decays: Sequence[float] | None = None,
        *,
        fuse: bool = False,
    ) -> None:
        self.homes = list(homes)
        self.weights = [variable_on(*pair) for pair in zip(homes, initial, strict=True)]
        self.slots = {
            name: [
                variable_on(home, tf.fill(weight.shape, first))
                for home, weight in zip(homes, initial, strict=True)
            ]
            for name, first in optimizer.slots.items()
        }
        self.steps = variable_on(homes[0], tf.constant(0, tf.int64))
        self.loss_scale = variable_on(homes[0], float(loss_scale or FIRST_LOSS_SCALE))
        self._good_steps = variable_on(homes[0], 0.0)
        self._optimizer = optimizer
        self._fixed_scale = loss_scale
        self._decays = decays or [0.0] * len(self.weights)
        self._fused = fuse and tf.function(self._apply_one, jit_compile=True, autograph=False)

    def update(self, gradients: list[Any], learning_rate: Callable[[Any], Any]) -> Any:
        """Apply gradients of the scaled loss. Returns whether the step was taken."""
        with tf.device(self.homes[0]):
            if self._fixed_scale is not None:
                return self._apply(gradients, learning_rate)
            checks = []
            for home, gradient in zip(self.homes, gradients, strict=True):
                with tf.device(home):
                    checks.append(tf.reduce_all(tf.math.is_finite(gradient)))
            taken = tf.cond(
                tf.reduce_all(tf.stack(checks)),
                lambda: self._apply(gradients, learning_rate),
                lambda: tf.constant(False),
            )
            self._adjust_scale(taken)
            return taken

    def _apply(self, gradients: list[Any], learning_rate: Callable[[Any], Any]) -> Any:
        steps = tf.cast(self.steps, tf.float32)
        rate = tf.convert_to_tensor(learning_rate(steps), tf.float32)
        unscale = None if self._fixed_scale == 1 else 1 / self.loss_scale
        for index, (weight, gradient) in enumerate(zip(self.weights, gradients, strict=True)):
            slots = {name: variables[index] for name, variables in self.slots.items()}
            decay = self._decays[index]
            is_large = weight.shape.num_elements() >= _WORTH_COMPILING
            apply = self._fused if self._fused and decay and is_large else self._apply_one
            with tf.device(self.homes[index]):
                apply(weight, slots, gradient, unscale, decay, (rate, steps))
        self.steps.assign_add(1)
        return tf.constant(True)

    def _apply_one(
        self, weight: Any, slots: Any, gradient: Any, unscale: Any, decay: float, when: Any
    ) -> None:
        gradient = gradient if unscale is None else gradient * unscale
        gradient = gradient + decay * weight if decay else gradient
        handles = {name: slot.handle for name, slot in slots.items()}
        self._optimizer.apply(weight.handle, gradient, *when, **handles)

    def _adjust_scale(self, taken: Any) -> None:
        good_steps = tf.where(taken, self._good_steps + 1, 0.0)
        double = good_steps >= GOOD_STEPS_TO_DOUBLE
        factor = tf.where(taken, tf.where(double, 2.0, 1.0), 0.5)
        self.loss_scale.assign(tf.maximum(self.loss_scale * factor, 1.0))
        self._good_steps.assign(tf.where(double, 0.0, good_steps))
