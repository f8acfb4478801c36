"""The recurrent kernels against each other and against Keras, and the cases that run them."""

from dataclasses import replace

import numpy as np
import pytest

from gresbench.core.errors import CaseError, InputError
from gresbench.measure.harness import Harness
from gresbench.suites.rnn.catalog import GATES
from helpers import a_record, cases_of

pytestmark = pytest.mark.usefixtures("two_devices")
STEPS, BATCH, INPUT, HIDDEN = 5, 3, 6, 4
INPUTS = np.random.default_rng(1).standard_normal((STEPS, BATCH, INPUT), np.float32)


@pytest.fixture
def kernels(two_devices):
    from gresbench.suites.rnn.tensorflow import kernels

    return kernels


def a_stack(cell, **more):
    from gresbench.suites.rnn.tensorflow.cells import Stack

    stack = Stack(cell, INPUT, HIDDEN, **more)
    return stack, stack.first_weights(np.random.default_rng(0))


def a_pass(kernel, stack, weights, training=True):
    """A function that gives the outputs and, in training, the inputs' and weights' gradients."""
    import tensorflow as tf

    tf.random.set_seed(0)

    @tf.function(autograph=False)
    def run(inputs, arrays):
        with tf.GradientTape() as tape:
            tape.watch([inputs, arrays])
            outputs = kernel.run(stack, arrays, inputs, training)
            loss = tf.reduce_sum(tf.sin(outputs))
        return [outputs, *(tape.gradient(loss, [inputs, *arrays]) if training else ())]

    arguments = tf.constant(INPUTS), [tf.constant(array) for array in kernel.arrange(weights)]
    return run, arguments


def results(kernel, stack, weights, training=True):
    run, arguments = a_pass(kernel, stack, weights, training)
    return [result.numpy() for result in run(*arguments)]


@pytest.mark.parametrize("cell", GATES)
@pytest.mark.slow
def test_fused_and_unfused_agree_in_outputs_and_gradients(kernels, cell):
    stack, weights = a_stack(cell, layers=2, directions=2)
    unfused = results(kernels.LOOP, stack, weights)
    assert unfused[0].shape == (STEPS, BATCH, 2 * HIDDEN)
    assert len(unfused) == 2 + 16
    arranged = [*unfused[:2], *kernels.XLA.arrange([unfused[2:]])]
    for fused, wanted in zip(results(kernels.XLA, stack, weights), arranged, strict=True):
        assert np.abs(wanted).max() > 1e-3
        np.testing.assert_allclose(fused, wanted, atol=1e-5)
    (inferred,) = results(kernels.XLA, stack, weights, training=False)
    np.testing.assert_allclose(inferred, unfused[0], atol=1e-5)


@pytest.mark.parametrize("cell", GATES)
def test_the_cells_compute_what_keras_layers_do(kernels, cell):
    import keras

    keras.config.set_dtype_policy("float32")
    stack, weights = a_stack(cell, directions=2)
    layer = {
        "lstm": lambda **more: keras.layers.LSTM(**more),
        "gru": lambda **more: keras.layers.GRU(**more),
    }.get(cell, lambda **more: keras.layers.SimpleRNN(activation=cell[4:], **more))
    both = keras.layers.Bidirectional(layer(units=HIDDEN, return_sequences=True))
    both.build((BATCH, STEPS, INPUT))

    def for_keras(one):
        if cell != "gru":
            return [one.input, one.recurrent, one.input_bias + one.recurrent_bias]
        order = np.arange(3 * HIDDEN).reshape(3, -1)[[1, 0, 2]].ravel()  # it has update first
        return [array[..., order] for array in (one.input, one.recurrent, np.stack(one[2:]))]

    both.set_weights([array for one in weights for array in for_keras(one)])
    wanted = both(INPUTS.transpose(1, 0, 2)).numpy().transpose(1, 0, 2)
    (outputs,) = results(kernels.LOOP, stack, weights, training=False)
    np.testing.assert_allclose(outputs, wanted, atol=1e-5)


@pytest.mark.parametrize("name", ["LOOP", "XLA"])
def test_dropout_acts_in_training_only_and_differs_at_each_step(kernels, name):
    kernel, (plain, weights) = getattr(kernels, name), a_stack("gru", layers=2)
    dropping = replace(plain, dropout=0.5)
    (without,) = results(kernel, plain, weights, training=False)
    np.testing.assert_array_equal(results(kernel, dropping, weights, training=False)[0], without)
    run, arguments = a_pass(kernel, dropping, weights)
    first, second = (run(*arguments)[0].numpy() for _ in range(2))
    assert np.abs(first - without).max() > 0.05
    assert np.abs(first - second).max() > 0.05


@pytest.mark.parametrize("cell", GATES)
@pytest.mark.parametrize("training", [True, False])
def test_cudnn_gets_the_whole_stack_in_one_call(kernels, cell, training):
    """Traced, not run: no test has a GPU."""
    stack, weights = a_stack(cell, layers=3, directions=2, dropout=0.25)
    run, arguments = a_pass(kernels.CUDNN, stack, weights, training)
    graph = run.get_concrete_function(*arguments).graph
    forward, *backward = (op for op in graph.get_operations() if op.type.startswith("Cudnn"))
    assert [op.type for op in backward] == ["CudnnRNNBackpropV3"] * training
    assert forward.outputs[0].shape == (STEPS, BATCH, 2 * HIDDEN)
    keys = ("rnn_mode", "direction", "dropout", "is_training", "time_major")
    wanted = [cell.encode(), b"bidirectional", 0.25 * training, training, True]
    assert [forward.get_attr(key) for key in keys] == wanted


def test_cudnns_buffer_holds_every_matrix_and_then_every_bias(kernels):
    _, (first, second) = a_stack("gru", directions=2)
    (buffer,) = kernels.CUDNN.arrange([first, second])
    gates = 3 * HIDDEN
    assert len(buffer) == 2 * gates * (INPUT + HIDDEN + 2)
    np.testing.assert_array_equal(buffer[:INPUT], first.input[:, 0])
    np.testing.assert_array_equal(buffer[gates * (INPUT + HIDDEN) :][:INPUT], second.input[:, 0])
    np.testing.assert_array_equal(buffer[-4 * gates :][:gates], first.input_bias)


def test_a_kernel_that_reads_its_weights_wrongly_gives_no_figure(kernels):
    stack, _ = a_stack("lstm")
    kernels.require_agreement(kernels.XLA, stack, training=True)

    def swap_gates(weights):
        return [np.roll(array, 16, axis=0) for array in kernels.XLA.arrange(weights)]

    with pytest.raises(CaseError, match=r"the xla kernel is \d+% off the plain lstm loop"):
        kernels.require_agreement(replace(kernels.XLA, arrange=swap_gates), stack, training=False)


def test_a_gpu_case_never_falls_back_from_cudnn(kernels, two_devices, monkeypatch):
    import tensorflow as tf

    as_if_gpu = replace(two_devices, kind="gpu", compute_capability=(8, 0))
    stack = a_stack("rnn_relu")[0]
    missing = "No OpKernel was registered to support Op 'CudnnRNNV3'"
    with pytest.raises(tf.errors.InvalidArgumentError, match=missing):
        kernels.choose(stack, as_if_gpu, "tf32", fused=True, training=False)

    # The plain loop stands in for a cuDNN that works, and then for one that computes wrongly.
    monkeypatch.setattr(kernels, "CUDNN", replace(kernels.LOOP, name="cudnn"))
    assert kernels.choose(stack, as_if_gpu, "tf32", fused=True, training=False) is kernels.CUDNN
    wrong = replace(kernels.CUDNN, run=lambda *arguments: 2 * kernels.LOOP.run(*arguments))
    monkeypatch.setattr(kernels, "CUDNN", wrong)
    with pytest.raises(CaseError, match="the cudnn kernel is 100% off"):
        kernels.choose(stack, as_if_gpu, "tf32", fused=True, training=False)


@pytest.mark.parametrize("model", ["lstm", "gru_lm"])
def test_cudnn_gives_no_bf16_figure_since_it_would_compute_in_float32(two_devices, model):
    entry = {"suite": "rnn", "model": model, "mode": "training", "shape": "2x2x2x2"}
    fused, unfused = cases_of(entry | {"precision": "bf16"})
    as_if_gpu = replace(two_devices, names=two_devices.names[:1], compute_capability=(8, 0))
    with pytest.raises(CaseError, match="would compute bf16 in float32") as refusal:
        Harness(fused, as_if_gpu)
    assert refusal.value.status == "unsupported"
    assert Harness(unfused, as_if_gpu).benchmark.observed()["precision"] == "bf16"


def test_a_stored_bf16_figure_of_cudnn_is_marked_as_wrong(store):
    entry = {"suite": "rnn", "model": "gru", "mode": "training", "shape": "2x2x2x2", "fused": True}
    bf16, fp16 = cases_of(entry | {"precision": ["bf16", "fp16"]})
    tables = store(
        a_record(bf16, target="a100", kind="gpu", seen={"kernel": "cudnn"}),
        a_record(fp16, target="a100", kind="gpu", seen={"kernel": "cudnn"}),
        a_record(bf16, target="epyc", seen={"kernel": "xla"}),
    )
    marked = tables.summary[tables.summary["notes"].str.contains("not a bf16 figure")]
    assert marked[["target", "precision"]].to_numpy().tolist() == [["a100", "bf16"]]
    assert any("a100: not a bf16 figure" in line for line in tables.caveats())


@pytest.mark.parametrize(
    ("fused", "mode", "precision", "kernel"),
    [(True, "training", "fp16", "xla"), (False, "inference", "bf16", "loop")],
)
def test_a_case_counts_sequences_and_names_its_kernel(runner, fused, mode, precision, kernel):
    entry = {"suite": "rnn", "model": "lstm", "shape": "3x5x6x4", "warmup_steps": 0, "steps": 2}
    (case,) = cases_of(entry | {"fused": fused, "mode": mode, "precision": precision})
    run = runner(case)
    assert run.observed() == {
        "precision": precision,
        "devices": 1,
        "kernel": kernel,
        "parameters": 4 * 4 * (6 + 4 + 2),
    }
    assert run.timed()["samples"] == 6


@pytest.mark.parametrize(
    ("mode", "batch"), [("inference", 1), pytest.param("training", 3, marks=pytest.mark.slow)]
)
def test_a_sweeps_step_computes_every_output_and_gradient(runner, mode, batch):
    entry = {"suite": "rnn", "model": "rnn_tanh", "shape": f"{batch}x5x6x4", "mode": mode}
    fused, unfused = (runner(case) for case in cases_of(entry | {"bidirectional": True}))
    (mean, outputs, *gradients), (_, wanted, *wanted_gradients) = (
        fused.run_pass(),
        unfused.run_pass(),
    )
    assert outputs.shape == (5, batch, 2 * 4)
    np.testing.assert_allclose(outputs, wanted, atol=1e-5)
    assert fused.step().loss == float(mean[0]) == pytest.approx(np.mean(wanted[-1]), abs=1e-5)
    assert len(gradients) == (1 + 2 * 4) * (mode == "training")
    for found, right in zip(gradients, wanted_gradients, strict=True):  # XLA's are transposed
        assert np.linalg.norm(found) == pytest.approx(np.linalg.norm(right), rel=1e-4)


@pytest.mark.parametrize("model", ["gru_lm", "lstm_lm"])
@pytest.mark.slow
def test_fused_and_unfused_language_models_converge_together(runner, model):
    words = [str(number * 7 % 23) for number in range(2500)]
    entry = {"suite": "rnn", "model": model, "shape": "8x8x16x16", "layers": 2, "epochs": 3}
    (fused, metrics, windows), (unfused, _, _) = (
        runner(case, words).harness.run() for case in cases_of(entry | {"learning_rate": 0.01})
    )
    for curve in ("training_perplexity", "held_out_perplexity"):
        assert fused[curve] == sorted(fused[curve], reverse=True)
        assert fused[curve] == pytest.approx(unfused[curve], rel=0.01)
    assert fused["training_perplexity"][0] > 10
    assert fused["held_out_perplexity"][-1] < 3
    assert fused["samples"] == (3 * 35 - 1) * 64, "every step but the one that compiles"
    assert len(windows) == 3, "the held-out text is scored between them"
    assert [(metric.name, metric.value, metric.better) for metric in metrics] == [
        ("throughput", fused["samples"] / fused["elapsed_seconds"], "higher"),
        ("held_out_perplexity", fused["held_out_perplexity"][-1], "lower"),
    ]


def test_a_text_emptied_after_planning_is_not_replaced_by_the_synthetic_one(runner):
    (case,) = cases_of({"suite": "rnn", "model": "gru_lm", "shape": "2x2x2x2", "fused": False})
    with pytest.raises(InputError, match="the text has 0 words"):
        runner(case, [])
