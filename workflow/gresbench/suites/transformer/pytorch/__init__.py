"""The transformer suite in PyTorch."""

import torch
from torch import Tensor
from torch.nn import functional

from gresbench.core.case import Case
from gresbench.data.shards import Split
from gresbench.frameworks.pytorch import feeds, precision
from gresbench.frameworks.pytorch.session import Session
from gresbench.frameworks.pytorch.tuned_step import TunedStep
from gresbench.frameworks.pytorch.workload import Feed, ImageInput, Workload, with_fresh_labels
from gresbench.suites.transformer.catalog import IMAGE_SIZE, LEARNING_RATE, MODELS
from gresbench.suites.transformer.pytorch.models import FAMILIES, attention_kernel


class Transformer(TunedStep):
    counted_batch = 1

    def make_workload(self) -> Workload:
        size, device = MODELS[self.case.model], self.session.device
        with device:
            model = FAMILIES[size.family](size)
        dtype = precision.DTYPES[self.case.precision]
        self.kernel = attention_kernel(size, self.case, dtype, device)
        images = ImageInput(IMAGE_SIZE, size.vocabulary, device, dtype)

        def tokens(count: int) -> Feed:
            inputs = torch.randint(size.vocabulary, (count, size.length), device=device)
            return with_fresh_labels(inputs, count * size.predictions, size.vocabulary)

        def image_loss(logits: Tensor, labels: Tensor) -> Tensor:
            return functional.cross_entropy(logits, labels % size.vocabulary)  # ImageNet's: 1-1,000

        return Workload(
            model=model,
            loss=image_loss if size.takes_images else functional.cross_entropy,
            synthetic=images.synthetic if size.takes_images else tokens,
            learning_rate=lambda _steps: self.options.learning_rate or LEARNING_RATE,
            decayed=[weight for weight in model.parameters() if weight.ndim > 1],
            prepare=images.prepare,
            samples_per_input=1 if size.takes_images else size.length,
        )

    def real_batches(self, split: Split) -> feeds.HostBatches:
        return feeds.image_batches(split, IMAGE_SIZE, self.case, self.session)


def build(case: Case, session: Session, split: Split | None) -> Transformer:
    return Transformer(case, session, split)
