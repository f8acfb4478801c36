"""The suite's examples and their data, known without loading a framework."""

from dataclasses import dataclass

VERSION = 1  # raise it when a change alters the work that an epoch does
UNIT = "examples/s"


@dataclass(frozen=True)
class Example:
    """Its model is the function of the same name in models.py."""

    data: str  # a key of gresbench.data.arrays.SETS
    global_batch_size: int
    epochs: int  # timed, after one that warms up
    minutes: int = 10  # to allow for them, even on one CPU


EXAMPLES = {
    "cifar10_cnn": Example("cifar10", 256, 5),
    "mnist_conv": Example("mnist", 256, 15),
    "mnist_hierarchical_rnn": Example("mnist", 256, 2, minutes=60),
    "mnist_irnn": Example("mnist", 1024, 2, minutes=30),
    "bidirectional_lstm": Example("imdb", 512, 2, minutes=30),
    "text_transformer": Example("imdb", 512, 2, minutes=30),
    "reuters_mlp": Example("reuters", 128, 5),
    "antirectifier": Example("mnist", 512, 2),
}
TITLES = {
    "cifar10_cnn": "CIFAR-10 CNN",
    "mnist_conv": "MNIST CNN",
    "mnist_hierarchical_rnn": "MNIST hierarchical RNN",
    "mnist_irnn": "MNIST IRNN",
    "bidirectional_lstm": "IMDB bidirectional LSTM",
    "text_transformer": "IMDB transformer",
    "reuters_mlp": "Reuters MLP",
    "antirectifier": "MNIST antirectifier",
}
