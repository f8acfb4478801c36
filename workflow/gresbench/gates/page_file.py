"""Where the page of `accept` goes. It replaces an earlier one, and no other file."""

from pathlib import Path

from gresbench.core import files
from gresbench.core.errors import tell

MARK = "gresbench accept"  # the page's generator
_HEAD_BYTES = 300


def beside(json_file: Path) -> Path | None:
    """None for the likes of /dev/stdout."""
    if json_file.is_relative_to("/dev") and not json_file.is_relative_to("/dev/shm"):
        return None
    name = json_file.name if json_file.suffix == ".html" else json_file.stem
    return json_file.parent / f"{name}.html"


def remove_earlier(page: Path) -> None:
    try:
        if page.is_file():
            with page.open("rb") as file:
                is_ours = f'name="generator" content="{MARK}"'.encode() in file.read(_HEAD_BYTES)
            if is_ours:
                page.unlink()
    except OSError as error:
        tell(f"{page} cannot be removed ({error.strerror}), and may hold an earlier verdict")


def write(page: Path, html: str) -> bool:
    """A page that cannot be written changes no verdict."""
    try:
        if page.exists() and (not page.is_file() or page.stat().st_size):
            cause: str | None = "another file has that name"
        else:
            files.write_text(page, html)
            return True
    except OSError as error:
        cause = error.strerror
    tell(f"{page} was not written ({cause}); name another file with --page")
    return False
