"""The parts that the suite's models share. Tokens are rows, so a dense layer is one product."""

import math
from collections.abc import Callable
from typing import Any

import keras
import tensorflow as tf

from gresbench.suites.transformer.catalog import WEIGHT_DEVIATION

Tensor = Any
# (queries, keys, values), each [batch, heads, length, depth], to values of the same shape
Attention = Callable[[Tensor, Tensor, Tensor], Tensor]


def first_weights() -> Any:
    return keras.initializers.RandomNormal(stddev=WEIGHT_DEVIATION)


def dense(units: int) -> Any:
    return keras.layers.Dense(units, kernel_initializer=first_weights())


def attention(queries: Tensor, keys: Tensor, values: Tensor, *, causal: bool) -> Tensor:
    length, depth = queries.shape[-2:]
    scores = tf.matmul(queries / math.sqrt(depth), keys, transpose_b=True)
    if causal:
        position = tf.range(length)
        scores = tf.where(position[:, None] >= position, scores, scores.dtype.min)
    return tf.matmul(tf.nn.softmax(scores), values)


class Block(keras.layers.Layer):
    """Self-attention and a feed-forward layer. BERT normalises after each, the others before."""

    def __init__(
        self, width: int, heads: int, length: int, attend: Attention, *, family: str
    ) -> None:
        super().__init__()
        self._heads, self._length, self._attend, self._family = heads, length, attend, family
        self.first_norm, self.second_norm = norm(family), norm(family)
        self.project_in, self.project_out = dense(3 * width), dense(width)
        self.widen, self.narrow = dense(4 * width), dense(width)
        for layer in (self.first_norm, self.second_norm, self.project_in, self.project_out):
            layer.build((None, width))
        self.widen.build((None, width))
        self.narrow.build((None, 4 * width))
        self.built = True

    def call(self, x: Tensor) -> Tensor:
        if self._family == "bert":
            x = self.first_norm(x + self._self_attention(x))
            return self.second_norm(x + self._feed_forward(x))
        x += self._self_attention(self.first_norm(x))
        return x + self._feed_forward(self.second_norm(x))

    def _self_attention(self, x: Tensor) -> Tensor:
        width = x.shape[-1]
        parts = tf.reshape(
            self.project_in(x), (-1, self._length, 3, self._heads, width // self._heads)
        )
        attended = self._attend(*tf.unstack(tf.transpose(parts, (2, 0, 3, 1, 4))))
        return self.project_out(tf.reshape(tf.transpose(attended, (0, 2, 1, 3)), (-1, width)))

    def _feed_forward(self, x: Tensor) -> Tensor:
        return self.narrow(tf.nn.gelu(self.widen(x), approximate=self._family == "gpt2"))


def norm(family: str) -> Any:
    return keras.layers.LayerNormalization(epsilon=1e-5 if family == "gpt2" else 1e-12)
