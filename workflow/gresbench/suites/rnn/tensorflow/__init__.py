"""The rnn suite in TensorFlow: recurrent kernels, and the two kinds of case that run them."""

from gresbench.core.case import Case
from gresbench.core.interfaces import Benchmark
from gresbench.frameworks.tensorflow.devices import Devices
from gresbench.suites.rnn.catalog import LANGUAGE_MODELS
from gresbench.suites.rnn.tensorflow.language import LanguageModel
from gresbench.suites.rnn.tensorflow.sweep import Layers


def build(case: Case, devices: Devices, words: list[str] | None) -> Benchmark:
    if case.model in LANGUAGE_MODELS:
        return LanguageModel(case, devices, words)
    return Layers(case, devices)
