"""CELL SHAPE: for each line of input, the mean time of three passes of MXNet's fused operator."""

import sys
import timeit

import numpy as np

np.bool = bool  # MXNet 1.9 still uses it
import mxnet as mx  # noqa: E402

batch, steps, width, hidden = map(int, sys.argv[2].split("x"))
if sys.argv[1] == "rnn_tanh":
    layer = mx.gluon.rnn.RNN(hidden, activation="tanh")
else:
    layer = getattr(mx.gluon.rnn, sys.argv[1].upper())(hidden)
layer.initialize()
layer.hybridize(static_alloc=True, static_shape=True)
inputs = mx.nd.random.normal(shape=(steps, batch, width))


def step():
    layer(inputs).wait_to_read()


for _ in sys.stdin:
    step()  # fills the caches, which the other player has emptied
    print(timeit.timeit(step, number=3) / 3, flush=True)
