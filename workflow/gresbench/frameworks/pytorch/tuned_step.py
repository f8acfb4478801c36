"""The benchmark of a workload on the tuned step: one replica in each process."""

import hashlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.parallel import DistributedDataParallel

from gresbench.core.case import Case
from gresbench.core.errors import CaseError, GresbenchError, gist
from gresbench.core.flops import per_sample
from gresbench.core.interfaces import Benchmark
from gresbench.core.step_options import StepOptions
from gresbench.core.timing import Step, Timing
from gresbench.data.shards import Split
from gresbench.frameworks.pytorch import compiler, distributed, flops, precision
from gresbench.frameworks.pytorch.feeds import HostBatches, RealFeed, decoders
from gresbench.frameworks.pytorch.session import Session
from gresbench.frameworks.pytorch.updates import Updater
from gresbench.frameworks.pytorch.workload import Workload, accuracy

_INPUT_BOUND = 0.05  # of the window, spent waiting for input


class _Pass(nn.Module):
    """The forward pass with its loss, so that the compiler can fuse the two."""

    def __init__(self, workload: Workload, with_accuracy: bool) -> None:
        super().__init__()
        self.model, self._loss, self._with_accuracy = workload.model, workload.loss, with_accuracy

    def forward(self, inputs: Any, labels: Any) -> tuple[Tensor, list[Tensor], bool]:
        outputs = self.model(inputs)
        scores = accuracy(outputs, labels) if self._with_accuracy else []
        return self._loss(outputs, labels), scores, torch.compiler.is_compiling()


class TunedStep(Benchmark):
    """A suite's subclass gives the workload and the real input. `split` is None for synthetic."""

    data_format: str | None = None  # of a model that has a choice
    kernel: str | None = None
    counted_batch: int | None = 2  # FLOPs are counted on so many inputs; None is the whole batch

    def __init__(self, case: Case, session: Session, split: Split | None) -> None:
        super().__init__(case)
        self.session, self.split, self.options = session, split, self.step_options()
        self.precision = precision.activate(case.precision, session)
        torch.manual_seed(self.options.seed)
        self.workload = workload = self.make_workload()
        torch.manual_seed(self.options.seed + session.rank)  # equal weights, different batches
        if split is None:
            self._feed = workload.synthetic(case.batch_size)
        else:
            self._feed = RealFeed(self.real_batches(split), workload.prepare, session)
        self.in_sync = 1 if case.scaling == "independent" else session.total
        self._pass = self._make_pass()
        self._updater = None
        if case.training:
            is_fp16 = case.precision == "fp16"
            self._updater = Updater(workload, self.options, session.device, scaled=is_fp16)
        self.samples_per_step = case.batch_size * workload.samples_per_input * session.total

    def step_options(self) -> StepOptions:
        return StepOptions.of(self.case)

    def make_workload(self) -> Workload:
        raise NotImplementedError

    def real_batches(self, split: Split) -> HostBatches:
        """Endless, and for this rank alone."""
        raise NotImplementedError

    def timed_steps(self) -> int | None:
        return self.options.steps

    def _make_pass(self) -> nn.Module:
        module = _Pass(self.workload, self.options.accuracy).train(self.case.training)
        if self.options.compile:
            compiler.require_supported(self.session)
            module.compile(dynamic=False)
        if self.in_sync == 1:
            return module
        # Batch norm's averages stay with each replica, as in the TensorFlow step.
        shared = DistributedDataParallel(
            module, broadcast_buffers=False, gradient_as_bucket_view=True
        )
        # To gather its statistics, it would wait for the GPU at every hundredth step.
        shared._set_ddp_runtime_logging_sample_rate(2**31 - 1)
        return shared

    def observed(self) -> dict[str, Any]:
        trained = [weight for weight in self.workload.model.parameters() if weight.requires_grad]
        exchanges = self.in_sync > 1
        return {
            "precision": self.precision,
            **({"data_format": self.data_format} if self.data_format else {}),
            "layout_optimizer": self.options.compile,  # the compiler may choose another layout
            "devices": self.session.total,
            "replicas_in_sync": self.in_sync,
            "exchange": distributed.backend() if exchanges else "none",
            "gradient_bytes": sum(weight.nbytes for weight in trained) if exchanges else 0,
            "parameters": sum(weight.numel() for weight in trained),
            "kernel": self.kernel,
            **({"decoders": decoders(self.session)} if self.split else {}),
        }

    def step(self) -> Step | Callable[[], Step]:
        inputs, labels = self._feed()
        with (
            torch.set_grad_enabled(self.case.training),
            precision.autocast(self.case.precision, self.session),
        ):
            loss, scores, was_compiled = self._pass(inputs, labels)
        if self.options.compile:
            compiler.require_compiled(was_compiled)
        reported, skipped = loss.detach(), None
        if self._updater:
            reported = self._with_weight_decay(reported)
            skipped = self._updater.update(loss)

        def read() -> Step:
            return Step(float(reported), tuple(map(float, scores)), bool(skipped))

        return read if self.session.queue_depth else read()

    def _with_weight_decay(self, loss: Tensor) -> Tensor:
        """For the report, as in the TensorFlow step. The optimizer adds its gradient."""
        if not (self.options.weight_decay and self.workload.decayed):
            return loss
        norm = nn.utils.get_total_norm(self.workload.decayed, foreach=True)
        return torch.addcmul(loss, norm, norm, value=self.options.weight_decay / 2)

    def windows(self) -> Iterator[int | None]:
        with compiler.no_recompilation(self.options.compile):
            yield self.timed_steps()

    def check(self, timing: Timing) -> None:
        if not all(weight.isfinite().all() for weight in self.workload.model.parameters()):
            raise CaseError("diverged", "the weights were not finite after the last step")

    def details(self, timing: Timing) -> dict[str, Any]:
        found: dict[str, Any] = timing.accuracies()
        if self.in_sync > 1:
            found["weights_digest"] = self._digest()
        if isinstance(self._feed, RealFeed):
            share = self._feed.seconds_waited(len(timing.steps)) / timing.elapsed_seconds
            found |= {"input_wait_share": share, "input_bound": share > _INPUT_BOUND}
        count = self.counted_batch or self.case.batch_size
        return found | per_sample(
            lambda: self._flops(count), count * self.workload.samples_per_input
        )

    def _flops(self, count: int) -> int | None:
        batch = self.workload.synthetic(count)()
        with precision.autocast(self.case.precision, self.session):
            return flops.of_one_pass(self.workload, batch, training=self.case.training)

    def _digest(self) -> str:
        """Of the weights. It is the same on every rank if, and only if, they trained as one."""
        digest = hashlib.sha256()
        for weight in self.workload.model.parameters():
            digest.update(weight.detach().cpu().flatten().view(torch.uint8).numpy())
        return digest.hexdigest()[:16]

    def save(self, folder: Path) -> str:
        assert self._updater
        path = folder / f"checkpoint-{self._updater.steps}.pt"
        contents = {
            "model": self.workload.model.state_dict(),
            "optimizer": self._updater.optimizer.state_dict(),
            "steps": self._updater.steps,
        }
        try:
            torch.save(contents, path)
        except RuntimeError as error:
            raise GresbenchError(f"no checkpoint was saved in {folder}: {gist(error)}") from None
        return str(path)
