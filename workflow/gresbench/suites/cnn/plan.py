"""The cnn suite's config keys, and the cases that they stand for."""

from typing import Annotated, Literal

from gresbench.core.case import Case
from gresbench.core.jobs import MINUTES_PER_CASE
from gresbench.keys import values
from gresbench.keys.benchmark import Optimizer, TunedStepBenchmark
from gresbench.keys.section import Many
from gresbench.keys.values import Amount, AmountOrZero, one_of
from gresbench.suites.cnn import catalog
from gresbench.suites.cnn.options import CnnOptions
from gresbench.suites.planning import Planning, Settings, case_from
from gresbench.suites.tuned_step import one_node_only, require_offered, without_effect

CnnModel = Annotated[str, one_of(catalog.MODELS)]


class CnnBenchmark(TunedStepBenchmark):
    """Image classifiers on the tuned step, as tf_cnn_benchmarks has them."""

    suite: Literal["cnn"] = "cnn"
    model: Many[CnnModel] = ["resnet50", "vgg16", "inception3"]
    """The network. See docs/method.md#models."""
    xla: Many[bool] = [CnnOptions.xla]
    """In TensorFlow, compile the forward and backward pass with XLA."""
    data_format: Many[Literal["NHWC", "NCHW"]] = ["NHWC"]
    """The layout of activations. GPUs and XLA may change it. Without `xla`, TensorFlow on CPUs
    always computes in NHWC."""
    optimizer: Many[Optimizer] = ["momentum"]
    """The update rule."""
    weight_decay: Many[AmountOrZero] = [CnnOptions.weight_decay]
    """The weight of the L2 loss."""
    distortions: Many[bool] = [CnnOptions.distortions]
    """Add colour jitter to the random crop and flip."""
    accuracy: bool = CnnOptions.accuracy
    """Report top-1 and top-5 accuracy on the training batches, as a mean over the last 100
    steps."""
    epochs: Amount | None = None
    """Timed passes over the data, instead of `steps`."""
    train_dir: values.PathText | None = None
    """Save a checkpoint below this folder at the end of each training."""


def _case(settings: Settings, devices: int) -> Case:
    require_offered(settings)
    batch = catalog.MODELS[settings["model"]].batch_size
    return case_from(
        settings, devices, CnnOptions, version=catalog.VERSION, unit=catalog.UNIT, batch=batch
    )


PLANNING = Planning(
    CnnBenchmark,
    _case,
    without_effect=without_effect,
    one_node_only=one_node_only,
    minutes=lambda case: None if CnnOptions.of(case).epochs else MINUTES_PER_CASE,
)
