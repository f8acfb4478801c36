"""Weight updates, each one fused kernel, with tf_cnn_benchmarks' constants.

Keras' optimizers reduce gradients across replicas themselves, but the tuned step has done that.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import tensorflow as tf


@dataclass(frozen=True)
class Optimizer:
    slots: dict[str, float]  # the state kept beside each weight, and its first value
    apply: Callable[..., Any]  # (weight, gradient, rate, steps taken, **slots), all as handles


def _sgd(weight: Any, gradient: Any, rate: Any, _steps: Any) -> Any:
    return tf.raw_ops.ResourceApplyGradientDescent(var=weight, alpha=rate, delta=gradient)


def _momentum(weight: Any, gradient: Any, rate: Any, _steps: Any, **slots: Any) -> Any:
    return tf.raw_ops.ResourceApplyMomentum(
        var=weight, grad=gradient, lr=rate, momentum=0.9, use_nesterov=True, **slots
    )


def _rmsprop(weight: Any, gradient: Any, rate: Any, _steps: Any, **slots: Any) -> Any:
    return tf.raw_ops.ResourceApplyRMSProp(
        var=weight, grad=gradient, lr=rate, rho=0.9, momentum=0.9, epsilon=1.0, **slots
    )


def _adam(weight: Any, gradient: Any, rate: Any, steps: Any, **slots: Any) -> Any:
    beta1, beta2 = 0.9, 0.999
    return tf.raw_ops.ResourceApplyAdam(
        var=weight,
        grad=gradient,
        lr=rate,
        beta1=beta1,
        beta2=beta2,
        beta1_power=beta1 ** (steps + 1),
        beta2_power=beta2 ** (steps + 1),
        epsilon=1e-8,
        **slots,
    )


OPTIMIZERS = {
    "sgd": Optimizer({}, _sgd),
    "momentum": Optimizer({"accum": 0.0}, _momentum),
    "rmsprop": Optimizer({"ms": 1.0, "mom": 0.0}, _rmsprop),
    "adam": Optimizer({"m": 0.0, "v": 0.0}, _adam),
}
