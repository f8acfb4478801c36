"""The suite's architectures, each described once for all frameworks."""

import importlib

from gresbench.suites.cnn.catalog import MODELS, OUTPUTS
from gresbench.suites.cnn.models.net import Net, Tensor


def logits(model: str, net: Net, images: Tensor) -> Tensor:
    """Builds the named model from the layers of `net`."""
    module, function = MODELS[model].definition.split(":")
    definition = getattr(importlib.import_module(f"{__name__}.{module}"), function)
    return net.dense(definition(net, images), OUTPUTS, activate=False)
