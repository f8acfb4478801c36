"""Residual networks.

v1 strides in a block's first 1x1 convolution, v1.5 in its 3x3 one, and v2 is v1 with
normalisation and ReLU before each block instead of after it.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from gresbench.suites.cnn.models.net import Net, Norm, Tensor

_NORM = Norm(momentum=0.9, epsilon=1e-5)
# tf_cnn_benchmarks' v2 normalises between blocks without a scale, and has that many fewer weights.
_NORM_BETWEEN_BLOCKS = Norm(momentum=0.999, epsilon=1e-3, scale=False)

Block = Callable[[Net, Tensor, int, int], Tensor]


def _padded_conv(net: Net, x: Tensor, filters: int, size: int, stride: int) -> Tensor:
    """Padded evenly, which "same" is not when it strides."""
    return net.conv(x, filters, size, stride, "same" if stride == 1 else size // 2)


def _residual(net: Net, x: Tensor, width: int, strides: tuple[int, int]) -> Tensor:
    x = net.conv(x, width, 1, strides[0])
    x = _padded_conv(net, x, width, 3, strides[1])
    return net.linear_conv(x, 4 * width, 1)


def _block(net: Net, x: Tensor, width: int, stride: int, *, stride_late: bool = False) -> Tensor:
    residual = _residual(net, x, width, (1, stride) if stride_late else (stride, 1))
    if net.channels(x) != 4 * width:
        x = net.normalise(net.linear_conv(x, 4 * width, 1, stride))
    return net.relu(net.add(x, net.normalise(residual)))


def _preactivate(net: Net, x: Tensor) -> Tensor:
    return net.relu(net.normalise(x, _NORM_BETWEEN_BLOCKS))


def _block_v2(net: Net, x: Tensor, width: int, stride: int) -> Tensor:
    activated = _preactivate(net, x)
    if net.channels(x) != 4 * width:
        x = net.linear_conv(activated, 4 * width, 1, stride)
    return net.add(x, _residual(net, activated, width, (stride, 1)))


def _resnet(net: Net, x: Tensor, depths: tuple[int, ...], block: Block = _block) -> Tensor:
    net = replace(net, norm=_NORM)
    x = net.max_pool(_padded_conv(net, x, 64, 7, 2), 3, padding="same")
    for stage, depth in enumerate(depths):
        for index in range(depth):
            x = block(net, x, 64 * 2**stage, 2 if stage > 0 and index == 0 else 1)
    return net.global_average(_preactivate(net, x) if block is _block_v2 else x)


resnet50 = partial(_resnet, depths=(3, 4, 6, 3))
resnet50_v1_5 = partial(resnet50, block=partial(_block, stride_late=True))
resnet50_v2 = partial(resnet50, block=_block_v2)
resnet101 = partial(_resnet, depths=(3, 4, 23, 3))
resnet152 = partial(_resnet, depths=(3, 8, 36, 3))
