"""Decodes a crop of an image with Pillow."""

import io
import struct
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image, UnidentifiedImageError

from gresbench.data.crops import Box

Pixels = NDArray[np.uint32]  # [height, width]; the bytes of each are red, green, blue and padding

_START = b"\xff\xd8"
_COMMON_FRAMES = (0xC0, 0xC1, 0xC2)  # baseline, extended and progressive
_START_OF_SCAN = 0xDA
_CONTEXT_ROWS = 2  # colour is stored at half the resolution, and interpolated from the next row
_MOST_PIXELS = 2**26  # a larger size may be damage, so Pillow's own check should see it


class _Frame(NamedTuple):
    height: int
    width: int
    height_at: int  # the offset of the two bytes that state the height


def decode_crop(encoded: memoryview, choose_box: Callable[[int, int], Box]) -> Pixels:
    """`choose_box` gets the image's height and width. Raises ValueError for a damaged image."""
    if frame := _common_jpeg_frame(encoded):
        box = choose_box(frame.height, frame.width)
        pixels = _decode_top_rows(encoded, frame, box.top + box.height + _CONTEXT_ROWS)
    else:
        pixels = _decode_any(encoded)
        box = choose_box(*pixels.shape)
    return pixels[box.top : box.top + box.height, box.left : box.left + box.width]


def _common_jpeg_frame(data: memoryview) -> _Frame | None:
    """None unless this is an ordinary colour or greyscale JPEG. `Image.open` takes far longer."""
    if bytes(data[:2]) != _START:
        return None
    position = len(_START)
    with suppress(IndexError, struct.error):
        while data[position] == 0xFF:
            marker, length = struct.unpack_from(">BH", data, position + 1)
            if marker in _COMMON_FRAMES:
                bits, height, width, channels = struct.unpack_from(">BHHB", data, position + 4)
                common = bits == 8 and channels in (1, 3) and 0 < height * width <= _MOST_PIXELS
                return _Frame(height, width, position + 5) if common else None
            if marker in (_START_OF_SCAN, 0xFF):  # 0xFF is padding, which has no length
                break
            position += 2 + length
    return None


def _decode_top_rows(jpeg: memoryview, frame: _Frame, rows: int) -> Pixels:
    """Pillow cannot decode a part, but it stops early if the header states a smaller height."""
    rows = min(rows, frame.height)
    shortened = bytearray(jpeg)
    struct.pack_into(">H", shortened, frame.height_at, rows)
    pixels = np.empty((rows, frame.width), np.uint32)
    canvas = Image.frombuffer("RGBX", (frame.width, rows), pixels, "raw", "RGBX", 0, 1)
    canvas.readonly = 0  # so that it decodes into `pixels`, and not into a copy
    canvas.frombytes(shortened, "jpeg", "RGB", "")
    return pixels


def _decode_any(encoded: memoryview) -> Pixels:
    """Other tools leave ImageNet's PNG and its CMYK files as they are."""
    try:
        with Image.open(io.BytesIO(encoded)) as image:
            return np.array(image.convert("RGB").convert("RGBX")).view(np.uint32)[:, :, 0]
    except UnidentifiedImageError:
        raise ValueError("its image is in no known format") from None
    except (OSError, SyntaxError, Image.DecompressionBombError) as error:
        raise ValueError(str(error)) from None
