"""A file as plain lines, however it was saved."""

import gzip
import io
import re
import unicodedata
import zlib
from pathlib import Path

from gresbench.core import files
from gresbench.importers.reading import NotUnderstood

LIMIT_MIB = 64
_LONGEST_LINE = 4000  # nothing that we read lies beyond, and patterns are slow on longer ones
_GZIP_MARK = b"\x1f\x8b"
_COLOUR = re.compile(r"\x1b\[[0-9;?]*[ -/]*[@-~]")
_INVISIBLE = re.compile("[\ufeff\u200b\x1a]")


def read(path: Path) -> str:
    limit = LIMIT_MIB * 2**20
    too_large = NotUnderstood(
        f"holds more than the limit of {LIMIT_MIB} MiB; cut it down to the benchmark's own output"
    )
    try:
        if path.stat().st_size > limit:
            raise too_large
        with path.open("rb") as file:
            data = file.read(limit + 1)
        if data.startswith(_GZIP_MARK):
            with gzip.open(io.BytesIO(data)) as unpacked:
                data = unpacked.read(limit + 1)
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise NotUnderstood(f"is a damaged gzip file ({error}); copy it again") from None
    except OSError as error:
        raise NotUnderstood(f"cannot be read: {error.strerror}") from None
    if len(data) > limit:
        raise too_large
    return files.decode(data, "replace")


def lines(text: str) -> list[str]:
    plain = _INVISIBLE.sub("", _COLOUR.sub("", text)).replace("\xa0", " ")
    plain = unicodedata.normalize("NFC", plain)
    return [line[:_LONGEST_LINE] for line in re.split(r"\r\n|\r|\n", plain)]
