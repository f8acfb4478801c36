"""MXNet's fused operator. Training gives the gradients of the weights and the inputs."""

import importlib

import numpy as np
import serving

np.bool = bool  # MXNet 1.9 still uses it
mx = importlib.import_module("mxnet")


def build(cell, training, batch, steps, width, hidden):
    if cell == "rnn_tanh":
        layer = mx.gluon.rnn.RNN(hidden, activation="tanh")
    else:
        layer = getattr(mx.gluon.rnn, cell.upper())(hidden)
    layer.initialize(mx.init.Uniform(hidden**-0.5))
    layer.hybridize(static_alloc=True, static_shape=True)
    inputs = mx.nd.random.normal(shape=(steps, batch, width))
    upstream = mx.nd.random.normal(scale=0.01, shape=(steps, batch, hidden))
    inputs.attach_grad()

    def train():
        with mx.autograd.record():
            outputs = layer(inputs)
        outputs.backward(upstream)
        mx.nd.waitall()

    return train if training else lambda: layer(inputs).wait_to_read()


serving.passes(build)
