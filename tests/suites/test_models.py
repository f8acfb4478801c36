import numpy as np
import pytest

from gresbench.suites.cnn.catalog import MODELS
from helpers import a_case

# Counted in tf_cnn_benchmarks.
PARAMETERS = {
    "trivial": 4_263_877,
    "lenet": 2_173_353,
    "alexnet": 61_842_345,
    "overfeat": 145_924_969,
    "googlenet": 6_999_577,
    "vgg11": 132_867_433,
    "vgg16": 138_361_641,
    "vgg19": 143_671_337,
    "inception3": 23_819_401,
    "inception4": 42_649_769,
    "resnet50": 25_559_081,
    "resnet50_v1.5": 25_559_081,
    "resnet50_v2": 25_536_361,
    "resnet101": 44_551_209,
    "resnet152": 60_194_857,
}


@pytest.fixture(autouse=True)
def keras(two_devices):
    import keras

    keras.config.set_dtype_policy("float32")
    return keras


def outline(keras, name, data_format="NHWC"):
    """The model, without the time and memory that its weights would take."""
    from gresbench.suites.cnn.tensorflow.workload import build_model

    with keras.StatelessScope(initialize_variables=False):
        model = build_model(name, data_format)
    keras.utils.clear_session(free_memory=False)
    return model


def multiply_adds(keras, model):
    weighted = [x for x in model.layers if isinstance(x, keras.layers.Conv2D | keras.layers.Dense)]
    return sum(
        int(np.prod(layer.kernel.shape) * np.prod(layer.output.shape[1:])) // layer.kernel.shape[-1]
        for layer in weighted
    )


@pytest.mark.parametrize("name", MODELS)
def test_parameter_counts(keras, name):
    model = outline(keras, name)
    assert sum(np.prod(weight.shape) for weight in model.trainable_variables) == PARAMETERS[name]
    assert model.output.shape == (None, 1001)


@pytest.mark.parametrize(
    ("name", "billions"),
    [("resnet50", 3.86), ("resnet50_v1.5", 4.09), ("vgg16", 15.47), ("inception3", 5.71)],
)
def test_strides_give_the_published_arithmetic_in_both_layouts(keras, name, billions):
    for data_format in ("NHWC", "NCHW"):
        found = multiply_adds(keras, outline(keras, name, data_format))
        assert found / 1e9 == pytest.approx(billions, abs=0.01)


@pytest.mark.parametrize("data_format", ["channels_last", "channels_first"])
@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("Conv2D", {"filters": 4, "kernel_size": (1, 3), "strides": 2, "activation": "relu"}),
        ("MaxPooling2D", {"pool_size": 3, "strides": 2, "padding": "same"}),
        ("AveragePooling2D", {"pool_size": 3, "strides": 1, "padding": "same"}),
        ("BatchNormalization", {"momentum": 0.5}),
        ("BatchNormalization", {"momentum": 0.5, "scale": False}),
    ],
)
def test_fast_layers_agree_with_keras(keras, name, arguments, data_format):
    import tensorflow as tf

    from gresbench.frameworks.tensorflow import layers

    normalises = name == "BatchNormalization"
    axis = 1 if data_format == "channels_first" else -1
    layout = {"axis": axis} if normalises else {"data_format": data_format}
    random = np.random.default_rng(0)
    inputs = tf.constant(random.normal(2, 3, (16, 9, 9, 9)), tf.float32)
    fast, standard = (
        getattr(module, name)(**arguments, **layout) for module in (layers, keras.layers)
    )
    for layer in (fast, standard):
        layer.build(inputs.shape)
    fast.set_weights([random.uniform(0.5, 1, weight.shape) for weight in fast.weights])
    standard.set_weights(fast.get_weights())
    for mode in ({"training": True}, {"training": False}) if normalises else ({},):
        call = tf.function(fast.__call__, jit_compile=axis == 1, autograph=False)
        # Bessel's correction, over 1,296 values, moves a normalised one by 0.04%.
        np.testing.assert_allclose(call(inputs, **mode), standard(inputs, **mode), 4e-4, 1e-3)


def test_accuracy_counts_ties_against_the_model():
    from gresbench.frameworks.tensorflow.workload import accuracy

    logits = np.array([np.arange(10), np.arange(10), np.arange(10), np.zeros(10)], np.float32)
    assert [float(top) for top in accuracy(np.array([9, 5, 4, 0]), logits)] == [0.25, 0.5]


def test_resnets_rate_warms_up_then_drops_and_batch_norm_is_not_decayed():
    from gresbench.suites.cnn.tensorflow.workload import build

    workload = build(a_case("resnet50", batch=128, devices=2), "NHWC")
    rates = [float(workload.learning_rate(e * 1_281_167 / 256)) for e in (1.0, 10.0, 31.0, 61.0)]
    assert rates == pytest.approx([0.0256, 0.128, 0.0128, 0.00128], rel=1e-4)
    assert sum(workload.decayed) == 53 + 2  # convolutions; the classifier's kernel and bias


@pytest.mark.parametrize("name", MODELS)
def test_in_pytorch_it_has_as_many_weights(name):
    import torch

    from gresbench.suites.cnn.pytorch.net import build_model

    with torch.device("meta"):
        model, side = build_model(name, torch.channels_last).eval(), MODELS[name].image_size
        assert model(torch.empty(2, 3, side, side)).shape == (2, 1001)
    trained = [weight for weight in model.parameters() if weight.requires_grad]
    assert sum(weight.numel() for weight in trained) == PARAMETERS[name]
