"""The matrices of a burn, and what the host can tell of their product."""

import hashlib
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Matrix = NDArray[np.float32]

_MANTISSA_BITS = {"fp32": 23, "tf32": 10, "fp16": 10, "bf16": 7, "fp8": 3}
# Of an entry's size plus the usual entry's. Far above rounding, also where tensor cores cut sums
# short, or a library adds partial sums in the result's format. Smaller errors show as a
# difference between devices.
_TOLERANCE = {"fp32": 2**-10, "tf32": 2**-8, "fp16": 2**-7, "bf16": 2**-4, "fp8": 2**-2}
_SAMPLED_LINES, _SUSPECT_LINES = 128, 16


class Shape(NamedTuple):
    rows: int
    columns: int
    depth: int  # long, so that checking a product costs little beside computing it

    @property
    def flops(self) -> int:
        return 2 * self.rows * self.columns * self.depth

    def __str__(self) -> str:
        return f"{self.rows}x{self.columns}x{self.depth}"


SHAPES = {"gpu": Shape(8192, 4096, 16384), "cpu": Shape(256, 128, 512)}


class Operands(NamedTuple):
    """Their product is `left @ right.T`, the only layout that fp8 takes."""

    left: Matrix
    right: Matrix


def make(shape: Shape, precision: str, seed: int) -> Operands:
    """The same on every device, and exact in `precision`, so that converting them loses nothing.

    Sizes run from 1/8 to 2, and all other bits are random: a GPU then draws its full power.
    """
    generator, kept = np.random.default_rng(seed), _MANTISSA_BITS[precision]
    sign, exponent, mantissa = 1 << 31, 0b11 << 23, (2**kept - 1) << (23 - kept)

    def matrix(rows: int) -> Matrix:
        bits = generator.integers(2**32, size=(rows, shape.depth), dtype=np.uint32)
        bits &= np.uint32(sign | exponent | mantissa)
        bits |= np.uint32(124 << 23)
        return bits.view(np.float32)

    return Operands(matrix(shape.rows), matrix(shape.columns))


def digest(product: Matrix) -> str:
    return hashlib.sha256(product.tobytes()).hexdigest()[:16]


def wrong_entries(product: Matrix, operands: Operands, precision: str) -> int:
    """Those that are not finite, or else those of a sample that float64 shows to be wrong."""
    if not_finite := int(np.count_nonzero(~np.isfinite(product))):
        return not_finite
    left, right = operands
    rows, columns = _sample(product, left, right), _sample(product.T, right, left)
    reference = left[rows].astype(np.float64) @ right[columns].astype(np.float64).T
    allowed = _TOLERANCE[precision] * (np.abs(reference) + reference.std())
    return int(np.count_nonzero(np.abs(product[np.ix_(rows, columns)] - reference) > allowed))


def _sample(product: Matrix, left: Matrix, right: Matrix) -> NDArray[np.intp]:
    """Rows at even distances, and those whose sums are furthest from what they must be.

    The sums cost little, and lead to a large error wherever it is.
    """
    wanted = np.einsum("ik,k->i", left, right.sum(axis=0, dtype=np.float64))
    errors = np.abs(product.sum(axis=1, dtype=np.float64) - wanted)
    even = np.linspace(0, len(product) - 1, _SAMPLED_LINES).astype(np.intp)
    return np.union1d(even, np.argsort(errors)[-_SUSPECT_LINES:])
