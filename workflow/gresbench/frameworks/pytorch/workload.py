"""What a suite gives the tuned step."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn

Batch = tuple[Any, Any]  # inputs and labels, on the device
Feed = Callable[[], Batch]  # queues what makes the next batch, and does not wait for the device


@dataclass(frozen=True)
class Workload:
    model: nn.Module  # on the device, from a batch's inputs to its outputs
    loss: Callable[[Any, Any], Tensor]  # (outputs, labels) -> the mean over the batch
    synthetic: Callable[[int], Feed]  # given the batch size
    learning_rate: Callable[[int], float]  # steps taken -> rate
    decayed: Sequence[nn.Parameter] = ()  # the weights that weight decay applies to
    prepare: Callable[[Tensor], Tensor] = lambda stored: stored  # real inputs -> the model's
    samples_per_input: int = 1  # in the case's unit: a sequence's tokens, say


def with_fresh_labels(inputs: Tensor, count: int, classes: int) -> Feed:
    """The inputs cost a step nothing. With fixed labels too, the model would memorise its batch."""
    return lambda: (inputs, torch.randint(classes, (count,), device=inputs.device))


@dataclass(frozen=True)
class ImageInput:
    """Gives a workload its `prepare` and `synthetic`."""

    size: int
    classes: int
    device: torch.device
    dtype: torch.dtype
    memory_format: torch.memory_format = torch.channels_last

    def prepare(self, images: Tensor) -> Tensor:
        """From bytes as [batch, height, width, colour] to -1 to 1, in PyTorch's order of axes."""
        numbers = images.permute(0, 3, 1, 2).to(self.dtype, memory_format=self.memory_format)
        return numbers.mul_(1 / 127.5).sub_(1)

    def synthetic(self, count: int) -> Feed:
        images = torch.empty((count, self.size, self.size, 3), device=self.device)
        nn.init.trunc_normal_(images, 127, 60, 7, 247)
        return with_fresh_labels(self.prepare(images.to(torch.uint8)), count, self.classes)


def accuracy(logits: Tensor, labels: Tensor) -> list[Tensor]:
    """Top-1 and top-5. Ties count against the model, or one with equal logits would be perfect."""
    rank = (logits >= logits.gather(1, labels[:, None])).sum(1)
    return [(rank <= most).float().mean() for most in (1, 5)]
