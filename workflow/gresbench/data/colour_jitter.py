"""The TensorFlow pipeline's colour distortions, in NumPy."""

import random
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

_PRIMARY_HUES = np.array([0, 2, 4], np.float32)[:, None, None]  # in sixths of a turn


class Jitter(NamedTuple):
    """Applied in this order."""

    brightness: float  # added to values from 0 to 255
    saturation: float  # a factor
    hue: float  # added, in turns
    contrast: float  # a factor


def draw(rng: random.Random) -> Jitter:
    return Jitter(
        rng.uniform(-32, 32), rng.uniform(0.5, 1.5), rng.uniform(-0.2, 0.2), rng.uniform(0.5, 1.5)
    )


def apply(image: NDArray[np.uint8], jitter: Jitter) -> NDArray[np.uint8]:
    """Of an image of [height, width, 3]. As in TensorFlow, values are clipped only at the end."""
    planes = image.transpose(2, 0, 1).astype(np.float32, order="C")
    value = planes.max(axis=0)
    chroma = value - planes.min(axis=0)
    hue = _hue(planes, value, chroma) + 6 * jitter.hue
    value += jitter.brightness
    chroma = np.minimum(chroma * jitter.saturation, np.maximum(value, 0))
    # A channel is at `value` within a sixth of a turn of its own hue, and falls over the next.
    distance = np.abs(hue - _PRIMARY_HUES)
    distance = np.minimum(distance, np.abs(6 - distance))
    planes = value - chroma * (distance.clip(1, 2) - 1)
    mean = planes.mean(axis=(1, 2), keepdims=True)
    planes = planes * jitter.contrast + mean * (1 - jitter.contrast)
    return np.stack(list(planes.clip(0, 255).astype(np.uint8)), axis=-1)


def _hue(
    planes: NDArray[np.float32], value: NDArray[np.float32], chroma: NDArray[np.float32]
) -> NDArray[np.float32]:
    """From -1 to 5, in sixths of a turn."""
    red, green, blue = planes
    unless_red = np.where(value == green, blue - red + 2 * chroma, red - green + 4 * chroma)
    hue: NDArray[np.float32] = np.where(value == red, green - blue, unless_red)
    hue /= np.maximum(chroma, 1)
    return hue
