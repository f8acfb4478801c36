"""Greedy generation for a fixed batch. All its state is on the device, so nothing waits for it."""

from collections.abc import Callable
from functools import partial

import torch
from torch import Tensor, nn

from gresbench.frameworks.pytorch import compiler
from gresbench.suites.llm.catalog import PREFILL_TOKENS
from gresbench.suites.llm.pytorch.cuda_graph import Replayed
from gresbench.suites.llm.pytorch.inference_split import Split
from gresbench.suites.llm.pytorch.kv_cache import KvCache
from gresbench.suites.llm.pytorch.model import Llama, Rotation, rotation_of


class Decoder:
    """`prefill` gives each sequence its first token, and each `decode` one more."""

    def __init__(
        self, model: Llama, split: Split, prompts: Tensor, output_tokens: int, *, compiled: bool
    ) -> None:
        self.model, self.split, self.prompts, self._compiled = model, split, prompts, compiled
        (batch, length), shape, like = prompts.shape, model.shape, model.embedding.weight
        self.tokens = torch.cat((prompts, prompts.new_zeros((batch, output_tokens))), dim=1)
        self.position = prompts.new_zeros(1)  # of the newest token
        self.logits = like.new_zeros((batch, model.head.weight.size(0)))  # that chose that token
        heads, positions = shape.kv_heads // split.count, length + output_tokens - 1
        self.caches = [
            KvCache.of(batch, heads, positions, shape.head_size, like) for _ in model.blocks
        ]
        self.decode: Callable[[], None] = self._decode
        self._stages = self._embed, _through_block, self._finish
        if compiled:
            self._compile(on_gpu=prompts.is_cuda)

    def _compile(self, *, on_gpu: bool) -> None:
        """The blocks share their code, so 80 of them compile as quickly as one."""
        options = {
            # For one sequence, this puts tuned kernels in the place of cuBLAS, as gpt-fast does.
            "coordinate_descent_tuning": on_gpu and len(self.prompts) == 1,
            "shape_padding": False,  # it would copy the operands of attention
        }
        compiled = partial(torch.compile, fullgraph=True, dynamic=False, options=options)
        self._stages = compiled(self._embed), compiled(_through_block), compiled(self._finish)
        if on_gpu:
            self.decode = Replayed(self._decode)

    def prefill(self) -> None:
        batch, length = self.prompts.shape
        positions = torch.arange(length, device=self.prompts.device)
        at_a_time, last = max(1, PREFILL_TOKENS // length), []
        for start in range(0, batch, at_a_time):
            rows = slice(start, start + at_a_time)
            attends = [partial(cache.prefill, rows) for cache in self.caches]
            last.append(self.model(self.prompts[rows], positions, attends)[:, -1].clone())
        self.position.fill_(length - 1)
        self._choose(torch.cat(last))

    def _decode(self) -> None:
        embed, through_block, finish = self._stages
        x, rotation = embed()
        for block, cache in zip(self.model.blocks, self.caches, strict=True):
            x = through_block(block, x, rotation, cache, self.position)
        was_compiled = finish(x)
        if self._compiled:
            compiler.require_compiled(was_compiled)

    def _embed(self) -> tuple[Tensor, Rotation]:
        x = self.model.embedding(self.tokens[:, self.position])
        return x, rotation_of(self.position, self.model.shape.head_size)

    def _finish(self, x: Tensor) -> bool:
        """Returns whether it ran as compiled code."""
        self._choose(self.model.norm(x[:, 0]))
        is_compiling: bool = torch.compiler.is_compiling()
        return is_compiling

    def _choose(self, hidden: Tensor) -> None:
        logits = self.model.head(hidden)
        self.logits.copy_(logits)
        self.position.add_(1)
        chosen = self.split.argmax(logits, self.model.shape.vocabulary)
        self.tokens[:, self.position] = chosen[:, None]


def _through_block(
    block: nn.Module, x: Tensor, rotation: Rotation, cache: KvCache, position: Tensor
) -> Tensor:
    return block(x, rotation, partial(cache.decode, position))
