"""Weight updates, each one fused kernel, with tf_cnn_benchmarks' constants.

Keras' optimizers reduce gradients across replicas themselves, but the tuned step has done that.
A step is skipped without a branch: its gradient is zero, and the kernel gets constants with which
it changes nothing.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import tensorflow as tf

Constants = dict[str, Any]


@dataclass(frozen=True)
class Optimizer:
    slots: dict[str, float]  # the state kept beside each weight, and its first value
    constants: Callable[..., Constants]  # (rate, steps taken), and keywords for what may be chosen
    skipping: dict[str, float]  # what replaces some of them in a step that is skipped
    apply: Callable[..., Any]  # takes var, grad, the slots and the constants; variables as handles

    def given(self, constants: Mapping[str, float]) -> "Optimizer":
        return replace(self, constants=partial(self.constants, **constants))

    def constants_for(self, rate: Any, steps: Any, taken: Any) -> Constants:
        """`taken` is None if no step is ever skipped."""
        constants = self.constants(rate, steps)
        if taken is not None:
            for name, value in self.skipping.items():
                constants[name] = tf.where(taken, constants.get(name, 1.0), value)
        return constants


def _sgd(var: Any, grad: Any, lr: Any) -> None:
    tf.raw_ops.ResourceApplyGradientDescent(var=var, alpha=lr, delta=grad)


def _nesterov(**arguments: Any) -> None:
    tf.raw_ops.ResourceApplyMomentum(use_nesterov=True, **arguments)


def _rmsprop(mom: Any, keep_update: Any = None, **arguments: Any) -> None:
    """The kernel always moves a weight by `mom`. So a skip clears that, and then puts it back.

    `keep_update` is 0 in a skipped step and 1 in any other, or None if none is ever skipped.
    """
    if keep_update is None:
        tf.raw_ops.ResourceApplyRMSProp(mom=mom, **arguments)
        return
    before = tf.raw_ops.ReadVariableOp(resource=mom, dtype=tf.float32)
    tf.raw_ops.ResourceApplyRMSProp(mom=mom, **arguments)
    tf.raw_ops.AssignAddVariableOp(resource=mom, value=before * (1 - keep_update))


def _rmsprop_constants(
    rate: Any, _steps: Any, rho: float = 0.9, momentum: float = 0.9, epsilon: float = 1.0
) -> Constants:
    return {"lr": rate, "rho": rho, "momentum": momentum, "epsilon": epsilon}


def _adam_constants(
    rate: Any, steps: Any, beta1: float = 0.9, beta2: float = 0.999, epsilon: float = 1e-8
) -> Constants:
    powers = {"beta1_power": beta1 ** (steps + 1), "beta2_power": beta2 ** (steps + 1)}
    return {"lr": rate, "beta1": beta1, "beta2": beta2, "epsilon": epsilon, **powers}


OPTIMIZERS = {
    "sgd": Optimizer({}, lambda rate, _: {"lr": rate}, {}, _sgd),
    "momentum": Optimizer(
        {"accum": 0.0},
        lambda rate, _, momentum=0.9: {"lr": rate, "momentum": momentum},
        {"lr": 0.0, "momentum": 1.0},
        _nesterov,
    ),
    "rmsprop": Optimizer(
        {"ms": 1.0, "mom": 0.0},
        _rmsprop_constants,
        {"rho": 1.0, "momentum": 0.0, "keep_update": 0.0},
        _rmsprop,
    ),
    "adam": Optimizer(
        {"m": 0.0, "v": 0.0},
        _adam_constants,
        {"lr": 0.0, "beta1": 1.0, "beta2": 1.0},
        tf.raw_ops.ResourceApplyAdam,
    ),
}
