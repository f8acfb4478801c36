"""Chooses the part of an image that a model sees, as the TensorFlow pipeline does."""

import math
import random
from typing import NamedTuple

_ASPECT_RATIOS = (0.75, 1.33)
_SMALLEST_DRAWN, _SMALLEST_KEPT = 0.05, 0.1  # as fractions of the image's area
_ATTEMPTS = 100
_CENTRAL_FRACTION = 224 / 256


class Box(NamedTuple):
    top: int
    left: int
    height: int
    width: int


def random_box(rng: random.Random, height: int, width: int) -> Box:
    """Inception's crop, distributed as `tf.image.sample_distorted_bounding_box` has it.

    The crop's height is uniform. In torchvision its area is, which gives larger crops.
    """
    area = height * width
    for _ in range(_ATTEMPTS):
        ratio = rng.uniform(*_ASPECT_RATIOS)
        tallest = min(height, int((width + 0.5) / ratio))
        shortest = min(tallest, round(math.sqrt(_SMALLEST_DRAWN * area / ratio)))
        rows = rng.randint(shortest, tallest)
        columns = min(width, round(rows * ratio))
        if rows * columns >= _SMALLEST_KEPT * area:
            top, left = rng.randrange(height - rows or 1), rng.randrange(width - columns or 1)
            return Box(top, left, rows, columns)
    return Box(0, 0, height, width)


def central_box(height: int, width: int) -> Box:
    side = max(1, int(min(height, width) * _CENTRAL_FRACTION))
    return Box((height - side) // 2, (width - side) // 2, side, side)
