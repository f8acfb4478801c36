"""Tells an archive from what comes in its place: nothing, a page of text, or only its start."""

import gzip
import html
import re
import zipfile
import zlib
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from gresbench.core.errors import InputError
from gresbench.data import tars

HEAD_BYTES = 2**14
LFS_POINTER = b"version https://git-lfs"
_GZIP, _ZIP, _PARQUET = b"\x1f\x8b", b"PK\x03\x04", b"PAR1"
_BINARY = re.compile(rb"[\x00-\x08\x0e-\x1a]")
_TITLE = re.compile(r"<title[^>]*>(.*?)</title", re.IGNORECASE | re.DOTALL)
_MARKUP = re.compile(r"<(script|style)\b.*?(</\1>|$)|<[^>]*>?", re.IGNORECASE | re.DOTALL)
# Error pages repeat the request: its address, its parameters, its keys.
_MAY_BE_SECRET = re.compile(r"\S*(://|[?=@%])\S+|(?<![\w+/-])(?=[\w+/-]*\d)[\w+/-]{16,}")
_CHARACTERS_SHOWN = 100
_SMALLEST_TAR = 1024


def head(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(HEAD_BYTES)


def not_data(start: bytes, secrets: Iterable[str] = ()) -> str | None:
    """What a file is, in words, if these first bytes show that it is no archive."""
    if not start:
        return "empty"
    if start.startswith(_GZIP):  # a server may compress its pages unasked
        with suppress(zlib.error):
            start = zlib.decompressobj(wbits=31).decompress(start, HEAD_BYTES) or start
    is_utf16 = start.startswith((b"\xff\xfe<\0", b"\xfe\xff\0<"))
    if _BINARY.search(start) and not is_utf16:
        return None
    if start.startswith(LFS_POINTER):
        return "a Git LFS pointer, for which `git lfs pull` fetches the file"
    text = start.decode("utf-16" if is_utf16 else "utf-8-sig", "replace").strip()
    if text.startswith("<"):
        is_xml = text.startswith(("<?xml", "<Error")) and "<html" not in text.lower()
        kind = "an XML message" if is_xml else "a web page, probably a login form"
        title = _TITLE.search(text)
        text = html.unescape(title[1] if title else _MARKUP.sub(" ", text))
    else:
        kind = "a JSON message" if text.startswith(("{", "[")) else "text"
    words = quotable(text, secrets)
    return f'{kind}: "{words}"' if words else kind


def quotable(text: str, secrets: Iterable[str]) -> str:
    """The first words of a server's text, safe for a log and a terminal."""
    for secret in sorted(filter(None, secrets), key=len, reverse=True):
        text = text.replace(secret, "...")
    words = (_MAY_BE_SECRET.sub("...", word[:200]) for word in text.split()[:_CHARACTERS_SHOWN])
    return "".join(filter(str.isprintable, " ".join(words)))[:_CHARACTERS_SHOWN]


def is_cut_short(path: Path) -> bool:
    """Whether an archive lacks its end, or is damaged. A gzip file is read in full."""
    start, size = head(path), path.stat().st_size
    try:
        if start[257:262] == b"ustar":
            with path.open("rb", buffering=0) as file:
                tars.members(file, path.name, size)
        elif start.startswith(_GZIP):
            with gzip.open(path) as compressed:
                while compressed.read(2**20):
                    pass
        elif start.startswith(_ZIP):
            zipfile.ZipFile(path).close()
        elif start.startswith(_PARQUET):
            with path.open("rb") as file:
                file.seek(size - len(_PARQUET))
                return file.read() != _PARQUET
        else:
            return size < _SMALLEST_TAR
    except (InputError, EOFError, gzip.BadGzipFile, zlib.error, zipfile.BadZipFile):
        return True
    return False
