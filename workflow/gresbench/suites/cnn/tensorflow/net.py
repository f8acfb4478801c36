"""The few kinds of layer that the suite's models are made of."""

import math
from dataclasses import dataclass
from typing import Any

import keras

from gresbench.frameworks.tensorflow import layers

Tensor = Any
Size = int | tuple[int, int]


@dataclass(frozen=True)
class Net:
    """Applies layers in one data format. With `norm`, every convolution is batch-normalised."""

    data_format: str  # channels_first or channels_last
    norm: dict[str, Any] | None = None  # the arguments of BatchNormalization

    @property
    def channel_axis(self) -> int:
        return 1 if self.data_format == "channels_first" else -1

    def linear_conv(
        self,
        x: Tensor,
        filters: int,
        size: Size,
        stride: int = 1,
        padding: str = "same",
        **more: Any,
    ) -> Tensor:
        """A convolution alone: no bias, normalisation or activation."""
        return layers.Conv2D(
            filters,
            size,
            strides=stride,
            padding=padding,
            data_format=self.data_format,
            kernel_initializer=keras.initializers.VarianceScaling(),
            **{"use_bias": False} | more,
        )(x)

    def conv(
        self, x: Tensor, filters: int, size: Size, stride: int = 1, padding: str = "same"
    ) -> Tensor:
        """A convolution, then a bias or batch normalisation, then ReLU."""
        if self.norm is None:
            return self.linear_conv(
                x, filters, size, stride, padding, use_bias=True, activation="relu"
            )
        return relu(self.normalise(self.linear_conv(x, filters, size, stride, padding)))

    def normalise(self, x: Tensor, **arguments: Any) -> Tensor:
        return layers.BatchNormalization(axis=self.channel_axis, **(self.norm or {}) | arguments)(x)

    def pad(self, x: Tensor, width: int) -> Tensor:
        return keras.layers.ZeroPadding2D(width, data_format=self.data_format)(x)

    def max_pool(self, x: Tensor, size: int, stride: int = 2, padding: str = "valid") -> Tensor:
        return layers.MaxPooling2D(size, stride, padding, self.data_format)(x)

    def average_pool(self, x: Tensor, size: int, padding: str = "same") -> Tensor:
        return layers.AveragePooling2D(size, 1, padding, self.data_format)(x)

    def global_average(self, x: Tensor) -> Tensor:
        return keras.layers.GlobalAveragePooling2D(self.data_format)(x)

    def join(self, *branches: Tensor) -> Tensor:
        return keras.layers.Concatenate(self.channel_axis)(list(branches))


def relu(x: Tensor) -> Tensor:
    return keras.layers.Activation("relu")(x)


def flatten(x: Tensor) -> Tensor:
    """In memory order: the dense layer that follows does not care, and a transpose is not free."""
    return keras.layers.Flatten(data_format="channels_last")(x)


def dense(x: Tensor, units: int, activation: str | None = "relu") -> Tensor:
    deviation = math.sqrt((2 if activation else 1) / x.shape[-1])
    initializer = keras.initializers.TruncatedNormal(stddev=deviation)
    return layers.Dense(units, activation, kernel_initializer=initializer)(x)


def dropout(x: Tensor, rate: float = 0.5) -> Tensor:
    return keras.layers.Dropout(rate)(x)
