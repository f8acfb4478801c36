"""The suite's cells and shapes, known without loading a framework."""

from typing import NamedTuple

from gresbench.core.case import Case
from gresbench.suites.rnn.options import RnnOptions

VERSION = 1  # raise it when a change alters the work that a step does

GATES = {"lstm": 4, "gru": 3, "rnn_tanh": 1, "rnn_relu": 1}  # by cell, under cuDNN's names
LANGUAGE_MODELS = {"lstm_lm": "lstm", "gru_lm": "gru"}
TITLES = {
    "lstm": "LSTM",
    "gru": "GRU",
    "rnn_tanh": "Tanh RNN",
    "rnn_relu": "ReLU RNN",
    "lstm_lm": "LSTM language model",
    "gru_lm": "GRU language model",
}
LANGUAGE_MODEL_DEFAULTS = {
    "mode": "training",
    "shape": "32x35x800x800",
    "layers": 3,
    "dropout": 0.5,
    "epochs": 20,
}


class Shape(NamedTuple):
    batch: int
    steps: int
    input: int
    hidden: int

    @classmethod
    def parse(cls, text: str | None) -> "Shape":
        assert text is not None
        return cls(*map(int, text.split("x")))

    @classmethod
    def of(cls, case: Case) -> "Shape":
        return cls.parse(RnnOptions.of(case).shape)

    def __str__(self) -> str:
        return "x".join(map(str, self))


_THROUGHPUT = [
    *(Shape(64, steps, 500, 500) for steps in range(15, 51, 5)),
    *(
        Shape(batch, 25, size, size)
        for size in (512, 1024, 2048, 4096)
        for batch in (16, 32, 64, 128)
    ),
]
# The shapes of MXNet's RNN benchmarks.
GRIDS = {
    "throughput": _THROUGHPUT,
    "latency": list(dict.fromkeys(shape._replace(batch=1) for shape in _THROUGHPUT)),
    "deepspeech2": [Shape(20, 300, 800, 800)],
}
DEEPSPEECH2_STACK = (5, True)  # layers, bidirectional
