"""This device's part of the model in training: split, compiled and sharded before it has memory."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn
from torch.distributed.fsdp import MixedPrecisionPolicy, fully_shard

from gresbench.core.case import Case
from gresbench.frameworks.pytorch import compiler
from gresbench.frameworks.pytorch.session import Session
from gresbench.suites.llm.options import LlmOptions, shape_of
from gresbench.suites.llm.pytorch import checkpointing, fp8, loss, tensor_parallel
from gresbench.suites.llm.pytorch.mesh import Mesh, local
from gresbench.suites.llm.pytorch.model import Llama, first_weight


class _Layer(nn.Module):
    """FSDP's hooks go on this, and so stay outside what is checkpointed and compiled."""

    def __init__(self, block: nn.Module, run: Callable[..., Tensor]) -> None:
        super().__init__()
        self.block, self.run = block, run

    def forward(self, *inputs: Any) -> Tensor:
        return self.run(self.block, *inputs)


class TrainedModel(nn.Module):
    """Its weights are float32, and it computes in `dtype`. It gives this device's share of a loss.

    It is on the meta device until `materialize`.
    """

    def __init__(self, case: Case, session: Session, mesh: Mesh, dtype: torch.dtype) -> None:
        super().__init__()
        options, self.shape, self.mesh = LlmOptions.of(case), shape_of(case), mesh
        group, batch, length = mesh.tensor, case.batch_size, options.sequence_length
        with torch.device("meta"):
            self.llama = llama = Llama(group.part_of(self.shape))
        if case.precision == "fp8":  # the head stays in bf16, as is usual
            fp8.convert(llama.blocks, batch * length, mesh.shards, session)

        # The blocks share one function, so that 80 of them compile as quickly as one.
        run, score = checkpointing.RUNNERS[options.activation_checkpointing], loss.scores
        if options.compile:
            run, score = compiler.compiled(run, session), compiler.compiled(score, session)
        first = group.span(self.shape.vocabulary).start
        llama.embedding = tensor_parallel.Embedding(llama.embedding.weight, group, first, dtype)
        llama.head = loss.HeadLoss(llama.head.weight, group, first, score)
        # By the plain model's names, which the wrappers below change.
        self._owners = {
            name: llama.get_submodule(name.removesuffix(".weight"))
            for name, _ in llama.named_parameters()
        }
        tensor_parallel.connect_blocks(llama, group, batch, length)
        llama.blocks = nn.ModuleList(_Layer(block, run) for block in llama.blocks)
        if mesh.for_fsdp is not None:
            self._shard(dtype)

    def _shard(self, dtype: torch.dtype) -> None:
        policy = MixedPrecisionPolicy(dtype, torch.float32, cast_forward_inputs=False)
        settings = {"mesh": self.mesh.for_fsdp, "mp_policy": policy}
        for layer in self.llama.blocks:
            # What the backward pass starts with is not worth freeing and gathering again.
            is_freed = self.mesh.shards > 1 and layer is not self.llama.blocks[-1]
            fully_shard(layer, reshard_after_forward=is_freed, **settings)
        if not self.shape.tied:  # alone, its gradient travels while the blocks compute theirs
            fully_shard(self.llama.head, reshard_after_forward=False, **settings)
        fully_shard(self, reshard_after_forward=False, **settings)

    def weights(self) -> dict[str, Tensor]:
        return {name: owner.weight for name, owner in self._owners.items()}

    @torch.no_grad()
    def materialize(self, device: torch.device, seed: int) -> None:
        """Only one weight at a time is whole. Every layout starts from the same model."""
        self.to_empty(device=device)
        if self.shape.tied:  # `to_empty` has parted them
            self.llama.head.weight = self.llama.embedding.weight
        with torch.device("meta"):
            sizes = {name: whole.shape for name, whole in Llama(self.shape).named_parameters()}
        for name, weight in self.weights().items():
            part = self.mesh.tensor.cut(first_weight(name, sizes[name], seed, device), weight.shape)
            local(weight).copy_(self.mesh.shard_of(part))
            del part  # before the next one is made

    def exchange_between_copies(self, is_due: bool) -> None:
        """Gradients can add up in place until the last batch of an update.

        Shards still exchange theirs after each batch, or every device would hold all gradients.
        """
        if self.mesh.copies > 1:
            self.set_requires_all_reduce(is_due)

    def forward(self, tokens: Tensor, labels: Tensor) -> Tensor:
        positions = torch.arange(tokens.size(1), device=tokens.device)
        return self.llama.head(self.llama(tokens, positions), labels)
