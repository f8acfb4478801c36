"""Makes sure, by content and not by name, that an image is a whole JPEG that TensorFlow reads.

Decoding costs ten times as much as the rest of a conversion, so only suspect files are decoded.
"""

import io
import struct
from typing import NamedTuple

from PIL import Image

REPAIRED = ("not_jpeg", "cmyk", "unusual_jpeg")  # re-encoded as RGB JPEG
LEFT_OUT = ("truncated", "unreadable")

_START, _END = b"\xff\xd8", b"\xff\xd9"
_COMMON_FRAMES = (0xC0, 0xC1, 0xC2)  # baseline, extended and progressive
_START_OF_SCAN = 0xDA


class Checked(NamedTuple):
    oddity: str | None  # one of REPAIRED or LEFT_OUT
    jpeg: bytes = b""  # empty if left out
    height: int = 0
    width: int = 0
    greyscale: bool = False  # kept as it is: readers decode to three channels


class _Header(NamedTuple):
    height: int
    width: int
    channels: int
    scan_start: int


def check(data: bytes) -> Checked:
    if not data.startswith(_START):
        return _reencode(data, "not_jpeg") if data else Checked("truncated")
    header = _read_header(data)
    has_end_marker = data.endswith(_END)
    if not has_end_marker and data.rfind(_END) < (header.scan_start if header else 0):
        return Checked("truncated")
    if header is None or header.channels not in (1, 3):
        return _reencode(data, "cmyk" if header and header.channels == 4 else "unusual_jpeg")
    # Stray bytes after the end marker are fine, if what comes before them decodes.
    if not has_end_marker and isinstance(problem := _decode(data), str):
        return Checked(problem)
    return Checked(None, data, header.height, header.width, greyscale=header.channels == 1)


def _read_header(data: bytes) -> _Header | None:
    """Read the segments up to the first scan. None if they are not those of a common JPEG.

    With Pillow's `Image.open` here, a conversion takes 1.6 times the CPU time.
    """
    position, frame = len(_START), None
    try:
        while data[position] == 0xFF:
            marker, length = struct.unpack_from(">BH", data, position + 1)
            if marker in _COMMON_FRAMES:
                frame = struct.unpack_from(">BHHB", data, position + 4)
            elif marker == _START_OF_SCAN and frame:
                bits, height, width, channels = frame
                common = bits == 8 and height > 0 and width > 0
                return _Header(height, width, channels, position) if common else None
            position += 2 + length
    except (IndexError, struct.error):
        pass
    return None


def _decode(data: bytes) -> Image.Image | str:
    """The RGB image, or the reason to leave it out."""
    try:
        with Image.open(io.BytesIO(data)) as image:
            return image.convert("RGB")
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        return "truncated" if "truncated" in str(error).lower() else "unreadable"


def _reencode(data: bytes, oddity: str) -> Checked:
    image = _decode(data)
    if isinstance(image, str):
        return Checked(image)
    jpeg = io.BytesIO()
    image.save(jpeg, "JPEG", quality=100)
    return Checked(oddity, jpeg.getvalue(), image.height, image.width)
