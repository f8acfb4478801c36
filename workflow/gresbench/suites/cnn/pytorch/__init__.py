"""The cnn suite in PyTorch."""

import torch
from torch import nn
from torch.nn import functional

from gresbench.core.case import Case
from gresbench.data.shards import Split
from gresbench.frameworks.pytorch import feeds, precision
from gresbench.frameworks.pytorch.devices import usable_data_format
from gresbench.frameworks.pytorch.session import Session
from gresbench.frameworks.pytorch.tuned_step import TunedStep
from gresbench.frameworks.pytorch.workload import ImageInput, Workload
from gresbench.suites.cnn import catalog
from gresbench.suites.cnn.options import CnnOptions
from gresbench.suites.cnn.pytorch.net import build_model

_MEMORY_FORMATS = {"NHWC": torch.channels_last, "NCHW": torch.contiguous_format}


class Classifier(TunedStep):
    def make_workload(self) -> Workload:
        case, device = self.case, self.session.device
        self.precision = precision.computed(case.precision, self.session, convolutions=True)
        self.data_format = usable_data_format(CnnOptions.of(case).data_format, self.session)
        memory_format = _MEMORY_FORMATS[self.data_format]
        with device:
            model = build_model(case.model, memory_format)
        size, dtype = catalog.MODELS[case.model].image_size, precision.DTYPES[case.precision]
        images = ImageInput(size, catalog.OUTPUTS, device, dtype, memory_format)
        layers = (layer for layer in model.children() if not isinstance(layer, nn.BatchNorm2d))
        return Workload(
            model=model,
            loss=functional.cross_entropy,
            synthetic=images.synthetic,
            learning_rate=lambda steps: float(catalog.learning_rate(case, steps)),
            decayed=[weight for layer in layers for weight in layer.parameters()],
            prepare=images.prepare,
        )

    def real_batches(self, split: Split) -> feeds.HostBatches:
        size, options = catalog.MODELS[self.case.model].image_size, CnnOptions.of(self.case)
        return feeds.image_batches(
            split, size, self.case, self.session, distortions=options.distortions
        )

    def timed_steps(self) -> int | None:
        return catalog.timed_steps(self.case, self.split)


def build(case: Case, session: Session, split: Split | None) -> Classifier:
    return Classifier(case, session, split)
