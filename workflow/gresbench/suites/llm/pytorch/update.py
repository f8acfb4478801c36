"""The weight update: clipping, fused AdamW and fp16's loss scale. Nothing is read back."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn

from gresbench.core.step_options import GOOD_STEPS_TO_DOUBLE
from gresbench.suites.llm.pytorch.mesh import Mesh, local

# As torchtitan trains Llama 3.
LEARNING_RATE, RAMP_STEPS = 3e-4, 200
BETAS, WEIGHT_DECAY, MAX_GRADIENT_NORM = (0.9, 0.95), 0.1, 1.0


class Update(NamedTuple):
    """The same on every device."""

    loss: Tensor  # the mean over the global batch
    gradient_norm: Tensor  # before clipping. With a loss scale, not finite means a skipped update


class Updater:
    def __init__(
        self, weights: Sequence[Tensor], mesh: Mesh, batches: int, first_scale: float | None
    ) -> None:
        """An update follows so many `batches`. With a `first_scale`, the loss scale is dynamic."""
        self._mesh, self._batches, self._is_scaled = mesh, batches, first_scale is not None
        self._matrices = [weight for weight in weights if weight.ndim > 1]
        self._norms = [weight for weight in weights if weight.ndim == 1]
        self._optimizer = torch.optim.AdamW(
            weights, LEARNING_RATE, BETAS, weight_decay=WEIGHT_DECAY, fused=True
        )
        device = weights[0].device
        self._scale = torch.tensor(first_scale or 1.0, device=device)
        self._good_steps = torch.zeros((), dtype=torch.int32, device=device)
        self.steps = 0

    def backward(self, loss: Tensor) -> None:
        loss.backward(self._scale / self._batches)

    @torch.no_grad()
    def update(self, losses: Sequence[Tensor]) -> Update:
        """Takes this device's share of each batch's loss."""
        mesh, optimizer = self._mesh, self._optimizer
        shares = torch.stack((torch.stack(list(losses)).mean(), self._squared_norm()))
        loss, squared_norm = mesh.sum_over_all(shares)
        norm = (squared_norm / mesh.copies).sqrt() / self._scale
        # The fused kernel divides by `grad_scale`, so clipping takes no pass of its own.
        optimizer.grad_scale = self._scale * (norm / MAX_GRADIENT_NORM).clamp(min=1)
        if self._is_scaled:
            optimizer.found_inf = overflowed = 1 - norm.isfinite().float()
            torch._amp_update_scale_(
                self._scale, self._good_steps, overflowed, 2.0, 0.5, GOOD_STEPS_TO_DOUBLE
            )
        self.steps += 1
        optimizer.param_groups[0]["lr"] = LEARNING_RATE * min(1, self.steps / RAMP_STEPS)
        optimizer.step()
        optimizer.zero_grad()
        return Update(loss / mesh.data_parallel, norm)

    def _squared_norm(self) -> Tensor:
        """This device's share of one copy's. It first completes the gradients of the norms."""
        matrices, norms = (
            [local(weight.grad) for weight in weights] for weights in (self._matrices, self._norms)
        )
        joined = torch.cat(norms)
        if self._mesh.tensor.size > 1:  # a device has the whole of each, but only some tokens
            self._mesh.sum_over("tensor", joined)
            # Each copy's group may add in another order, and the copies would then drift apart.
            self._mesh.take_from_first_copy(joined)
            torch._foreach_copy_(norms, joined.split([len(part) for part in norms]))
        of_matrices = nn.utils.get_total_norm(matrices, foreach=True)
        return of_matrices.square() + joined.square().sum() / self._mesh.tensor.size
