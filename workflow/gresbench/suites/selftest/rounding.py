"""The rounding errors of a matrix product and a convolution, against NumPy's float64."""

from collections.abc import Callable
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from gresbench.core.case import Case, Options
from gresbench.core.timing import Step, Timing
from gresbench.suites.selftest.kernels import STRIDE, Array, Kernels
from gresbench.suites.selftest.probe import Probe

# Inputs and weights. A GPU's libraries may leave its matrix units out of small operations.
_MATRICES = {"gpu": ((4096, 1024), (1024, 1024)), "cpu": ((64, 128), (128, 128))}
_IMAGES = {"gpu": ((32, 57, 57, 128), (3, 3, 128, 256)), "cpu": ((2, 17, 17, 16), (3, 3, 16, 32))}
_ROWS_COMPARED = 2  # or images
_TINY = np.float32(2**-40)  # fp16 rounds such numbers to zero. The other formats lose nothing

Operation = Callable[[Array, Array], Array]


@dataclass(frozen=True)
class Errors:
    """The error's norm over the exact result's. None if the result was not finite."""

    usual: float | None  # with inputs of about 1
    tiny: float | None  # with the same inputs, scaled below the range of fp16


def exact_convolution(images: Array, filters: Array) -> Array:
    patches = sliding_window_view(images, filters.shape[:2], axis=(1, 2))[:, ::STRIDE, ::STRIDE]
    return np.tensordot(patches, filters, axes=([4, 5, 3], [0, 1, 2]))


def errors_of(operation: Operation, exact: Operation, inputs: Array, weights: Array) -> Errors:
    def error(given: Array) -> float | None:
        right = exact(given[:_ROWS_COMPARED].astype(np.float64), weights.astype(np.float64))
        found = operation(given, weights)[:_ROWS_COMPARED]
        relative = float(np.linalg.norm(found - right) / np.linalg.norm(right))
        return relative if np.isfinite(relative) else None

    return Errors(error(inputs), error(inputs * _TINY))


class Rounding(Probe):
    samples_per_step = 1

    def __init__(self, case: Case, kernels: Kernels) -> None:
        super().__init__(case, kernels)
        random = np.random.default_rng(Options.of(case).seed)
        self._matrices, self._images = (
            [random.standard_normal(shape, np.float32) for shape in shapes[kernels.kind]]
            for shapes in (_MATRICES, _IMAGES)
        )
        self._errors: dict[str, Errors] = {}

    def step(self) -> Step:
        self._errors = {
            "matrix product": errors_of(self.kernels.dense, np.matmul, *self._matrices),
            "convolution": errors_of(self.kernels.convolution, exact_convolution, *self._images),
        }
        return Step()

    def details(self, timing: Timing) -> dict[str, Any]:
        return {"rounding_errors": {name: asdict(each) for name, each in self._errors.items()}}
