"""Whole cases on the tuned step: real models, real input."""

import os
from dataclasses import replace
from pathlib import Path
from unittest.mock import Mock

import numpy as np
import pytest

from gresbench.core.errors import CaseError, InputError
from gresbench.core.interfaces import DeviceRequest
from gresbench.data.shards import open_split
from helpers import a_case


@pytest.fixture
def build(runner):
    def build(*model, split=None, devices=2, **settings):
        return runner(a_case(*model, devices=devices, **{"warmup_steps": 0} | settings), split)

    return build


@pytest.mark.slow
def test_a_small_model_learns_sample_and_its_checkpoint_knows_unseen_images(
    build, sample_shards, tmp_path
):
    from gresbench.frameworks.tensorflow import checkpoints

    train, validation = (open_split(sample_shards, name) for name in ("train", "validation"))
    training = build(split=train, batch=8, epochs=5, accuracy=True, learning_rate=0.01)
    trained = training.timed()
    assert trained["samples"] == 5 * 320
    assert trained["first_loss"] > 6
    assert trained["last_loss"] < 1
    saved = checkpoints.save(training.replicas, training.case, tmp_path)

    scoring = build(split=validation, mode="inference", batch=8, epochs=1, accuracy=True)
    assert scoring.timed()["top_1_accuracy"] < 0.3
    checkpoints.restore(scoring.replicas, scoring.case, saved)
    scored = scoring.timed()
    assert scored["top_5_accuracy"] >= scored["top_1_accuracy"] > 0.8


@pytest.mark.slow
def test_a_checkpoint_resumes_on_every_replica_and_fits_only_its_own_model(build, tmp_path):
    from gresbench.frameworks.tensorflow import checkpoints

    first = build(devices=1, steps=2)
    first.timed()
    saved = checkpoints.save(first.replicas, first.case, tmp_path)
    assert checkpoints.latest(tmp_path) == saved

    second, original = build(), first.replicas.parameters[0]
    checkpoints.restore(second.replicas, second.case, saved)
    for copy in second.replicas.parameters:
        assert copy.steps.numpy() == 3
        np.testing.assert_array_equal(copy.weights[0].numpy(), original.weights[0].numpy())
        np.testing.assert_array_equal(
            copy.slots["accum"][-1].numpy(), original.slots["accum"][-1].numpy()
        )
    for other in (build("trivial"), build(optimizer="adam")):
        with pytest.raises(InputError, match="choose another train dir"):
            checkpoints.restore(other.replicas, other.case, saved)


def test_the_result_says_what_ran_not_what_was_asked(build):
    observed = build(precision="tf32", data_format="NCHW").observed()
    assert (observed["precision"], observed["data_format"]) == ("fp32", "NHWC")
    assert (observed["exchange"], observed["replicas_in_sync"]) == ("ring", 2)


@pytest.mark.slow
def test_nchw_trains_under_xla(build):
    run = build(data_format="NCHW", xla=True, steps=20, learning_rate=0.01, devices=1)
    weights = run.replicas.parameters[0].weights
    before, result = [weight.numpy() for weight in weights], run.timed()
    assert run.observed()["data_format"] == "NCHW"
    assert result["last_loss"] == pytest.approx(np.log(1001), abs=1)
    for old, new in zip(before, weights, strict=True):
        # Weight decay alone would move a weight by less than a thousandth of its size.
        assert np.abs(new.numpy() - old).max() > 1e-3 * max(np.abs(old).max(), 0.01)
    one_pass = run.replicas.one_pass
    assert one_pass.function_def.attr["_XlaMustCompile"].b
    convolutions = [op for op in one_pass.graph.get_operations() if op.type.startswith("Conv2D")]
    assert {op.get_attr("data_format") for op in convolutions} == {b"NCHW"}


@pytest.mark.parametrize(
    ("status", "settings"),
    [
        ("diverged", {"learning_rate": 1e12}),
        pytest.param(
            "oom", {"batch": 2**38}, marks=pytest.mark.slow
        ),  # TensorFlow retries for 10 s
    ],
)
def test_divergence_and_lack_of_memory_are_outcomes(build, status, settings):
    with pytest.raises(CaseError) as error:
        build(steps=5, **settings).timed()
    assert error.value.status == status


@pytest.mark.parametrize(
    ("kind", "status"), [("ResourceExhaustedError", "oom"), ("UnimplementedError", "unsupported")]
)
def test_tensorflows_errors_become_outcomes(two_devices, kind, status):
    import tensorflow as tf

    with pytest.raises(CaseError) as error, two_devices.outcomes():
        raise getattr(tf.errors, kind)(None, None, "OOM when allocating tensor")
    assert error.value.status == status


@pytest.mark.parametrize(
    ("kind", "message"),
    [
        ("ResourceExhaustedError", "train-00001-of-00008; Too many open files"),
        ("UnimplementedError", "DNN library is not found."),
    ],
)
def test_a_fault_of_the_site_is_not_a_final_outcome(build, kind, message):
    import tensorflow as tf

    error, run = getattr(tf.errors, kind), build()
    run.replicas.step = Mock(side_effect=error(None, None, message))
    with pytest.raises(error):
        run.timed()


@pytest.mark.parametrize(("seen", "exactly"), [(1, False), (1, True), (4, True)])
def test_too_few_gpus_are_wrong_and_under_slurm_so_are_too_many(
    two_devices, monkeypatch, seen, exactly
):
    from gresbench.frameworks.tensorflow import devices

    monkeypatch.setattr(devices.tf.config, "list_physical_devices", lambda _: ["GPU"] * seen)
    with pytest.raises(CaseError, match=f"TensorFlow sees {seen}") as error:
        devices.open_gpus(DeviceRequest("gpu", 2, exactly=exactly))
    assert error.value.status == "wrong_device"


@pytest.mark.parametrize(
    ("capability", "asked", "computed", "tf32_allowed"),
    [
        ((8, 0), "fp32", "fp32", False),
        ((8, 0), "tf32", "tf32", True),
        ((7, 0), "tf32", "fp32", True),
        ((9, 0), "bf16", "bf16", True),
    ],
)
def test_precision_follows_the_gpu_generation(
    two_devices, capability, asked, computed, tf32_allowed
):
    import tensorflow as tf

    from gresbench.frameworks.tensorflow import precision

    described = replace(two_devices, compute_capability=capability)
    assert precision.activate(asked, described) == computed
    assert tf.config.experimental.tensor_float_32_execution_enabled() == tf32_allowed


def test_bf16_before_ampere_is_unsupported(two_devices):
    from gresbench.frameworks.tensorflow import precision

    with pytest.raises(CaseError) as error:
        precision.activate("bf16", replace(two_devices, compute_capability=(7, 5)))
    assert error.value.status == "unsupported"


def test_each_cpu_device_has_a_pool_on_its_own_cpus(two_devices):
    masks = [os.sched_getaffinity(int(task.name)) for task in Path("/proc/self/task").iterdir()]
    for share in two_devices.cpus:
        assert set(share) in masks
