"""GoogLeNet and Inception v3 and v4, without their auxiliary classifiers."""

from dataclasses import replace
from typing import Any

from gresbench.suites.cnn.models.net import Net, Norm, Tensor

_NORM = Norm(momentum=0.999, epsilon=1e-3, scale=False)
_ROW, _COLUMN = (1, 7), (7, 1)
_HALVE = (3, 2, "valid")  # size, stride and padding of a convolution that halves the image

# For each stage, each module's filters: 1x1; 1x1 then 3x3; 1x1 then 5x5; after pooling.
_GOOGLENET_STAGES = (
    ((64, 96, 128, 16, 32, 32), (128, 128, 192, 32, 96, 64)),
    (
        (192, 96, 208, 16, 48, 64),
        (160, 112, 224, 24, 64, 64),
        (128, 128, 256, 24, 64, 64),
        (112, 144, 288, 32, 64, 64),
        (256, 160, 320, 32, 128, 128),
    ),
    ((256, 160, 320, 32, 128, 128), (384, 192, 384, 48, 128, 128)),
)


def _chain(net: Net, x: Tensor, *convolutions: tuple[Any, ...]) -> Tensor:
    """Convolutions in a row, each given as the arguments of Net.conv."""
    for arguments in convolutions:
        x = net.conv(x, *arguments)
    return x


def _pooled(net: Net, x: Tensor, filters: int) -> Tensor:
    return net.conv(net.average_pool(x, 3), filters, 1)


def _fork(net: Net, x: Tensor, filters: int) -> tuple[Tensor, Tensor]:
    return net.conv(x, filters, (1, 3)), net.conv(x, filters, (3, 1))


def googlenet(net: Net, x: Tensor) -> Tensor:
    x = net.max_pool(net.conv(x, 64, 7, stride=2), 3, padding="same")
    x = _chain(net, x, (64, 1), (192, 3))
    for stage in _GOOGLENET_STAGES:
        x = net.max_pool(x, 3, padding="same")
        for ones, before_threes, threes, before_fives, fives, pooled in stage:
            x = net.join(
                net.conv(x, ones, 1),
                _chain(net, x, (before_threes, 1), (threes, 3)),
                _chain(net, x, (before_fives, 1), (fives, 5)),
                net.conv(net.max_pool(x, 3, stride=1, padding="same"), pooled, 1),
            )
    return net.flatten(net.average_pool(x, 7, padding="valid"))


def _stem(net: Net, x: Tensor) -> Tensor:
    return _chain(net, x, (32, *_HALVE), (32, 3, 1, "valid"), (64, 3))


def inception3(net: Net, x: Tensor) -> Tensor:
    net = replace(net, norm=_NORM)
    x = net.max_pool(_stem(net, x), 3)
    x = net.max_pool(_chain(net, x, (80, 1), (192, 3, 1, "valid")), 3)
    for pooled in (32, 64, 64):  # 35 x 35
        x = net.join(
            net.conv(x, 64, 1),
            _chain(net, x, (48, 1), (64, 5)),
            _chain(net, x, (64, 1), (96, 3), (96, 3)),
            _pooled(net, x, pooled),
        )
    x = net.join(
        net.conv(x, 384, *_HALVE),
        _chain(net, x, (64, 1), (96, 3), (96, *_HALVE)),
        net.max_pool(x, 3),
    )
    for n in (128, 160, 160, 192):  # 17 x 17
        x = net.join(
            net.conv(x, 192, 1),
            _chain(net, x, (n, 1), (n, _ROW), (192, _COLUMN)),
            _chain(net, x, (n, 1), (n, _COLUMN), (n, _ROW), (n, _COLUMN), (192, _ROW)),
            _pooled(net, x, 192),
        )
    x = net.join(
        _chain(net, x, (192, 1), (320, *_HALVE)),
        _chain(net, x, (192, 1), (192, _ROW), (192, _COLUMN), (192, *_HALVE)),
        net.max_pool(x, 3),
    )
    for last in (False, True):  # 8 x 8
        pool = net.max_pool(x, 3, stride=1, padding="same") if last else net.average_pool(x, 3)
        x = net.join(
            net.conv(x, 320, 1),
            *_fork(net, net.conv(x, 384, 1), 384),
            *_fork(net, _chain(net, x, (448, 1), (384, 3)), 384),
            net.conv(pool, 192, 1),
        )
    return net.flatten(net.average_pool(x, 8, padding="valid"))


def inception4(net: Net, x: Tensor) -> Tensor:
    net = replace(net, norm=_NORM)
    x = _stem(net, x)
    x = net.join(net.max_pool(x, 3), net.conv(x, 96, *_HALVE))
    x = net.join(
        _chain(net, x, (64, 1), (96, 3, 1, "valid")),
        _chain(net, x, (64, 1), (64, _COLUMN), (64, _ROW), (96, 3, 1, "valid")),
    )
    x = net.join(net.conv(x, 192, *_HALVE), net.max_pool(x, 3))
    for _ in range(4):  # 35 x 35
        x = net.join(
            _pooled(net, x, 96),
            net.conv(x, 96, 1),
            _chain(net, x, (64, 1), (96, 3)),
            _chain(net, x, (64, 1), (96, 3), (96, 3)),
        )
    x = net.join(
        net.max_pool(x, 3),
        net.conv(x, 384, *_HALVE),
        _chain(net, x, (192, 1), (224, 3), (256, *_HALVE)),
    )
    for _ in range(7):  # 17 x 17
        x = net.join(
            _pooled(net, x, 128),
            net.conv(x, 384, 1),
            _chain(net, x, (192, 1), (224, _ROW), (256, _COLUMN)),
            _chain(net, x, (192, 1), (192, _ROW), (224, _COLUMN), (224, _ROW), (256, _COLUMN)),
        )
    x = net.join(
        net.max_pool(x, 3),
        _chain(net, x, (192, 1), (192, *_HALVE)),
        _chain(net, x, (256, 1), (256, _ROW), (320, _COLUMN), (320, *_HALVE)),
    )
    for _ in range(3):  # 8 x 8
        x = net.join(
            _pooled(net, x, 256),
            net.conv(x, 256, 1),
            *_fork(net, net.conv(x, 384, 1), 256),
            *_fork(net, _chain(net, x, (384, 1), (448, (1, 3)), (512, (3, 1))), 256),
        )
    return net.dropout(net.global_average(x), 0.2)
