"""Counted arithmetic: against TensorFlow's profiler where that is right, and else by formula."""

import pytest

from helpers import a_case, cases_of

pytestmark = pytest.mark.usefixtures("two_devices")
BRIEF = {"warmup_steps": 0, "steps": 1}
# Multiply-adds of tf_cnn_benchmarks' AlexNet: each layer's outputs, times the inputs of each.
ALEXNET = (
    55 * 55 * 64 * (11 * 11 * 3)
    + 27 * 27 * 192 * (5 * 5 * 64)
    + 13 * 13 * 384 * (3 * 3 * 192)
    + 13 * 13 * 384 * (3 * 3 * 384)
    + 13 * 13 * 256 * (3 * 3 * 384)
    + 4096 * (6 * 6 * 256)
    + 4096 * 4096
    + 1001 * 4096
)


def traced(function, *shapes):
    import tensorflow as tf

    return tf.function(function).get_concrete_function(*map(tf.TensorSpec, shapes))


def counted(function, *shapes, **more):
    from gresbench.frameworks.tensorflow import flops

    return flops.of_function(traced(function, *shapes), **more)


def profiled(function):
    """The profiler's count of products alone."""
    import tensorflow as tf

    builder = tf.compat.v1.profiler.ProfileOptionBuilder
    options = builder(builder.float_operation()).with_empty_output()
    options = options.with_accounted_types(["Conv2D", "MatMul"]).build()
    return tf.compat.v1.profiler.profile(function.graph, options=options).total_float_ops


def with_gradients(function):
    import tensorflow as tf

    def both(*inputs):
        outputs = function(*inputs)
        return outputs, tf.gradients(outputs, inputs)

    return both


@pytest.mark.parametrize(
    ("name", "wanted", "tolerance"),
    [("alexnet", 2 * ALEXNET, 0), ("googlenet", 3.0e9, 0.06), ("resnet50_v1.5", 8.2e9, 0.01)],
)
@pytest.mark.slow
def test_a_forward_pass_agrees_with_the_profiler(name, wanted, tolerance):
    import keras

    from gresbench.frameworks.tensorflow import flops
    from gresbench.suites.cnn.tensorflow.workload import build_model

    keras.config.set_dtype_policy("float32")
    model = build_model(name, "NHWC")
    forward = traced(lambda images: model(images), (1, *model.input.shape[1:]))
    assert flops.of_function(forward) == profiled(forward)
    assert flops.of_function(forward) == pytest.approx(wanted, rel=tolerance, abs=0)


@pytest.mark.parametrize("cell", ["lstm", "gru", "rnn_tanh"])
def test_a_stack_of_cells_agrees_with_the_profiler_once_unrolled(cell):
    import numpy as np
    import tensorflow as tf

    from gresbench.suites.rnn.tensorflow import cells, kernels

    def unrolled(cell, weights, inputs, _training):
        state, outputs = cells.first_state(cell, tf.zeros((2, 16))), []
        for now in tf.unstack(inputs):
            state = cells.advance(cell, now @ weights.input, state[0] @ weights.recurrent, state)
            outputs.append(state[0])
        return tf.stack(outputs)

    stack = cells.Stack(cell, 24, 16, layers=2, directions=2)
    weights = stack.first_weights(np.random.default_rng(0))
    arrays = tf.nest.flatten(weights)
    forward = traced(lambda x: kernels._in_layers(unrolled, stack, arrays, x, False), (3, 2, 24))
    assert 3 * 2 * stack.flops(training=False) == profiled(forward)

    (packed,) = kernels.CUDNN.arrange(weights)
    cudnn = with_gradients(lambda x, buffer: kernels.CUDNN.run(stack, [buffer], x, True))
    assert counted(cudnn, (3, 2, 24), packed.shape) == 3 * 2 * stack.flops(training=True)


def test_each_gradient_of_a_product_costs_what_the_product_does():
    import tensorflow as tf

    images, strides = (2, 8, 8, 4), [1, 2, 2, 1]
    for product, shapes, multiply_adds in (
        (lambda x, w: tf.nn.conv2d(x, w, 2, "SAME"), (images, (3, 3, 4, 5)), 2 * 16 * 36 * 5),
        (
            lambda x, w: tf.nn.depthwise_conv2d(x, w, strides, "SAME"),
            (images, (3, 3, 4, 2)),
            2 * 16 * 9 * 8,
        ),
        (
            lambda x, w: tf.nn.conv2d_transpose(x, w, (2, 16, 16, 5), 2),
            (images, (3, 3, 5, 4)),
            2 * 64 * 36 * 5,
        ),
        (lambda x, y: tf.matmul(x, y, transpose_a=True), (images, (2, 8, 8, 3)), 16 * 4 * 8 * 3),
        (lambda x, w: tf.einsum("...c,cde->...de", x, w), (images, (4, 3, 5)), 512 * 15),
    ):
        assert counted(product, *shapes) == 2 * multiply_adds
        assert counted(with_gradients(product), *shapes) == 6 * multiply_adds


def test_what_only_running_would_tell_is_not_guessed():
    import tensorflow as tf

    def loop(x):
        return tf.while_loop(lambda x: x[0, 0] < 1, lambda x: [x @ x], [x], maximum_iterations=5)

    assert counted(loop, (4, 4)) is None
    assert counted(loop, (4, 4), loops_run_in_full=True) == 5 * 2 * 64
    assert counted(lambda x: tf.cond(x[0, 0] < 1, lambda: x @ x, lambda: x), (4, 4)) is None
    assert counted(lambda x: tf.matmul(x, x, transpose_b=True), (None, 4)) is None


@pytest.mark.slow
@pytest.mark.parametrize("more", [{}, {"xla": True}, {"devices": 2}])
def test_training_takes_no_gradient_of_the_images(runner, more):
    first = 28 * 28 * 25 * 3 * 32
    others = 14 * 14 * 25 * 32 * 64 + 7 * 7 * 64 * 512 + 512 * 1001
    result = runner(a_case("lenet", **BRIEF, **more)).timed()
    assert result["flops_per_sample"] == 2 * (2 * first + 3 * others)


def test_a_keras_example_counts_every_step_of_its_loop(runner):
    (case,) = cases_of({"suite": "keras", "model": "mnist_irnn", "batch_size": 2} | BRIEF)
    assert runner(case)._flops() == pytest.approx(6 * 784 * 100 * 101, rel=0.01)
