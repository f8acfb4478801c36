"""Progress as whole lines, which read as well in a job's log as in a terminal."""

import time

from rich.filesize import decimal

_SECONDS_BETWEEN_LINES = 10


class Progress:
    def __init__(self, label: str, total_bytes: int | None, done_bytes: int = 0) -> None:
        self._label, self._total, self._done = label, total_bytes, done_bytes
        self._shown_at, self._shown = time.monotonic(), done_bytes

    def advance(self, size: int) -> None:
        self._done += size
        seconds = time.monotonic() - self._shown_at
        if seconds < _SECONDS_BETWEEN_LINES and self._done != self._total:
            return
        amount = decimal(self._done)
        if self._total:
            amount += f" of {decimal(self._total)} ({self._done / self._total:.0%})"
        rate = decimal(int((self._done - self._shown) / seconds))
        print(f"{self._label}: {amount}, {rate}/s", flush=True)
        self._shown_at, self._shown = time.monotonic(), self._done
