"""The backward pass and the fused weight update, with fp16's loss scale. Nothing is read back."""

import torch
from torch import Tensor, nn

from gresbench.core.step_options import FIRST_LOSS_SCALE, GOOD_STEPS_TO_DOUBLE, StepOptions
from gresbench.frameworks.pytorch.workload import Workload


class Updater:
    """With a dynamic loss scale, the optimizer's kernel skips a step whose gradients overflow."""

    def __init__(
        self, workload: Workload, options: StepOptions, device: torch.device, *, scaled: bool
    ) -> None:
        self.optimizer = _optimizer(workload, options)
        self.steps = 0
        self._learning_rate = workload.learning_rate
        self._scaler = None
        self._scale = None  # a copy of the present one
        if scaled:
            self._scale = torch.tensor(float(options.loss_scale or FIRST_LOSS_SCALE), device=device)
            self._one = torch.ones((), device=device)
        if scaled and options.loss_scale:
            self.optimizer.grad_scale = self._scale  # as GradScaler tells a fused optimizer
        elif scaled:
            self._scaler = torch.amp.GradScaler(
                device.type, FIRST_LOSS_SCALE, growth_interval=GOOD_STEPS_TO_DOUBLE
            )

    def update(self, loss: Tensor) -> Tensor | None:
        """Returns whether the step was skipped, or None if it cannot be."""
        for group in self.optimizer.param_groups:
            group["lr"] = self._learning_rate(self.steps)
        self.steps += 1
        skipped = None
        if self._scaler is None:
            (loss if self._scale is None else loss * self._scale).backward()
            self.optimizer.step()
        else:
            self._scaler.scale(loss).backward()
            self._scaler.step(self.optimizer)
            self._scaler.update()
            before, self._scale = self._scale, self._scaler.scale(self._one)
            skipped = self._scale < before
        self.optimizer.zero_grad()
        return skipped


def _optimizer(workload: Workload, options: StepOptions) -> torch.optim.Optimizer:
    """With the constants of the TensorFlow step."""
    trained = [weight for weight in workload.model.parameters() if weight.requires_grad]
    decayed = set(workload.decayed)
    groups = [
        {"params": weights, "weight_decay": decay}
        for weights, decay in (
            ([weight for weight in trained if weight in decayed], options.weight_decay),
            ([weight for weight in trained if weight not in decayed], 0.0),
        )
        if weights
    ]
    if options.optimizer == "adam":
        return torch.optim.Adam(groups, fused=True)
    if options.optimizer == "sgd":
        return torch.optim.SGD(groups, fused=True)
    assert options.optimizer == "momentum"
    return _with_momentum(torch.optim.SGD(groups, momentum=0.9, nesterov=True, fused=True), trained)


def _with_momentum(optimizer: torch.optim.SGD, weights: list[nn.Parameter]) -> torch.optim.SGD:
    """PyTorch would leave these buffers uninitialised if the first step were skipped."""
    for weight in weights:
        optimizer.state[weight]["momentum_buffer"] = torch.zeros_like(weight)
    return optimizer
