"""The suite's layers in PyTorch. They build a torch.fx graph, which becomes a plain module."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import torch
from torch import fx, nn
from torch.nn import functional

from gresbench.suites.cnn import models
from gresbench.suites.cnn.catalog import MODELS
from gresbench.suites.cnn.models.net import Net, Norm, Size

_TRUNCATED_DEVIATION = 0.87962566  # of a standard normal distribution that is cut at 2


class Value(NamedTuple):
    """A tensor of the graph. Its images are square, and rows have a side of 1."""

    node: fx.Node
    channels: int
    side: int


def build_model(name: str, memory_format: torch.memory_format) -> nn.Module:
    """The named model on the default device, from images to logits."""
    net = TorchNet(channels_last=memory_format == torch.channels_last)
    images = Value(net.graph.placeholder("images"), 3, MODELS[name].image_size)
    net.graph.output(models.logits(name, net, images).node)
    return fx.GraphModule(net.layers, net.graph).to(memory_format=memory_format)


@dataclass(frozen=True)
class TorchNet(Net):
    channels_last: bool
    graph: fx.Graph = field(default_factory=fx.Graph)
    layers: dict[str, nn.Module] = field(default_factory=dict)

    def _layer(self, layer: nn.Module, x: Value, **changes: int) -> Value:
        name = f"{type(layer).__name__.lower()}_{len(self.layers)}"
        self.layers[name] = layer
        return x._replace(node=self.graph.call_module(name, (x.node,)), **changes)

    def _call(self, function: Callable[..., Any], x: Value, *more: Any, **changes: int) -> Value:
        return x._replace(node=self.graph.call_function(function, (x.node, *more)), **changes)

    def linear_conv(
        self,
        x: Value,
        filters: int,
        size: Size,
        stride: int = 1,
        padding: str | int = "same",
        *,
        bias: bool = False,
    ) -> Value:
        sizes = (size, size) if isinstance(size, int) else size
        pads = [_pixels_of_padding(x.side, length, stride, padding) for length in sizes]
        side = (x.side + pads[0] - sizes[0]) // stride + 1
        if pads[0] % 2:  # PyTorch's convolutions pad only evenly
            x, pads = self._call(functional.pad, x, (pads[0] // 2, pads[0] // 2 + 1) * 2), [0, 0]
        conv = nn.Conv2d(x.channels, filters, sizes, stride, [pad // 2 for pad in pads], bias=bias)
        _draw(conv, 1 / _TRUNCATED_DEVIATION)
        return self._layer(conv, x, channels=filters, side=side)

    def batch_norm(self, x: Value, norm: Norm) -> Value:
        layer = nn.BatchNorm2d(x.channels, norm.epsilon, 1 - norm.momentum)
        layer.num_batches_tracked = None  # which only costs a kernel in every step
        layer.weight.requires_grad_(norm.scale)  # cuDNN's kernel needs one, learned or not
        return self._layer(layer, x)

    def relu(self, x: Value) -> Value:
        return self._call(torch.relu_, x)

    def add(self, x: Value, residual: Value) -> Value:
        return x._replace(node=self.graph.call_method("add_", (residual.node, x.node)))

    def max_pool(self, x: Value, size: int, stride: int = 2, padding: str = "valid") -> Value:
        pixels = _pixels_of_padding(x.side, size, stride, padding)
        # With `ceil_mode` the last window may hang over the edge, as one more pixel would let it.
        layer = nn.MaxPool2d(size, stride, pixels // 2, ceil_mode=pixels % 2 == 1)
        return self._layer(layer, x, side=(x.side + pixels - size) // stride + 1)

    def average_pool(self, x: Value, size: int, padding: str = "same") -> Value:
        pixels = _pixels_of_padding(x.side, size, 1, padding)
        layer = nn.AvgPool2d(size, 1, pixels // 2, count_include_pad=False)
        return self._layer(layer, x, side=x.side + pixels - size + 1)

    def global_average(self, x: Value) -> Value:
        return self.flatten(self._layer(nn.AdaptiveAvgPool2d(1), x, side=1))

    def join(self, *branches: Value) -> Value:
        node = self.graph.call_function(torch.cat, ([branch.node for branch in branches], 1))
        return Value(node, sum(branch.channels for branch in branches), branches[0].side)

    def flatten(self, x: Value) -> Value:
        if self.channels_last and x.side > 1:
            x = self._call(torch.permute, x, (0, 2, 3, 1))
        return self._call(torch.flatten, x, 1, channels=x.channels * x.side**2, side=1)

    def dense(self, x: Value, units: int, *, activate: bool = True) -> Value:
        layer = nn.Linear(x.channels, units)
        _draw(layer, math.sqrt(2 if activate else 1))
        x = self._layer(layer, x, channels=units)
        return self.relu(x) if activate else x

    def dropout(self, x: Value, rate: float = 0.5) -> Value:
        return self._layer(nn.Dropout(rate), x)

    def channels(self, x: Value) -> int:
        return x.channels


def _pixels_of_padding(side: int, size: int, stride: int, padding: str | int) -> int:
    """On both sides together."""
    if isinstance(padding, int):
        return 2 * padding
    if padding == "valid":
        return 0
    return max((math.ceil(side / stride) - 1) * stride + size - side, 0)


def _draw(layer: nn.Conv2d | nn.Linear, gain: float) -> None:
    deviation = gain / math.sqrt(layer.weight[0].numel())
    nn.init.trunc_normal_(layer.weight, 0, deviation, -2 * deviation, 2 * deviation)
    if layer.bias is not None:
        nn.init.zeros_(layer.bias)
