"""The step, on real TensorFlow with two logical devices, against what it must equal."""

import itertools
from dataclasses import replace

import numpy as np
import pytest

from gpu_placement import executed
from gresbench.core.step_options import StepOptions
from gresbench.suites.cnn.models.net import Norm
from helpers import a_case

RANDOM = np.random.default_rng(0)
IMAGES = RANDOM.normal(size=(8, 6, 6, 3)).astype(np.float32)
LABELS = RANDOM.integers(0, 7, 8)
RATE = 0.1

SYNCHRONOUS = [
    {"variable_update": "replicated"},
    {"variable_update": "replicated", "gradient_repacking": 3},
    {"variable_update": "replicated", "all_reduce": "copy"},
    {"variable_update": "replicated", "all_reduce": "copy", "gradient_repacking": 8},
    {"variable_update": "parameter_server"},
    {"variable_update": "parameter_server", "local_parameter_device": "cpu"},
]


def described(value):
    return ",".join(map(str, value.values())) if isinstance(value, dict) else None


def keras_net(**more):
    from gresbench.suites.cnn.tensorflow.net import KerasNet

    return KerasNet("channels_last", **more)


def small_workload(middle=None):
    import keras

    from gresbench.frameworks.tensorflow.workload import Workload, accuracy
    from gresbench.suites.cnn.tensorflow import workload

    net = keras_net()
    keras.utils.set_random_seed(1)
    images = keras.Input(IMAGES.shape[1:])
    x = net.conv(images, 4, 3)
    logits = net.dense(net.flatten(middle(x) if middle else x), 7, activate=False)
    model = keras.Model(images, keras.ops.cast(logits, "float32"))
    return Workload(
        model=model,
        classes=7,
        prepare=None,
        random_inputs=None,
        loss=workload.cross_entropy,
        accuracy=accuracy,
        learning_rate=lambda _: RATE,
        decayed=[True] * len(model.trainable_variables),
    )


@pytest.fixture
def build(two_devices):
    """Replicas of a small net that share out a batch of eight. Tests can assign to `.images`."""
    import tensorflow as tf

    from gresbench.frameworks.tensorflow import precision
    from gresbench.frameworks.tensorflow.replicas import Replicas

    def build(count, *, images=IMAGES, labels=LABELS, middle=None, **settings):
        case = a_case(batch=len(images) // count, devices=count, **settings)
        devices = replace(two_devices, names=two_devices.names[:count])
        precision.activate(case.precision, devices)
        stored = tf.Variable(images)

        def feed():
            return list(zip(tf.split(stored, count), tf.split(labels, count), strict=True))

        replicas = Replicas(small_workload(middle), case, devices, feed)
        replicas.images = stored
        return replicas

    return build


def weights(replicas, copy=0):
    return np.concatenate([weight.numpy().ravel() for weight in replicas.parameters[copy].weights])


def update(replicas, steps=3):
    before = weights(replicas)
    for _ in range(steps):
        assert not replicas.step().skipped
    return weights(replicas) - before


@pytest.mark.parametrize("options", SYNCHRONOUS, ids=described)
def test_two_replicas_of_b_give_the_update_of_one_of_2b(build, options):
    one, two = build(1, weight_decay=0.01), build(2, weight_decay=0.01, **options)
    expected = update(one)
    assert np.abs(expected).max() > 0.01
    np.testing.assert_allclose(update(two), expected, atol=1e-6)
    assert two.step().loss == pytest.approx(one.step().loss, rel=1e-5)
    assert two.in_sync == 2
    np.testing.assert_array_equal(weights(two, 0), weights(two, -1))


@pytest.mark.parametrize("variable_update", ["replicated", "parameter_server"])
@pytest.mark.parametrize("xla", [False, True])
@pytest.mark.parametrize(
    ("precision", "tolerance"), [("tf32", 1e-5), ("fp16", 3e-3), ("bf16", 0.1)]
)
def test_every_precision_agrees_with_fp32(build, precision, tolerance, xla, variable_update):
    expected = update(build(1), steps=1)
    replicas = build(2, precision=precision, xla=xla, variable_update=variable_update)
    error = np.linalg.norm(update(replicas, steps=1) - expected) / np.linalg.norm(expected)
    assert error < tolerance
    assert precision == "tf32" or error > 1e-5, "it must not have computed in fp32"
    assert weights(replicas).dtype == np.float32


def test_independent_replicas_exchange_nothing(build):
    two = build(2, variable_update="independent")
    update(two)
    for copy, half in enumerate((slice(0, 4), slice(4, 8))):
        alone = build(1, images=IMAGES[half], labels=LABELS[half])
        update(alone)
        np.testing.assert_allclose(weights(two, copy), weights(alone), atol=1e-6)
    assert (two.in_sync, two.exchange) == (1, "none")


@pytest.mark.parametrize("options", [*SYNCHRONOUS, {"xla": True}], ids=described)
def test_an_fp16_overflow_on_the_second_replica_alone_skips_the_step(build, options):
    replicas = build(2, precision="fp16", **options)
    before = weights(replicas)
    replicas.images[4:].assign(IMAGES[4:] * 5000)  # finite going forward, but not coming back
    step = replicas.step()
    assert step.skipped
    assert np.isfinite(step.loss)
    for copy, parameters in enumerate(replicas.parameters):
        np.testing.assert_array_equal(weights(replicas, copy), before)
        assert not any(slot.numpy().any() for slot in parameters.slots["accum"])
        assert (parameters.loss_scale.numpy(), parameters.steps.numpy()) == (64, 0)

    replicas.images.assign(IMAGES)
    np.testing.assert_allclose(update(replicas, 1), update(build(1), 1), atol=1e-3)


# Of commit 17d8be2, which skipped by a branch. The third step overflows.
FP16_LOSSES = {
    "sgd": [2.087716, 1.373917, None, 0.972673, 0.723370],
    "momentum": [2.087716, 0.965205, None, 0.460234, 0.201674],
    "rmsprop": [2.087716, 1.546098, None, 0.908940, 0.547239],
    "adam": [2.087716, 0.522534, None, 0.201996, 0.281237],
}


@pytest.mark.parametrize("optimizer", FP16_LOSSES)
def test_a_skipped_step_changes_nothing_and_training_goes_on_as_with_a_branch(build, optimizer):
    replicas = build(2, precision="fp16", optimizer=optimizer, weight_decay=0.01)

    def state():
        copy = replicas.parameters[1]
        variables = [*copy.weights, *itertools.chain(*copy.slots.values()), copy.steps]
        return [variable.numpy().tobytes() for variable in variables]

    for expected in FP16_LOSSES[optimizer]:
        replicas.images.assign(IMAGES if expected else IMAGES * np.inf)
        before, step = state(), replicas.step()
        assert step.skipped == (state() == before) == (expected is None)
        assert step.skipped or step.loss == pytest.approx(expected, rel=2e-3)


def test_the_loss_scale_doubles_after_a_thousand_good_steps(build):
    replicas = build(1, precision="fp16")
    update(replicas, 999)
    assert replicas.parameters[0].loss_scale.numpy() == 128
    update(replicas, 2)
    assert replicas.parameters[0].loss_scale.numpy() == 256


def test_a_fixed_loss_scale_is_divided_out(build):
    fixed = build(2, precision="fp16", loss_scale=32)
    np.testing.assert_allclose(update(fixed, 1), update(build(1), 1), atol=1e-3)
    assert fixed.parameters[0].loss_scale.numpy() == 32


@pytest.mark.parametrize("all_reduce", ["nccl", "copy"])
@pytest.mark.parametrize("pieces", [0, 1, 2, 8, 50])
def test_repacking_leaves_gradients_unchanged(two_devices, pieces, all_reduce):
    import tensorflow as tf

    from gresbench.frameworks.tensorflow import exchange

    shapes = [(3, 2, 5), (), (7,), (1, 1)]
    first, second = ([np.float32(RANDOM.normal(size=shape)) for shape in shapes] for _ in range(2))
    options = StepOptions(gradient_repacking=pieces, all_reduce=all_reduce)

    @tf.function(autograph=False)
    def reduce(tensors):
        return exchange.all_reduce(tensors, options, two_devices, tf.float32)

    for reduced in reduce(tf.nest.map_structure(tf.constant, [first, second])):
        for found, one, other in zip(reduced, first, second, strict=True):
            np.testing.assert_array_equal(found, one + other, strict=True)


def test_pieces_are_equal_with_the_remainder_in_the_last(two_devices):
    from gresbench.frameworks.tensorflow import exchange

    assert [len(piece) for piece in exchange.pack([np.ones(9), np.ones((2, 7))], 4)] == [5, 5, 5, 8]


@pytest.mark.parametrize("name", ["sgd", "momentum", "rmsprop", "adam"])
def test_optimizers_and_weight_decay_match_tensorflow_1(build, name):
    import tensorflow as tf

    ours, workload = build(2, optimizer=name, weight_decay=0.01), small_workload()
    train = tf.compat.v1.train
    reference = {
        "sgd": train.GradientDescentOptimizer(RATE),
        "momentum": train.MomentumOptimizer(RATE, 0.9, use_nesterov=True),
        "rmsprop": train.RMSPropOptimizer(RATE, 0.9, momentum=0.9, epsilon=1.0),
        "adam": train.AdamOptimizer(RATE),
    }[name]
    variables = [weight.value for weight in workload.model.trainable_variables]

    def total_loss():
        decay = 0.01 * sum(tf.reduce_sum(variable**2) / 2 for variable in variables)
        return workload.loss(LABELS, workload.model(IMAGES)) + decay

    for _ in range(3):
        assert ours.step().loss == pytest.approx(float(total_loss()), rel=1e-4)
        reference.minimize(total_loss, var_list=variables)
    expected = np.concatenate([variable.numpy().ravel() for variable in variables])
    np.testing.assert_allclose(weights(ours), expected, atol=1e-4)


@pytest.mark.parametrize("xla", [False, True])
@pytest.mark.slow
def test_each_replica_keeps_its_own_batch_statistics_and_dropout(build, xla):
    net = keras_net(norm=Norm(momentum=0.5, epsilon=1e-3))
    normalised = build(2, middle=net.normalise, xla=xla)
    normalised.step()
    first, second = (normalised.statistics(replica)[0].numpy() for replica in range(2))
    assert first.all()
    assert not np.allclose(first, second)

    twice = {"images": np.concatenate([IMAGES] * 2), "labels": np.concatenate([LABELS] * 2)}
    dropping = build(2, middle=net.dropout, variable_update="independent", xla=xla, **twice)
    seed = dropping.states[0][0].numpy()
    dropping.step()
    assert not np.allclose(weights(dropping, 0), weights(dropping, 1))
    assert (dropping.states[0][0].numpy() != seed).any()


def test_inference_changes_nothing_and_does_not_drop_out(build):
    replicas = build(2, mode="inference", middle=keras_net().dropout, accuracy=True)
    first = replicas.step()
    assert not update(replicas).any()
    assert replicas.step() == first
    assert len(first.accuracy) == 2


def test_each_replica_computes_on_its_own_device(build):
    nodes = executed(build(2).step)
    convolutions = [node.device[-5:] for node in nodes if "Conv2DBackpropFilter" in node.op]
    assert sorted(convolutions) == ["CPU:0", "CPU:1"]
