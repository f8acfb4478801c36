"""One device's part of a model for inference, split as Megatron does.

The parts are plain tensors. DTensor's dispatch would take longer than a decode step's kernels.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import torch
from torch import Tensor, distributed, nn

from gresbench.frameworks.pytorch.distributed import extend_timeout
from gresbench.suites.llm.catalog import Shape, span
from gresbench.suites.llm.pytorch.model import Llama, first_weight

_BY_OUTPUT, _BY_INPUT = ("qkv", "gate", "up", "head"), ("out", "down")


@dataclass(frozen=True)
class Split:
    """This device's place among those that make one replica."""

    count: int = 1
    index: int = 0
    group: distributed.ProcessGroup | None = None

    @classmethod
    def join(cls, count: int) -> Self:
        """Every rank must call it. Neighbours make a replica, so it stays on a node if it can."""
        if count == 1:
            return cls()
        group, _ = distributed.new_subgroups(count)
        extend_timeout(group)
        return cls(count, distributed.get_rank(group), group)

    def span(self, length: int) -> slice:
        return span(length, self.index, self.count)

    def summed(self, part: Tensor) -> Tensor:
        """In place."""
        distributed.all_reduce(part, group=self.group)
        return part

    def gathered(self, part: Tensor) -> Tensor:
        """Every device's small tensor, along a new first axis."""
        parts = part.new_zeros((self.count, *part.shape))
        parts[self.index] = part
        return self.summed(parts)

    def argmax(self, logits: Tensor, vocabulary: int) -> Tensor:
        """Over the whole vocabulary, from this device's span. Only each span's best travels."""
        if self.count == 1:
            return logits.argmax(-1)
        best, token = logits.max(-1)
        token = token + self.span(vocabulary).start  # float32 holds it exactly, up to 16 million
        bests, tokens = self.gathered(torch.stack((best.float(), token.float()))).unbind(1)
        return tokens.gather(0, bests.argmax(0, keepdim=True))[0].long()


class _Summed(nn.Module):
    """A layer that has only some of its inputs."""

    def __init__(self, linear: nn.Module, split: Split) -> None:
        super().__init__()
        self.linear, self.split = linear, split

    def forward(self, x: Tensor) -> Tensor:
        return self.split.summed(self.linear(x))


def part_of_model(
    shape: Shape,
    split: Split,
    dtype: torch.dtype,
    device: torch.device,
    seed: int,
    quantize: Callable[[nn.Module], None] | None = None,
) -> Llama:
    """The embedding and the norms are whole. `quantize` gets each of the blocks' linear layers."""
    with torch.device("meta"):
        model = Llama(shape)
    sizes = {name: weight.shape for name, weight in model.named_parameters()}
    # One weight at a time is whole, in float32. The largest come first, while there is room.
    for name in sorted(sizes, key=lambda name: -sizes[name].numel()):
        path = name.removesuffix(".weight")
        layer, kind = model.get_submodule(path), path.rpartition(".")[2]
        part = _cut(first_weight(name, sizes[name], seed, device), kind, split, dtype)
        layer.weight = nn.Parameter(part, requires_grad=False)
        if quantize and kind != "head" and isinstance(layer, nn.Linear):
            quantize(layer)
        if split.count > 1 and kind in _BY_INPUT:
            model.set_submodule(path, _Summed(layer, split))
        del part
        if device.type == "cuda":
            torch.cuda.empty_cache()  # or later weights would settle in the gaps, and pin them
    if shape.tied:
        rows = model.embedding.weight[split.span(shape.vocabulary)]
        model.head.weight = nn.Parameter(rows, requires_grad=False)
    return model


def _cut(weight: Tensor, kind: str, split: Split, dtype: torch.dtype) -> Tensor:
    if kind in _BY_OUTPUT:
        weight = weight[split.span(weight.size(0))]
    elif kind in _BY_INPUT:
        weight = weight[:, split.span(weight.size(1))]
    return weight.to(dtype, copy=split.count > 1)  # a view would keep the whole alive
