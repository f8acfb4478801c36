"""Reads, counts and inspects the records of TFRecord files.

Measuring runs this with only its framework installed, so it cannot use protobuf or google-crc32c.
The checksum of each record's length is verified, but not that of its contents.
"""

import functools
import os
from collections.abc import Container, Iterator
from itertools import islice
from pathlib import Path
from typing import IO, NamedTuple

from gresbench.core.errors import InputError

FRAME_BYTES = 16  # around each record: its length, and two checksums
_HEADER_BYTES = 12
_BYTES_LIST, _INT64_LIST = 1, 3
_KEY_TAG = 0x0A
_MALFORMED = (ValueError, IndexError, KeyError)


class RawRecord(NamedTuple):
    shard: Path
    position: int
    data: bytes


def count_records(shard: Path) -> int:
    with _open_without_read_ahead(shard) as file:
        return sum(1 for _ in _record_spans(file, shard))


def examples(shard: Path) -> Iterator[dict[str, bytes | int]]:
    """Each record's features that hold one string or one integer."""
    with _open_without_read_ahead(shard) as file:
        for offset, length in _record_spans(file, shard):
            try:
                yield {
                    key: value if isinstance(value, int) else bytes(value)
                    for key, value in _features(os.pread(file.fileno(), length, offset))
                }
            except _MALFORMED:
                raise InputError(
                    f"the records in {shard} are not tf.train.Examples; "
                    "name other TFRecords, or the images themselves"
                ) from None


def records(shard: Path, start: int = 0, stop: int | None = None) -> Iterator[RawRecord]:
    """The records with these numbers, unparsed, for a reader that is being timed."""
    with shard.open("rb", buffering=0) as file:
        for offset, length in islice(_record_spans(file, shard), start, stop):
            yield RawRecord(shard, offset - _HEADER_BYTES, os.pread(file.fileno(), length, offset))


def image_and_label(example: bytes, image_key: str, label_key: str) -> tuple[memoryview, int]:
    """Copies nothing, and skips the other features. Raises ValueError if it finds no such pair."""
    try:
        found = dict(_features(example, (image_key.encode(), label_key.encode())))
    except _MALFORMED:
        raise ValueError("it is not a tf.train.Example") from None
    image, label = found.get(image_key), found.get(label_key)
    if not (isinstance(image, memoryview) and isinstance(label, int)):
        raise ValueError(f"it needs an image under '{image_key}' and a number under '{label_key}'")
    return image, label


def _open_without_read_ahead(shard: Path) -> IO[bytes]:
    """Read-ahead would bring the shard into the page cache before it is timed."""
    file = shard.open("rb", buffering=0)
    os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_RANDOM)
    return file


def _record_spans(file: IO[bytes], shard: Path) -> Iterator[tuple[int, int]]:
    """The offset and length of each record."""
    position, end = 0, shard.stat().st_size
    while position < end:
        header = os.pread(file.fileno(), _HEADER_BYTES, position)
        length = int.from_bytes(header[:8], "little")
        if header[8:] != _checksum(header[:8]) or position + FRAME_BYTES + length > end:
            raise InputError(
                f"{shard} is truncated, damaged or compressed (at byte {position:,}); "
                "restore it as a plain TFRecord file, or name the images themselves"
            )
        yield position + _HEADER_BYTES, length
        position += FRAME_BYTES + length


def _checksum(length: bytes) -> bytes:
    """The CRC-32C of a record's 8-byte length. Too slow for the record itself."""
    crc = 0xFFFFFFFF
    for byte in length:
        crc = _crc_table((crc ^ byte) & 0xFF) ^ crc >> 8
    return masked(crc ^ 0xFFFFFFFF)


def masked(crc: int) -> bytes:
    """A CRC as a TFRecord file stores it."""
    return (((crc >> 15 | crc << 17) + 0xA282EAD8) & 0xFFFFFFFF).to_bytes(4, "little")


@functools.cache
def _crc_table(byte: int) -> int:
    for _ in range(8):
        byte = byte >> 1 ^ (0x82F63B78 if byte & 1 else 0)
    return byte


def _features(
    example: bytes, wanted: Container[bytes] | None = None
) -> Iterator[tuple[str, memoryview | int]]:
    for _, entry in _fields(dict(_fields(memoryview(example)))[1]):
        if wanted and entry[0] == _KEY_TAG and entry[2 : 2 + entry[1]] not in wanted:
            continue
        parts = dict(_fields(entry))
        for kind, values in _fields(parts.get(2, memoryview(b""))):
            found = [value for _, value in _fields(values)]
            if len(found) == 1 and kind == _BYTES_LIST:
                yield str(parts[1], "utf-8"), found[0]
            elif len(found) == 1 and kind == _INT64_LIST and found[0]:
                number, end = _varint(found[0], 0)
                if end == len(found[0]):
                    yield str(parts[1], "utf-8"), number - (number >> 63 << 64)


def _fields(message: memoryview) -> Iterator[tuple[int, memoryview]]:
    """The number and bytes of each field of a protobuf message."""
    position = 0
    while position < len(message):
        tag, start = _varint(message, position)
        if tag & 7 == 0:  # an integer
            _, position = _varint(message, start)
        elif tag & 7 == 2:  # a length, and that many bytes
            length, start = _varint(message, start)
            position = start + length
        else:
            position = start + {1: 8, 5: 4}[tag & 7]
        yield tag >> 3, message[start:position]


def _varint(data: memoryview, start: int) -> tuple[int, int]:
    """The number, and where it ends."""
    if data[start] < 0x80:
        return data[start], start + 1
    number = 0
    for index in range(10):
        number |= (data[start + index] & 0x7F) << 7 * index
        if data[start + index] < 0x80:
            return number, start + index + 1
    raise ValueError("not a varint")
