"""Which part of the engine runs a case, and on what data."""

from typing import TYPE_CHECKING, Any, Protocol

from gresbench.core.case import Case
from gresbench.data import arrays, text
from gresbench.data.shards import open_split
from gresbench.data.sources import Dataset
from gresbench.measure.lockstep import Agree
from gresbench.suites.aibenchmark.catalog import SUITE as AI_BENCHMARK
from gresbench.suites.hardware.catalog import SUITE as HARDWARE
from gresbench.suites.rnn.catalog import LANGUAGE_MODELS

if TYPE_CHECKING:
    from gresbench.frameworks.tensorflow.devices import Devices


class Runner(Protocol):
    """A case, built and ready to be timed."""

    def observed(self) -> dict[str, Any]:
        """What will run, which is not always what was asked for."""

    def timed(self) -> dict[str, Any]:
        """Run it, and return the record's result."""


def open_data(dataset: Dataset) -> tuple[Any, dict[str, Any]]:
    """The data as its suite's runner takes it, and what the record says of it."""
    if dataset.kind == "arrays":
        return arrays.read(dataset.arrays), arrays.describe(dataset.arrays)
    if dataset.kind == "text":
        words = text.read_words(dataset.originals)
        return words, {"kind": "real", "fingerprint": text.fingerprint(words), "images": len(words)}
    split = open_split(dataset.shards, "train")
    return split, split.description()


def build(case: Case, devices: "Devices", data: Any, agree: Agree) -> Runner:
    """`data` is None for synthetic input. The imports wait until TensorFlow has been set up."""
    if case.suite == AI_BENCHMARK:
        from gresbench.suites.aibenchmark.tensorflow import GraphTest

        return GraphTest(case, devices, agree)
    if case.suite == HARDWARE:
        from gresbench.suites.hardware.tensorflow import CeilingRun

        return CeilingRun(case, devices, data)
    if case.suite == "keras":
        from gresbench.suites.keras.tensorflow.fit import Fit

        return Fit(case, devices, data)
    if case.suite == "custom":
        from gresbench.suites.custom.tensorflow.benchmark import CustomRun

        return CustomRun(case, devices)
    if case.suite == "rnn" and case.model in LANGUAGE_MODELS:
        from gresbench.suites.rnn.tensorflow.language import LanguageModel

        return LanguageModel(case, devices, data)
    if case.suite == "rnn":
        from gresbench.suites.rnn.tensorflow.sweep import LayerRun

        return LayerRun(case, devices)
    from gresbench.frameworks.tensorflow.tuned_step import Run

    return Run(case, devices, data)
