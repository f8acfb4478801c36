"""A file as plain lines, however it was saved."""

import io
import re
import unicodedata
from pathlib import Path

from xopen import xopen

from gresbench.importers import limits
from gresbench.importers.reading import NotUnderstood

LIMIT_MIB = 64
LONGEST_LINE = 4000  # we read nothing past this column, and long lines make patterns slow
_COLOUR = re.compile(r"\x1b\[[0-9;?]*[ -/]*[@-~]")
_REPLACED = {"\ufeff": "", "\u200b": "", "\x1a": "", "\xa0": " ", "\r\n": "\n", "\r": "\n"}


def read(path: Path) -> bytes:
    """Unpacked, if it is compressed."""
    limit = LIMIT_MIB * 2**20
    try:
        with path.open("rb") as file:
            data = file.read(limit + 1)
    except OSError as error:
        raise NotUnderstood(f"cannot be read: {error.strerror}") from None
    if len(data) <= limit:
        try:
            # Given no file name, xopen goes by the content. A name may lack .gz, or keep it.
            with xopen(io.BytesIO(data), "rb", threads=0) as unpacked:
                data = unpacked.read(limit + 1)
        except Exception as error:  # each decompressor has errors of its own
            raise NotUnderstood(f"is a damaged compressed file ({error}); copy it again") from None
    if len(data) > limit:
        raise NotUnderstood(
            f"holds more than the limit of {LIMIT_MIB} MiB; "
            "cut it down to the benchmark's own output"
        )
    return data


def check_length(text: str) -> None:
    ends = text.count("\n") + text.count("\r") - text.count("\r\n")
    limits.check(ends, limits.LINES, "lines")


def plain(text: str) -> str:
    text = _COLOUR.sub("", text)
    for old, new in _REPLACED.items():
        text = text.replace(old, new)
    return text


def shortened(line: str) -> str:
    return unicodedata.normalize("NFC", line[:LONGEST_LINE])


def lines(text: str) -> list[str]:
    return [shortened(line) for line in plain(text).split("\n")]
