import keras


def build():
    return keras.Sequential([keras.Input((8,)), keras.layers.Dense(4)])
