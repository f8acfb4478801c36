"""The suite's models, known without loading a framework."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from gresbench.core.case import Case
from gresbench.data.shards import Split
from gresbench.suites.cnn.options import CnnOptions

SUITE = "cnn"
VERSION = 1  # raise it when a change alters the work that a step does
UNIT = "images/s"
IMAGENET_TRAINING_IMAGES = 1_281_167
OUTPUTS = 1001  # ImageNet's classes are numbered from 1, and 0 is unused


@dataclass(frozen=True)
class Model:
    definition: str  # module:function in models/, taking a Net and its input
    image_size: int
    batch_size: int  # the default, per device


MODELS = {
    "trivial": Model("plain:trivial", 227, 32),
    "lenet": Model("plain:lenet", 28, 32),
    "alexnet": Model("plain:alexnet", 227, 512),
    "overfeat": Model("plain:overfeat", 231, 32),
    "vgg11": Model("plain:vgg11", 224, 64),
    "vgg16": Model("plain:vgg16", 224, 64),
    "vgg19": Model("plain:vgg19", 224, 64),
    "googlenet": Model("inception:googlenet", 224, 32),
    "inception3": Model("inception:inception3", 299, 32),
    "inception4": Model("inception:inception4", 299, 32),
    "resnet50": Model("resnet:resnet50", 224, 64),
    "resnet50_v1.5": Model("resnet:resnet50_v1_5", 224, 64),
    "resnet50_v2": Model("resnet:resnet50_v2", 224, 64),
    "resnet101": Model("resnet:resnet101", 224, 32),
    "resnet152": Model("resnet:resnet152", 224, 32),
}
TITLES = {
    "trivial": "Trivial CNN",
    "lenet": "LeNet",
    "alexnet": "AlexNet",
    "overfeat": "OverFeat",
    "vgg11": "VGG-11",
    "vgg16": "VGG-16",
    "vgg19": "VGG-19",
    "googlenet": "GoogLeNet",
    "inception3": "Inception v3",
    "inception4": "Inception v4",
    "resnet50": "ResNet-50",
    "resnet50_v1.5": "ResNet-50 v1.5",
    "resnet50_v2": "ResNet-50 v2",
    "resnet101": "ResNet-101",
    "resnet152": "ResNet-152",
}


def epoch_size(split: Split | None) -> int:
    """`split` is None for synthetic input."""
    return split.images if split else IMAGENET_TRAINING_IMAGES


def timed_steps(case: Case, split: Split | None) -> int | None:
    """None if the case asks for neither `steps` nor `epochs`."""
    options = CnnOptions.of(case)
    if options.epochs is None:
        return options.steps
    return math.ceil(options.epochs * epoch_size(split) / case.global_batch_size)


def learning_rate(case: Case, steps: Any, arrays: Any = np) -> Any:
    """The rate that was asked for, or else tf_cnn_benchmarks' for the model.

    `arrays` is NumPy, or what has its functions for the kind of tensor that `steps` is.
    """
    if CnnOptions.of(case).learning_rate is not None or not case.model.startswith("resnet"):
        return CnnOptions.of(case).learning_rate or 0.005
    batch = case.batch_size if case.scaling == "independent" else case.global_batch_size
    epoch = steps * (batch / IMAGENET_TRAINING_IMAGES)
    drops = arrays.sum(arrays.where(epoch > arrays.array([30.0, 60.0, 80.0, 90.0]), 1.0, 0.0))
    return 0.128 * batch / 256 * arrays.minimum(epoch / 5, 1.0) * 0.1**drops
