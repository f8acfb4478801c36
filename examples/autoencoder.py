"""A model of your own, for `suite: custom` with `model: examples/autoencoder.py:build`."""

import keras
from keras import layers


def build():
    """gresbench sets the precision and the devices before it calls this."""
    tensor = images = keras.Input((64, 64, 1))
    for filters in (16, 32):
        tensor = layers.Conv2D(filters, 3, strides=2, padding="same", activation="relu")(tensor)
    for filters in (32, 16):
        tensor = layers.UpSampling2D()(tensor)
        tensor = layers.Conv2D(filters, 3, padding="same", activation="relu")(tensor)
    model = keras.Model(images, layers.Conv2D(1, 1, activation="sigmoid", dtype="float32")(tensor))
    model.compile(optimizer="adam", loss="binary_crossentropy")
    return model
