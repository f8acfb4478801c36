"""Turns a model into a workload: input, loss and learning rate."""

from typing import Any

import keras
import tensorflow as tf

from gresbench.core.case import Case
from gresbench.core.step_options import StepOptions
from gresbench.frameworks.tensorflow.workload import Workload, accuracy, image_input
from gresbench.suites.transformer.catalog import IMAGE_SIZE, LEARNING_RATE, MODELS
from gresbench.suites.transformer.tensorflow.layers import Attention, Tensor
from gresbench.suites.transformer.tensorflow.models import FAMILIES


def build(case: Case, attend: Attention) -> Workload:
    size = MODELS[case.model]
    model = FAMILIES[size.family](size, attend)

    def cross_entropy(labels: Tensor, logits: Tensor) -> Tensor:
        labels = labels % size.vocabulary  # ImageNet's run from 1 to 1,000
        return tf.reduce_mean(tf.nn.sparse_softmax_cross_entropy_with_logits(labels, logits))

    inputs: dict[str, Any] = {
        "prepare": lambda tokens: tokens,
        # TensorFlow keeps int32 in host memory, even on a GPU.
        "random_inputs": lambda count: tf.random.uniform(
            (count, size.length), 0, size.vocabulary, tf.int64
        ),
        "samples_per_input": size.length,
    }
    if size.takes_images:
        inputs = image_input(IMAGE_SIZE, keras.config.dtype_policy().compute_dtype)
    return Workload(
        model=model,
        classes=size.vocabulary,
        loss=cross_entropy,
        accuracy=accuracy,
        learning_rate=lambda _steps: StepOptions.of(case).learning_rate or LEARNING_RATE,
        decayed=[len(weight.shape) > 1 for weight in model.trainable_variables],
        labels_per_input=size.predictions,
        **inputs,
    )
