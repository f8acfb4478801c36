"""Lists a zip's images, and reads one by its offset, so that no worker needs its directory."""

import os
import struct
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path

from gresbench.core.errors import InputError
from gresbench.data import archive_sets, walk
from gresbench.data.labels import KAGGLE_SOLUTION, kaggle_solution
from gresbench.data.walk import ImageFile, ZipMember

_LOCAL_HEADER = struct.Struct("<26xHH")  # the lengths of the name and the extra field
_ENCRYPTED = 1
_DAMAGED = (zipfile.BadZipFile, zlib.error, EOFError, ValueError, NotImplementedError)


def images(path: Path) -> Iterator[ImageFile]:
    try:
        with zipfile.ZipFile(path) as archive:
            members, solution = archive.infolist(), {}
            for member in members:
                _require_readable(member, path)
                if member.filename.rpartition("/")[2] == KAGGLE_SOLUTION:
                    solution = kaggle_solution(archive.read(member), path)
    except _DAMAGED:
        raise InputError(f"{path} is truncated, damaged or not a zip; fetch it again") from None
    inner, has_images = None, False
    for member in members:
        *folders, name = member.filename.replace("\\", "/").split("/")
        folders = [folder for folder in folders if folder not in ("", ".")]
        if any(map(walk.is_ignored, (*folders, name))):
            continue
        if walk.IMAGE.search(name):
            has_images = True
            packing = ZipMember(member.compress_type, member.compress_size, member.CRC)
            place = path, member.header_offset, member.file_size
            yield ImageFile(tuple(folders), name, *place, solution.get(Path(name).stem), packing)
        elif name.endswith(archive_sets.SUFFIXES):
            inner = member.filename
    if inner and not has_images:
        raise InputError(f"{path} holds other archives, such as {inner}; unzip it, and name those")


def _require_readable(member: zipfile.ZipInfo, path: Path) -> None:
    is_usual = member.compress_type in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
    if member.flag_bits & _ENCRYPTED or not is_usual:
        raise InputError(
            f"{member.filename} in {path} is encrypted, or is not compressed with deflate; "
            "unzip it, and name the folder"
        )
    if member.header_offset < 0:
        raise zipfile.BadZipFile


def read(descriptor: int, offset: int, size: int, member: ZipMember) -> bytes | None:
    """None if it is damaged."""
    try:
        lengths = _LOCAL_HEADER.unpack(os.pread(descriptor, _LOCAL_HEADER.size, offset))
        start = offset + _LOCAL_HEADER.size + sum(lengths)
        data = os.pread(descriptor, member.packed_size, start)
        if member.method == zipfile.ZIP_DEFLATED:
            data = zlib.decompressobj(-zlib.MAX_WBITS).decompress(data, size + 1)
    except (struct.error, zlib.error):
        return None
    return data if zlib.crc32(data) == member.crc else None
