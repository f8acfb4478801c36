"""The probe's errors tell the formats apart, on arithmetic that NumPy rounds as a GPU would."""

import numpy as np
import pytest

from gresbench.selftest.checks.precision import format_of
from gresbench.suites.selftest.rounding import errors_of, exact_convolution


def with_bits(kept, *, cut_off=False):
    """Rounds float32 to so many bits after the point."""
    dropped = 23 - kept

    def rounded(values):
        bits = values.view(np.uint32) + (0 if cut_off else 1 << dropped - 1)
        return (bits >> dropped << dropped).view(np.float32)

    return rounded


def in_fp16(values):
    return values.astype(np.float16).astype(np.float32)


@pytest.mark.parametrize(
    ("exact", "shapes"),
    [
        (np.matmul, [(2, 1024), (1024, 1024)]),
        (exact_convolution, [(2, 9, 9, 128), (3, 3, 128, 32)]),
    ],
)
@pytest.mark.parametrize(
    ("name", "on_input", "on_output"),
    [
        ("fp32", np.copy, np.copy),
        ("tf32", with_bits(10), np.copy),
        ("tf32", with_bits(10, cut_off=True), np.copy),
        ("fp16", in_fp16, in_fp16),
        ("bf16", with_bits(7), with_bits(7)),
        ("bf16", with_bits(7), np.copy),
        (None, with_bits(3), np.copy),
        (None, np.copy, np.zeros_like),
        (None, np.copy, lambda values: values * np.nan),
    ],
)
def test_the_errors_name_the_format(exact, shapes, name, on_input, on_output):
    def operation(inputs, weights):
        return on_output(exact(on_input(inputs), on_input(weights)))

    random = np.random.default_rng(0)
    arrays = [random.standard_normal(shape, np.float32) for shape in shapes]
    assert format_of(errors_of(operation, exact, *arrays)) == name
