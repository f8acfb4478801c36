"""The few kinds of layer that the suite's models are made of. Each framework has a subclass."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any

Tensor = Any
Size = int | tuple[int, int]


@dataclass(frozen=True)
class Norm:
    """Batch normalisation."""

    momentum: float  # the share of the moving averages that a step keeps
    epsilon: float
    scale: bool = True  # whether it learns a factor, besides an offset


@dataclass(frozen=True, kw_only=True)
class Net(ABC):
    """Padding is "valid" or "same". As in TensorFlow, an odd pixel of padding goes at the end.

    First weights are truncated normal. Their variance is 1 / inputs, or 2 / inputs in a dense
    layer with ReLU.
    """

    norm: Norm | None = None  # if set, every `conv` is batch-normalised

    def conv(
        self, x: Tensor, filters: int, size: Size, stride: int = 1, padding: str | int = "same"
    ) -> Tensor:
        """A convolution, then a bias or batch normalisation, then ReLU."""
        x = self.linear_conv(x, filters, size, stride, padding, bias=self.norm is None)
        return self.relu(self.normalise(x) if self.norm else x)

    def normalise(self, x: Tensor, norm: Norm | None = None) -> Tensor:
        norm = norm or self.norm
        assert norm
        return self.batch_norm(x, norm)

    @abstractmethod
    def linear_conv(
        self,
        x: Tensor,
        filters: int,
        size: Size,
        stride: int = 1,
        padding: str | int = "same",
        *,
        bias: bool = False,
    ) -> Tensor:
        """A convolution alone. A number as `padding` is the pixels on every side."""

    @abstractmethod
    def batch_norm(self, x: Tensor, norm: Norm) -> Tensor: ...

    @abstractmethod
    def relu(self, x: Tensor) -> Tensor:
        """It may overwrite `x`."""

    @abstractmethod
    def add(self, x: Tensor, residual: Tensor) -> Tensor:
        """It may overwrite `residual`."""

    @abstractmethod
    def max_pool(self, x: Tensor, size: int, stride: int = 2, padding: str = "valid") -> Tensor: ...

    @abstractmethod
    def average_pool(self, x: Tensor, size: int, padding: str = "same") -> Tensor:
        """At a stride of 1. The padding is no part of the mean."""

    @abstractmethod
    def global_average(self, x: Tensor) -> Tensor: ...

    @abstractmethod
    def join(self, *branches: Tensor) -> Tensor:
        """Along the channels."""

    @abstractmethod
    def flatten(self, x: Tensor) -> Tensor:
        """In memory order: the dense layer that follows does not care, and transposes cost time."""

    @abstractmethod
    def dense(self, x: Tensor, units: int, *, activate: bool = True) -> Tensor:
        """With a bias, and then ReLU if `activate`."""

    @abstractmethod
    def dropout(self, x: Tensor, rate: float = 0.5) -> Tensor: ...

    @abstractmethod
    def channels(self, x: Tensor) -> int: ...
