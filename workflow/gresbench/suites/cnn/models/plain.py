"""Networks without branches. Like every definition, each ends before the final classifier."""

from functools import partial

from gresbench.suites.cnn.models.net import Net, Tensor


def trivial(net: Net, x: Tensor) -> Tensor:
    """Almost no arithmetic: it measures the harness and the input pipeline."""
    return net.dense(net.dense(net.flatten(x), 1), 4096)


def lenet(net: Net, x: Tensor) -> Tensor:
    for filters in (32, 64):
        x = net.max_pool(net.conv(x, filters, 5), 2)
    return net.dense(net.flatten(x), 512)


def alexnet(net: Net, x: Tensor) -> Tensor:
    """The single-tower form, without local response normalisation."""
    x = net.max_pool(net.conv(x, 64, 11, stride=4, padding="valid"), 3)
    x = net.max_pool(net.conv(x, 192, 5), 3)
    for filters in (384, 384, 256):
        x = net.conv(x, filters, 3)
    return _dense_head(net, net.max_pool(x, 3), 4096, 4096)


def overfeat(net: Net, x: Tensor) -> Tensor:
    x = net.max_pool(net.conv(x, 96, 11, stride=4, padding="valid"), 2)
    x = net.max_pool(net.conv(x, 256, 5, padding="valid"), 2)
    for filters in (512, 1024, 1024):
        x = net.conv(x, filters, 3)
    return _dense_head(net, net.max_pool(x, 2), 3072, 4096)


def _vgg(net: Net, x: Tensor, depths: tuple[int, ...]) -> Tensor:
    for filters, depth in zip((64, 128, 256, 512, 512), depths, strict=True):
        for _ in range(depth):
            x = net.conv(x, filters, 3)
        x = net.max_pool(x, 2)
    return _dense_head(net, x, 4096, 4096)


vgg11 = partial(_vgg, depths=(1, 1, 2, 2, 2))
vgg16 = partial(_vgg, depths=(2, 2, 3, 3, 3))
vgg19 = partial(_vgg, depths=(2, 2, 4, 4, 4))


def _dense_head(net: Net, x: Tensor, *widths: int) -> Tensor:
    x = net.flatten(x)
    for units in widths:
        x = net.dropout(net.dense(x, units))
    return x
