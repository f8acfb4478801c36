"""The published architectures, losses and optimizers, in standard Keras layers."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import keras
from keras import layers, ops, optimizers

from gresbench.data.arrays import SETS

_WORDS, (_REVIEW_LENGTH,) = SETS["imdb"].values, SETS["imdb"].shape


@dataclass(frozen=True)
class Recipe:
    model: Any
    optimizer: Any
    loss: Any = "sparse_categorical_crossentropy"
    scale: float = 1 / 255  # of the stored inputs

    def prepare(self, inputs: Any) -> Any:
        """Stored inputs as the model takes them."""
        (wanted,) = self.model.inputs
        shaped = inputs.reshape(len(inputs), *wanted.shape[1:]).astype(wanted.dtype)
        return shaped if self.scale == 1 else shaped * self.scale


def _chain(shape: tuple[int, ...], *steps: Callable[[Any], Any], dtype: str = "float32") -> Any:
    tensor = inputs = keras.Input(shape, dtype=dtype)
    for step in steps:
        tensor = step(tensor)
    return keras.Model(inputs, tensor)


def _head(outputs: int, activation: str = "softmax") -> list[Any]:
    """It ends in float32, as Keras advises for mixed precision."""
    return [layers.Dense(outputs), layers.Activation(activation, dtype="float32")]


def cifar10_cnn() -> Recipe:
    def block(filters: int) -> list[Any]:
        convolutions = (
            layers.Conv2D(filters, 3, padding=padding, activation="relu")
            for padding in ("same", "valid")
        )
        return [*convolutions, layers.MaxPooling2D(), layers.Dropout(0.25)]

    hidden = [layers.Flatten(), layers.Dense(512, activation="relu"), layers.Dropout(0.5)]
    rate = optimizers.schedules.InverseTimeDecay(1e-4, decay_steps=1, decay_rate=1e-6)
    model = _chain((32, 32, 3), *block(32), *block(64), *hidden, *_head(10))
    return Recipe(model, optimizers.RMSprop(rate))


def mnist_conv() -> Recipe:
    def block(filters: int) -> list[Any]:
        return [layers.Conv2D(filters, 3, activation="relu"), layers.MaxPooling2D()]

    features = [*block(32), *block(64), layers.Flatten(), layers.Dropout(0.5)]
    return Recipe(_chain((28, 28, 1), *features, *_head(10)), optimizers.Adam())


def mnist_hierarchical_rnn() -> Recipe:
    each_row, all_rows = layers.TimeDistributed(layers.LSTM(128)), layers.LSTM(128)
    return Recipe(_chain((28, 28, 1), each_row, all_rows, *_head(10)), optimizers.RMSprop())


def mnist_irnn() -> Recipe:
    pixel_by_pixel = layers.SimpleRNN(
        100,
        activation="relu",
        kernel_initializer=keras.initializers.RandomNormal(stddev=0.001),
        recurrent_initializer="identity",
    )
    return Recipe(_chain((784, 1), pixel_by_pixel, *_head(10)), optimizers.RMSprop(1e-6))


def bidirectional_lstm() -> Recipe:
    model = _chain(
        (_REVIEW_LENGTH,),
        layers.Embedding(_WORDS, 128),
        layers.Bidirectional(layers.LSTM(64, return_sequences=True)),
        layers.Bidirectional(layers.LSTM(64)),
        *_head(1, "sigmoid"),
        dtype="int32",
    )
    return Recipe(model, optimizers.Adam(), "binary_crossentropy", scale=1)


class _AddPositions(layers.Layer):
    def build(self, shape: tuple[int, ...]) -> None:
        self.positions = self.add_weight(shape=shape[1:], initializer="uniform")

    def call(self, embedded: Any) -> Any:
        return embedded + self.positions


def text_transformer() -> Recipe:
    def residual(*steps: Callable[[Any], Any]) -> Callable[[Any], Any]:
        def block(inputs: Any) -> Any:
            change = inputs
            for step in (*steps, layers.Dropout(0.1)):
                change = step(change)
            return layers.LayerNormalization(epsilon=1e-6)(inputs + change)

        return block

    model = _chain(
        (_REVIEW_LENGTH,),
        layers.Embedding(_WORDS, 32),
        _AddPositions(),
        residual(lambda words: layers.MultiHeadAttention(num_heads=2, key_dim=16)(words, words)),
        residual(layers.Dense(32, activation="relu"), layers.Dense(32)),
        layers.GlobalAveragePooling1D(),
        layers.Dropout(0.1),
        layers.Dense(20, activation="relu"),
        layers.Dropout(0.1),
        *_head(2),
        dtype="int32",
    )
    return Recipe(model, optimizers.Adam(), scale=1)


def reuters_mlp() -> Recipe:
    hidden = [layers.Dense(512, activation="relu"), layers.Dropout(0.5)]
    return Recipe(_chain((1000,), *hidden, *_head(46)), optimizers.Adam(), scale=1)


class _Antirectifier(layers.Layer):
    """Keeps both the positive and the negative part of its centred input, and mixes them."""

    def build(self, shape: tuple[int, ...]) -> None:
        self.mixer = self.add_weight(shape=(2 * shape[-1], shape[-1]), initializer="he_normal")

    def call(self, inputs: Any) -> Any:
        centred = inputs - ops.mean(inputs, axis=-1, keepdims=True)
        return ops.matmul(ops.relu(ops.concatenate([centred, -centred], axis=-1)), self.mixer)


def antirectifier() -> Recipe:
    hidden = [layer for _ in range(2) for layer in (layers.Dense(256), _Antirectifier())]
    model = _chain((784,), *hidden, layers.Dropout(0.5), *_head(10, "linear"))
    loss = keras.losses.SparseCategoricalCrossentropy(from_logits=True)
    return Recipe(model, optimizers.RMSprop(), loss)
