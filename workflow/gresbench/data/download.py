"""Downloads with resume, retries and checksums.

No message quotes the HTTP library's errors: after a redirect they can hold a signed URL.
"""

import hashlib
import itertools
import os
import re
import shutil
from pathlib import Path
from urllib.parse import parse_qsl, quote, urlsplit

import requests
import tenacity
import urllib3
from rich.filesize import decimal

from gresbench.core import files, locks
from gresbench.core.errors import GresbenchError, InputError
from gresbench.data import contents
from gresbench.data.progress import Progress
from gresbench.data.sources import PUBLISHED, Dataset

USER, PASSWORD, TOKEN = (f"GRESBENCH_DOWNLOAD_{part}" for part in ("USER", "PASSWORD", "TOKEN"))
RETRIES, FIRST_WAIT_SECONDS = 6, 1  # the wait doubles each time
_TIMEOUT_SECONDS = 60
_CHUNK_BYTES = 2**20
_HOW_TO_LOG_IN = f"put credentials in ~/.netrc, in {USER} and {PASSWORD}, or in {TOKEN}"


class _TransientError(Exception):
    """Worth another try. Its message is ours, and safe to show."""


_RETRIED = (_TransientError, requests.RequestException, urllib3.exceptions.HTTPError)


def download_dataset(dataset: Dataset) -> None:
    with files.sole_writer(dataset.downloads), requests.Session() as session:
        if not dataset.is_built_in:  # the user's secrets are not for those hosts
            _log_in(session)
        for name, url in dataset.urls.items():
            download(session, url, dataset.downloads / name, dataset.checksums.get(name))


def _log_in(session: requests.Session) -> None:
    """Use the environment's credentials, if it has any. Otherwise requests reads .netrc."""

    def bearer(request: requests.PreparedRequest) -> requests.PreparedRequest:
        request.headers["Authorization"] = f"Bearer {token}"
        return request

    if token := os.environ.get(TOKEN, "").strip():
        if not re.fullmatch(r"[!-~]+", token):
            raise InputError(f"{TOKEN} holds a space or a character that a token cannot have")
        session.auth = bearer
    elif USER in os.environ:
        user, password = (os.environb.get(name.encode(), b"") for name in (USER, PASSWORD))
        session.auth = requests.auth.HTTPBasicAuth(user, password)


def download(session: requests.Session, url: str, path: Path, checksum: str | None) -> None:
    """Fetch `url`. The file gets its name only once it is whole and its checksum holds."""
    if os.path.lexists(path):
        if not (fault := _fault_of_kept(path)):
            print(f"{path.name}: already downloaded")
            if checksum:  # it may have been added since
                _verify(path, path.name, checksum)
            return
        print(f"{path.name} is {fault}. It is now {_set_aside(path)}; downloading it again")
    partial = path.with_name(f"{path.name}.part")
    for own in (partial, _version_file(partial)):
        if os.path.lexists(own) and not own.is_file():
            _set_aside(own)
    partial.touch()
    if contents.not_data(contents.head(partial)):
        _start_over(partial)
    _fetch_with_retries(session, url, partial)
    _verify(partial, path.name, checksum)
    locks.confirm()
    partial.replace(path)
    _version_file(partial).unlink(missing_ok=True)


def _fault_of_kept(path: Path) -> str | None:
    """Release 0.1.0 kept whatever came, and users put files here too."""
    if not path.is_file():
        return "not a file"
    if instead := contents.not_data(contents.head(path), _secrets()):
        return instead
    return "cut short or damaged" if contents.is_cut_short(path) else None


def _set_aside(path: Path) -> Path:
    """It is not removed, since the user may have put it there."""
    names = (path.with_name(f"{path.name}.bad{number}") for number in itertools.count(1))
    locks.confirm()
    return path.rename(next(name for name in names if not os.path.lexists(name)))


def _fetch_with_retries(session: requests.Session, url: str, partial: Path) -> None:
    largest = partial.stat().st_size
    try:
        for attempt in tenacity.Retrying(
            retry=tenacity.retry_if_exception_type(_RETRIED),
            wait=tenacity.wait_exponential(FIRST_WAIT_SECONDS),
            stop=tenacity.stop_after_attempt(1 + RETRIES),
            before_sleep=lambda state: print(
                f"{partial.stem}: {_cause(state)}; trying again in {state.upcoming_sleep:g} s",
                flush=True,
            ),
        ):
            with attempt:
                _fetch_the_rest(session, url, partial)
            if (size := partial.stat().st_size) > largest:  # progress restarts the count
                largest, attempt.retry_state.attempt_number = size, 1
    except tenacity.RetryError:
        raise GresbenchError(
            f"cannot download {_shown(url)} ({_cause(attempt.retry_state)}). Check the network "
            "or proxy of this host, and run again to resume"
        ) from None


def _cause(state: tenacity.RetryCallState) -> str:
    error = state.outcome and state.outcome.exception()
    return str(error) if isinstance(error, _TransientError) else type(error).__name__


def _version_file(partial: Path) -> Path:
    """Holds the ETag or date of the file that `partial` is the start of."""
    return partial.with_suffix(".version")


def _start_over(partial: Path) -> None:
    """In a new file, since a paused process that has lost the lock may have the old one open."""
    locks.confirm()
    partial.unlink()
    partial.touch()


def _fetch_the_rest(session: requests.Session, url: str, partial: Path) -> None:
    offset = partial.stat().st_size
    headers = {"Accept-Encoding": "identity"}
    if offset:
        headers["Range"] = f"bytes={offset}-"
        version = _version_file(partial).read_bytes() if _version_file(partial).exists() else b""
        if version:  # a file that has changed is then sent whole, as it is after a damaged version
            headers["If-Range"] = re.sub(rb"[^ -~]|^ ", b"?", version).decode()
    with session.get(url, headers=headers, stream=True, timeout=_TIMEOUT_SECONDS) as response:
        content_range = response.headers.get("Content-Range", "")
        if response.status_code == 416 and content_range == f"bytes */{offset}":
            _require_whole(response, url, partial, has_ended=True)
            return
        if response.status_code == 416 or (
            response.status_code == 206 and not content_range.startswith(f"bytes {offset}-")
        ):
            _start_over(partial)
            raise _TransientError("the server cannot resume")
        start = _checked_start(response, url)  # before it can replace what is already here
        if response.status_code == 206:
            size = content_range.rpartition("/")[2]
        else:
            offset, size = 0, response.headers.get("Content-Length", "")
            _start_over(partial)
            tag = response.headers.get("ETag", "W/")
            modified = response.headers.get("Last-Modified", "")
            _version_file(partial).write_text(modified if tag.startswith("W/") else tag)
        total = int(size) if size.isdecimal() else None
        _append(response, start, partial, offset, total)
        _require_whole(response, url, partial, has_ended=total is not None)


def _checked_start(response: requests.Response, url: str) -> bytes:
    """The first bytes of the answer, if it is the file."""
    status = response.status_code
    if status in (408, 429) or status >= 500:
        raise _TransientError(f"HTTP {status}")
    start: bytes = response.raw.read(contents.HEAD_BYTES, decode_content=False)
    is_page = response.headers.get("Content-Type", "").startswith("text/html")
    if status == 206 and not is_page:
        return start  # the middle of a file can look like anything
    instead = contents.not_data(start, _secrets(response))
    if status in (200, 206) and not instead:
        return start
    size = response.headers.get("Content-Length", "")
    known_size = len(start) if len(start) < contents.HEAD_BYTES else None
    answer = _answer(response, int(size) if size.isdecimal() else known_size)
    came = f"{answer}, which is {instead}" if instead else answer
    if status in (401, 403):
        raise InputError(f"{_shown(url)} was refused ({came}); {_HOW_TO_LOG_IN}")
    advice = f". If it needs a login, {_HOW_TO_LOG_IN}" if status == 200 and start else ""
    raise InputError(
        f"{_shown(url)} did not give the file ({came}); check the data set's `source`{advice}"
    )


def _require_whole(
    response: requests.Response, url: str, partial: Path, *, has_ended: bool
) -> None:
    """`has_ended` is whether the server has said that there is no more."""
    if not contents.is_cut_short(partial):
        return
    answer = _answer(response, partial.stat().st_size)
    if not has_ended:
        raise _TransientError(f"the file was cut short: {answer}")
    _start_over(partial)
    raise InputError(
        f"{_shown(url)} gave a file that is cut short or damaged ({answer}); the server's own "
        "copy is probably bad, so tell its owner, or name another `source`"
    )


def _answer(response: requests.Response, size: int | None) -> str:
    kind = re.match(r"[\w.+-]+/[\w.+-]+", response.headers.get("Content-Type", ""))
    length = "no length" if size is None else f"{size:,} bytes"
    return f"HTTP {response.status_code}, {kind[0][:60] if kind else 'no type'}, {length}"


def _shown(url: str) -> str:
    parts = urlsplit(url)
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}"


def _secrets(response: requests.Response | None = None) -> list[str]:
    """What a page could repeat: credentials, and the parameters of a signed URL."""
    found = [os.environ.get(name, "").strip() for name in (PASSWORD, TOKEN)]
    for step in (*response.history, response) if response is not None else ():
        address = urlsplit(step.url)
        values = [value for _, value in parse_qsl(address.query) if len(value) > 3]
        header = str(step.request.headers.get("Authorization", "")).partition(" ")[2]
        netrc = requests.utils.get_netrc_auth(step.url) or ()
        found += [*values, *map(quote, values), address.query, address.password or "", header]
        found += netrc[1:]
    return found


def _append(
    response: requests.Response, start: bytes, partial: Path, offset: int, total: int | None
) -> None:
    free = shutil.disk_usage(partial.parent).free
    if total is not None and total - offset > free:
        raise InputError(
            f"{partial.stem} needs {decimal(total - offset)} more, and {partial.parent} has "
            f"{decimal(free)} free; set `data_dir` to a larger file system"
        )
    if offset:
        print(f"{partial.stem}: resuming after {decimal(offset)}", flush=True)
    progress = Progress(partial.stem, total, offset)
    # Not appended, so a process that has lost the lock only writes the same bytes again.
    with partial.open("r+b") as file:
        locks.confirm()
        file.seek(offset)
        rest = response.raw.stream(_CHUNK_BYTES, decode_content=False)
        for chunk in itertools.chain([start], rest):
            file.write(chunk)
            progress.advance(len(chunk))
    locks.confirm()
    if total is not None and partial.stat().st_size != total:
        raise _TransientError("the transfer ended early")


def _verify(partial: Path, name: str, checksum: str | None) -> None:
    """Use the configured checksum. Without one, use the published one if the size matches."""
    published_size, published_checksum = PUBLISHED.get(name, (None, None))
    if checksum is None and published_size in (None, partial.stat().st_size):
        checksum = published_checksum
    algorithm = "md5" if checksum and len(checksum) == 32 else "sha256"
    with partial.open("rb") as file:
        found = hashlib.file_digest(
            file, lambda: hashlib.new(algorithm, usedforsecurity=False)
        ).hexdigest()
    if checksum is None:
        reason = "it is not the published file" if published_size else "no checksum is known"
        print(f"{name}: not verified, since {reason}. Its sha256 is {found}")
    elif found == checksum:
        print(f"{name}: {algorithm} verified")
    else:
        raise InputError(
            f"{name} has {algorithm} {found}, not {checksum}. Correct the data set's "
            f"`checksums`, or remove {partial} to download it again"
        )
