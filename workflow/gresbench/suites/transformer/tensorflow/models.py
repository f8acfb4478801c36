"""The three families, each from its input to float32 logits, with a row for each prediction."""

import keras
import tensorflow as tf

from gresbench.suites.transformer.catalog import PATCH_SIZE, Model
from gresbench.suites.transformer.tensorflow.layers import (
    Attention,
    Block,
    Tensor,
    dense,
    first_weights,
    norm,
)


class _Transformer(keras.Model):
    """It has its weights from the start, so that nothing runs before the tuned step traces it."""

    def __init__(self, size: Model, attend: Attention) -> None:
        super().__init__()
        self.size = size
        self.positions = self._table(size.length)
        self.blocks = [
            Block(size.width, size.heads, size.length, attend, family=size.family)
            for _ in range(size.layers)
        ]
        self.last_norm = self._built(norm(size.family))

    def _table(self, rows: int) -> Tensor:
        return self.add_weight((rows, self.size.width), first_weights(), autocast=False)

    def _built(self, layer: keras.Layer, width: int | None = None) -> keras.Layer:
        layer.build((None, width or self.size.width))
        return layer

    def _rows(self, sequences: Tensor) -> Tensor:
        placed = tf.cast(sequences, tf.float32) + self.positions
        return tf.cast(tf.reshape(placed, (-1, self.size.width)), self.compute_dtype)

    def _encode(self, rows: Tensor) -> Tensor:
        for block in self.blocks:
            rows = block(rows)
        return rows

    def _first(self, count: int, rows: Tensor) -> Tensor:
        """The rows of each sequence's first tokens."""
        sequences = tf.reshape(rows, (-1, self.size.length, self.size.width))
        return tf.reshape(sequences[:, :count], (-1, self.size.width))


class Gpt2(_Transformer):
    def __init__(self, size: Model, attend: Attention) -> None:
        super().__init__(size, attend)
        self.words = self._table(size.vocabulary)
        self.built = True

    def call(self, tokens: Tensor) -> Tensor:
        rows = self._encode(self._rows(tf.gather(self.words.value, tokens)))
        return _likeness(self.last_norm(rows), self.words.value)


class Bert(_Transformer):
    """With the head for masked words. Any positions cost the same, so it predicts the first."""

    def __init__(self, size: Model, attend: Attention) -> None:
        super().__init__(size, attend)
        self.words, self.segments = self._table(size.vocabulary), self._table(2)
        self.first_norm = self._built(norm(size.family))
        self.transform = self._built(dense(size.width))
        self.bias = self.add_weight((size.vocabulary,), "zeros", autocast=False)
        self.built = True

    def call(self, tokens: Tensor) -> Tensor:
        words = self.words.value
        rows = self.first_norm(self._rows(tf.gather(words, tokens) + self.segments.value[0]))
        masked = self._first(self.size.predictions, self._encode(rows))
        masked = self.last_norm(tf.nn.gelu(self.transform(masked)))
        return _likeness(masked, words) + self.bias


class Vit(_Transformer):
    def __init__(self, size: Model, attend: Attention) -> None:
        super().__init__(size, attend)
        self.embed = self._built(dense(size.width), 3 * PATCH_SIZE**2)
        self.class_token = self._table(1)
        self.classify = self._built(dense(size.vocabulary))
        self.built = True

    def call(self, images: Tensor) -> Tensor:
        patches = tf.reshape(tf.nn.space_to_depth(images, PATCH_SIZE), (-1, 3 * PATCH_SIZE**2))
        embedded = tf.reshape(self.embed(patches), (-1, self.size.length - 1, self.size.width))
        first = tf.tile(
            tf.cast(self.class_token.value, embedded.dtype)[None], (images.shape[0], 1, 1)
        )
        rows = self._encode(self._rows(tf.concat([first, embedded], axis=1)))
        return tf.cast(self.classify(self.last_norm(self._first(1, rows))), tf.float32)


def _likeness(rows: Tensor, words: Tensor) -> Tensor:
    return tf.cast(tf.matmul(rows, tf.cast(words, rows.dtype), transpose_b=True), tf.float32)


FAMILIES = {"gpt2": Gpt2, "bert": Bert, "vit": Vit}
