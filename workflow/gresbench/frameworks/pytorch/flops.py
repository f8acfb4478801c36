"""Counts the multiplications and additions of matrix products and convolutions in one pass."""

import torch
from torch import nn
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.utils.flop_counter import FlopCounterMode

from gresbench.frameworks.pytorch.workload import Batch, Workload


def of_one_pass(workload: Workload, batch: Batch, *, training: bool) -> int | None:
    """None if the model has a layer that PyTorch's counter gets wrong. It changes no weight."""
    model = workload.model
    if any(_is_miscounted(layer, training) for layer in model.modules()):
        return None
    state = {name: buffer.clone() for name, buffer in model.named_buffers()}
    for name, weight in model.named_parameters():
        state[name] = weight.detach().requires_grad_(weight.requires_grad)
    inputs, labels = batch
    torch.backends.mha.set_fastpath_enabled(False)  # one kernel, which the counter cannot see into
    # Attention as plain products, since what a fused kernel computes twice is no useful work.
    with FlopCounterMode(display=False) as counter, sdpa_kernel(SDPBackend.MATH):
        with torch.set_grad_enabled(training):
            loss = workload.loss(torch.func.functional_call(model, state, (inputs,)), labels)
        if training:
            with torch.autocast(loss.device.type, enabled=False):
                loss.backward()
    return int(counter.get_total_flops()) or None


def _is_miscounted(layer: nn.Module, training: bool) -> bool:
    """It takes a fused RNN for no work, and ignores a convolution's groups in the gradient."""
    is_grouped = isinstance(layer, nn.modules.conv._ConvNd) and layer.groups > 1
    return isinstance(layer, nn.RNNBase | nn.Bilinear) or (training and is_grouped)
