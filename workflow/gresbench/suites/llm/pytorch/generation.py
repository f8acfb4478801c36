"""Inference for a fixed batch. A step is one whole request: prefill, and then decoding."""

import statistics
from collections.abc import Iterator, Sequence
from typing import Any

import torch

from gresbench.core.case import Case
from gresbench.core.errors import CaseError
from gresbench.core.interfaces import Benchmark, Mark
from gresbench.core.metric import Metric
from gresbench.core.timing import Lengths, Step, Timing
from gresbench.frameworks.pytorch import compiler, precision
from gresbench.frameworks.pytorch.session import Session
from gresbench.suites.llm.options import LlmOptions, shape_of
from gresbench.suites.llm.pytorch import attention, figures, quantized
from gresbench.suites.llm.pytorch.decoder import Decoder
from gresbench.suites.llm.pytorch.inference_split import Split, part_of_model

# A request is a hundred passes, and can take seconds. To see its time settle would take ten.
_WARMUP_REQUESTS = 2


class Generation(Benchmark):
    lengths = Lengths(fewest_timed_steps=3)

    def __init__(self, case: Case, session: Session) -> None:
        super().__init__(case)
        self.session, self.options, self.shape = session, LlmOptions.of(case), shape_of(case)
        if self.warmup_steps is None:
            self.warmup_steps = _WARMUP_REQUESTS
        if self.options.compile:
            compiler.require_supported(session)
        is_fp8 = case.precision == "fp8"
        split = Split.join(self.options.tensor_parallel)
        quantize = quantized.to_fp8(self.shape, split, session) if is_fp8 else None
        held_in = "bf16" if is_fp8 else case.precision
        computed = precision.activate(held_in, session)
        self.precision = "fp8" if is_fp8 else computed
        model = part_of_model(
            self.shape,
            split,
            precision.DTYPES[held_in],
            session.device,
            self.options.seed,
            quantize,
        )
        session.release_cached_memory()
        self.decoder = Decoder(
            model,
            split,
            self._prompts(replica=session.rank // split.count),
            self.options.output_tokens,
            compiled=self.options.compile,
        )
        replicas = session.total // split.count
        self.samples_per_step = replicas * case.batch_size * self.options.output_tokens
        self._peaks = figures.Peaks.of(session, self.precision)
        self._decoding: list[tuple[Mark, Mark]] = []  # each request's first and last token
        self._used, self._earlier_retries = figures.MemoryUse(), 0

    def _prompts(self, replica: int) -> torch.Tensor:
        generator = torch.Generator().manual_seed(self.options.seed + replica)
        size = (self.case.batch_size, self.options.prompt_tokens)
        prompts = torch.randint(self.shape.vocabulary, size, generator=generator)
        return prompts.to(self.session.device)

    def observed(self) -> dict[str, Any]:
        kernel = self._prefill_kernel()
        return figures.observed(
            self.case, self.session, precision=self.precision, replicas_in_sync=1, kernel=kernel
        )

    def _prefill_kernel(self) -> str:
        keys = self.decoder.caches[0].keys[:1, :, : self.options.prompt_tokens]
        queries = keys.repeat_interleave(self.shape.heads // self.shape.kv_heads, dim=1)
        return attention.kernel_for(queries, keys)

    def step(self) -> Step:
        # Or the host would launch this prefill during the last request, and hide that time.
        self.session.wait()
        with torch.no_grad(), compiler.naming_a_missing_compiler():
            self.decoder.prefill()
            first_token = self.session.mark()
            for _ in range(self.options.output_tokens - 1):
                self.decoder.decode()
            self._decoding.append((first_token, self.session.mark()))
        return Step()

    def windows(self) -> Iterator[int | None]:
        self._decoding.clear()
        self._earlier_retries = self.session.allocation_retries()
        with compiler.no_recompilation(self.options.compile):
            yield self.options.steps

    def check(self, timing: Timing) -> None:
        """Every rank makes every exchange before any may fail, or the others would wait for it."""
        decoder, split = self.decoder, self.decoder.split
        self._used = figures.MemoryUse.of(self.session, self._earlier_retries)
        tokens = decoder.tokens[:, self.options.prompt_tokens :]
        agrees = split.count == 1 or bool((split.gathered(tokens) == tokens).all())
        # An earlier overflow stays in the cache, and so reaches the last logits too.
        if not decoder.logits.isfinite().all():
            raise CaseError("diverged", "the logits were not finite after the last token")
        if not agrees:
            raise CaseError(
                "failed", "the devices of one replica generated different tokens; check their links"
            )

    def details(self, timing: Timing) -> dict[str, Any]:
        return figures.details(self.case, self._peaks, self._used, None)

    def metrics(self, timing: Timing) -> Sequence[Metric]:
        """Means over the requests. All that is not decoding counts towards the first token."""
        decoding = statistics.fmean(self.session.seconds(*marks) for marks in self._decoding)
        first_token = statistics.fmean(timing.step_seconds) - decoding
        per_token = decoding / (self.options.output_tokens - 1)
        gb_per_s = self.bytes_per_decode_step() / per_token / 1e9
        of_the_mode = [
            Metric("ttft_ms", 1000 * first_token, "ms", "lower"),
            Metric("tpot_ms", 1000 * per_token, "ms", "lower"),
            *figures.share("bandwidth_share", gb_per_s, self._peaks.gb_per_s),
        ]
        return figures.metrics(self.throughput(timing), self.session, of_the_mode, self._used)

    def bytes_per_decode_step(self) -> float:
        """What this device must read: the weights that it multiplies, and the filled cache."""
        model, options = self.decoder.model, self.options
        multiplied = (model.blocks, model.norm, model.head)
        weights = sum(quantized.bytes_of(each) for part in multiplied for each in part.parameters())
        mean_length = options.prompt_tokens + options.output_tokens / 2
        per_position = sum(part[:, :, 0].nbytes for cache in self.decoder.caches for part in cache)
        return float(weights + mean_length * per_position)
