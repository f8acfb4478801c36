"""A training step of a language model: one or more batches on each replica, and one update."""

import hashlib
import zlib
from collections.abc import Callable, Iterator
from typing import Any

import torch
from torch import Tensor

from gresbench.core.case import Case
from gresbench.core.errors import CaseError
from gresbench.core.interfaces import Benchmark
from gresbench.core.metric import Metric
from gresbench.core.timing import Step, Timing
from gresbench.frameworks.pytorch import compiler, precision
from gresbench.frameworks.pytorch.session import Session
from gresbench.suites.llm.options import LlmOptions, shape_of
from gresbench.suites.llm.pytorch import attention, figures, fp8
from gresbench.suites.llm.pytorch.mesh import Mesh, local
from gresbench.suites.llm.pytorch.trained_model import TrainedModel
from gresbench.suites.llm.pytorch.update import Update, Updater


class Training(Benchmark):
    def __init__(self, case: Case, session: Session) -> None:
        super().__init__(case)
        self.session, self.options, self.shape = session, LlmOptions.of(case), shape_of(case)
        self.precision, dtype = _activate(case.precision, session)
        self.mesh = mesh = Mesh.join(case, session)
        self.model = TrainedModel(case, session, mesh, dtype)
        self.model.materialize(session.device, self.options.seed)
        batches, length = self.options.gradient_accumulation, self.options.sequence_length
        tokens = batches * case.batch_size * length  # of one replica, in a step
        # At this scale each token's loss has a gradient near 1, whatever the batch.
        scale = 2.0 ** (tokens.bit_length() - 1) if dtype == torch.float16 else None
        self._updater = Updater(list(self.model.parameters()), mesh, batches, scale)
        self.samples_per_step = tokens * mesh.data_parallel
        self._kernel = self._attention_kernel(dtype)
        self._flops_per_token = self.shape.training_flops_per_token(length)
        self._peaks = figures.Peaks.of(session, self.precision)
        self._used, self._earlier_retries = figures.MemoryUse(), 0
        session.release_cached_memory()

    def _attention_kernel(self, dtype: torch.dtype) -> str:
        part, device = self.mesh.tensor.part_of(self.shape), self.session.device
        batch, length = self.case.batch_size, self.options.sequence_length
        queries, keys = (
            torch.empty((batch, heads, length, part.head_size), dtype=dtype, device=device)
            for heads in (part.heads, part.kv_heads)
        )
        return attention.kernel_for(queries.requires_grad_(), keys.requires_grad_())

    def observed(self) -> dict[str, Any]:
        replicas = self.mesh.data_parallel
        common = figures.observed(
            self.case,
            self.session,
            precision=self.precision,
            replicas_in_sync=replicas,
            kernel=self._kernel,
        )
        return common | {"gradient_bytes": 4 * self.shape.parameters if replicas > 1 else 0}

    def batches(self) -> Tensor:
        """This replica's for the next step, as [batch, sequence, position], with one more token."""
        options, mesh = self.options, self.mesh
        size = (options.gradient_accumulation, self.case.batch_size, options.sequence_length + 1)
        count = size[0] * size[1] * size[2]
        first = (self._updater.steps * mesh.data_parallel + mesh.data_rank) * count
        stream = _random_numbers(options.seed, first, count, self.session.device)
        return (stream % self.shape.vocabulary).view(size)

    def train(self) -> Update:
        batches, losses = self.batches(), []
        for number, batch in enumerate(batches, start=1):
            self.model.exchange_between_copies(number == len(batches))
            loss = self.model(batch[:, :-1], batch[:, 1:])
            self._updater.backward(loss)
            losses.append(loss.detach())
        update: Update = self._updater.update(losses)
        if self.precision == "fp8":
            fp8.update_scales(self.model)
        return update

    def step(self) -> Step | Callable[[], Step]:
        with compiler.naming_a_missing_compiler():
            loss, gradient_norm = self.train()

        def read() -> Step:
            skipped = self.precision == "fp16" and not gradient_norm.isfinite()
            return Step(float(loss), skipped=skipped)

        return read if self.session.queue_depth else read()

    def windows(self) -> Iterator[int | None]:
        self._earlier_retries = self.session.allocation_retries()
        with compiler.no_recompilation(self.options.compile):
            yield self.options.steps

    @torch.no_grad()
    def check(self, timing: Timing) -> None:
        self._used = figures.MemoryUse.of(self.session, self._earlier_retries)
        sums = torch.stack([local(weight).sum() for weight in self.model.parameters()])
        if not self.mesh.sum_over_all(sums).isfinite().all():
            raise CaseError("diverged", "the weights were not finite after the last step")

    def details(self, timing: Timing) -> dict[str, Any]:
        found = figures.details(self.case, self._peaks, self._used, self._flops_per_token)
        return found | ({"weights_digest": self.digest()} if self.session.total > 1 else {})

    @torch.no_grad()
    def digest(self) -> str:
        """Of the copy of the model that this device belongs to, which no device holds whole.

        It differs between ranks if copies differ, or the norms within a tensor group do.
        """
        weights = list(self.model.parameters())
        matrices, norms = (
            torch.stack([_checksum(local(weight)) for weight in weights if weight.ndim == axes])
            for axes in (2, 1)
        )
        joined = torch.cat((self.mesh.sum_over("tensor", matrices), norms))
        return hashlib.sha256(self.mesh.sum_over("shard", joined).cpu().numpy()).hexdigest()[:16]

    def metrics(self, timing: Timing) -> list[Metric]:
        throughput = self.throughput(timing)
        tflops = throughput.value / self.session.total * self._flops_per_token / 1e12
        mfu = figures.share("mfu", tflops, self._peaks.tflops)
        return figures.metrics(throughput, self.session, mfu, self._used)


def _activate(asked: str, session: Session) -> tuple[str, torch.dtype]:
    """What the blocks' products will be computed in, and the format of the activations."""
    if asked != "fp8":
        return precision.activate(asked, session), precision.DTYPES[asked]
    fp8.require_hardware(session)
    fp8.require_torchao()
    precision.activate("bf16", session)
    return asked, torch.bfloat16


def _random_numbers(seed: int, first: int, count: int, device: torch.device) -> Tensor:
    """Any stretch of one endless stream. A generator would have to make every replica's first."""
    start = (zlib.crc32(str(seed).encode()) + first) % 2**32
    numbers = torch.arange(start, start + count, device=device) & 0xFFFFFFFF
    for _ in range(2):  # a common hash of 32-bit integers
        numbers = ((numbers >> 16) ^ numbers) * 0x45D9F3B & 0xFFFFFFFF
    return (numbers >> 16) ^ numbers


def _checksum(weight: Tensor) -> Tensor:
    """The sum of the bit patterns, which is exact in any order, and needs no copy of the weight."""
    return weight.view(torch.int32).sum(dtype=torch.int32).long()
