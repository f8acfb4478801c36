"""What each suite has TensorFlow load with."""

import os
from types import SimpleNamespace

import pytest

from gresbench import suites
from gresbench.frameworks import tensorflow as framework
from helpers import a_case

TUNED = {"TF_GPU_THREAD_MODE": "gpu_private", "TF_USE_CUDNN_BATCHNORM_SPATIAL_PERSISTENT": "1"}
ON, OFF = ({"TF_ENABLE_ONEDNN_OPTS": value} for value in "10")


@pytest.mark.parametrize(
    ("suite", "options", "variables"),
    [
        *((suite, {"batch": 1}, TUNED | OFF) for suite in ("cnn", "keras", "custom")),
        *((suite, {"batch": 1}, TUNED | ON) for suite in ("transformer", "hardware")),
        ("cnn", {"batch": 2}, TUNED | ON),
        ("cnn", {"batch": 1, "xla": True}, TUNED | ON),
        (
            "rnn",
            {"batch": 1},
            TUNED | ON | {"XLA_FLAGS": "--xla_cpu_experimental_ynn_fusion_type=dot"},
        ),
        ("ai-benchmark", {"batch": 2}, OFF),
    ],
)
def test_the_variables_that_are_set_when_it_is_imported(monkeypatch, suite, options, variables):
    seen, settings = {}, suites.get(suite).settings.get("tensorflow", {})
    importer = SimpleNamespace(import_module=lambda name: seen.setdefault(name, dict(os.environ)))
    with monkeypatch.context() as patch:
        patch.setattr(os, "environ", {})
        patch.setattr(framework, "importlib", importer)
        framework.load_tensorflow(a_case(**options), **settings)
    assert seen["tensorflow"] == variables
