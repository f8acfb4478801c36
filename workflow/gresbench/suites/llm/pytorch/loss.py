"""The output layer with its cross-entropy, over a vocabulary that devices may split.

The logits are the largest tensor of a step. The usual `cross_entropy(logits.float())` holds three
copies of them in float32. This holds one, in the computed format.
"""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn
from torch.autograd.function import once_differentiable

from gresbench.suites.llm.pytorch.tensor_parallel import TensorGroup

# Logits that are in float32 at one time: enough to fill a GPU, or few enough for a CPU's cache.
_CHUNK_ON_GPU, _CHUNK_ON_CPU = 2**26, 2**18

# Takes [token, width], [vocabulary, width] and labels, which may lie outside that vocabulary.
# Gives each token's log-sum-exp, and the logit of its label or else 0, in float32.
Scores = Callable[[Tensor, Tensor, Tensor], tuple[Tensor, Tensor]]


def scores(hidden: Tensor, weight: Tensor, labels: Tensor) -> tuple[Tensor, Tensor]:
    if not torch.compiler.is_compiling():
        found: tuple[Tensor, Tensor] = _InPlaceScores.apply(hidden, weight, labels)
        return found
    # The compiler fuses all this, and stores nothing in float32. It would not fuse a `gather`.
    logits = (hidden @ weight.T).float()
    is_label = torch.arange(len(weight), device=labels.device) == labels[:, None]
    return logits.logsumexp(1), torch.where(is_label, logits, 0).sum(1)


class _InPlaceScores(torch.autograd.Function):
    """The logits are overwritten by their exponentials, and those by the gradient."""

    @staticmethod
    def forward(
        context: Any, hidden: Tensor, weight: Tensor, labels: Tensor
    ) -> tuple[Tensor, Tensor]:
        logits = hidden @ weight.T
        columns = labels.clamp(0, len(weight) - 1)[:, None]
        is_here = columns[:, 0] == labels
        of_labels = logits.gather(1, columns)[:, 0].float() * is_here
        most = _CHUNK_ON_CPU if logits.is_cpu else _CHUNK_ON_GPU
        chunks = [_exponentiate(chunk) for chunk in logits.split(max(1, most // len(weight)))]
        highest, sums = map(torch.cat, zip(*chunks, strict=True))
        context.save_for_backward(hidden, weight, logits, sums, columns, is_here)
        return highest + sums.log(), of_labels

    @staticmethod
    @once_differentiable
    def backward(context: Any, by_sum: Tensor, by_label: Tensor) -> tuple[Tensor, Tensor, None]:
        hidden, weight, gradient, sums, columns, is_here = context.saved_tensors
        most = _CHUNK_ON_CPU if gradient.is_cpu else _CHUNK_ON_GPU
        rows, factors = max(1, most // len(weight)), (by_sum / sums)[:, None]
        for chunk, factor in zip(gradient.split(rows), factors.split(rows), strict=True):
            chunk.mul_(factor)
        gradient.scatter_add_(1, columns, (by_label * is_here)[:, None].to(gradient.dtype))
        return gradient @ weight, gradient.T @ hidden, None


def _exponentiate(logits: Tensor) -> tuple[Tensor, Tensor]:
    """In place, and less each row's highest. Returns those, and the sums of the rows."""
    highest = logits.amax(1, keepdim=True).float()
    if logits.dtype == torch.float32:
        logits.sub_(highest).exp_()
    else:
        torch.exp(logits - highest, out=logits)  # in float32, and rounded once
    return highest[:, 0], logits.sum(1, dtype=torch.float32)


class HeadLoss(nn.Module):
    """Takes the place of a model's `head`. Over the group, its results sum to the mean loss."""

    def __init__(self, weight: Tensor, group: TensorGroup, first: int, score: Scores) -> None:
        super().__init__()
        self.weight, self.group, self.first, self.score = weight, group, first, score

    def forward(self, hidden: Tensor, labels: Tensor) -> Tensor:
        rows = self.group.gather_tokens(hidden.flatten(0, -2), labels.numel())
        found = self.score(rows, self.weight.to(rows.dtype), labels.flatten() - self.first)
        log_sums, of_labels = self.group.gather(torch.stack(found)[None]).unbind(1)
        return (log_sums.logsumexp(0) - of_labels.sum(0)).mean() / self.group.size
