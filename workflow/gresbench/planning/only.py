"""The key `only`. Python's regular expressions have no time limit, and some never finish."""

import re
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from gresbench.core.case import Case
from gresbench.keys import limits


def matching(pattern: str | None, cases: list[Case], key: str = "only") -> list[Case]:
    if not pattern:
        return cases
    compiled, kept = re.compile(pattern), []
    for case in cases:
        with _time_limit(pattern, key):
            if compiled.search(case.name):
                kept.append(case)
    return kept


@contextmanager
def _time_limit(pattern: str, key: str) -> Iterator[None]:
    """In CPU time, which a busy login node does not stretch."""

    def give_up(*_: object) -> None:
        raise limits.LimitError(
            f"{key}: '{limits.shortened(pattern)}' takes over {limits.PATTERN_SECONDS} s on one "
            "case's name, which is the limit; remove repeats inside repeats, such as (.*)*"
        )

    if threading.current_thread() is not threading.main_thread():  # only that one gets signals
        yield
        return
    previous = signal.signal(signal.SIGVTALRM, give_up)
    signal.setitimer(signal.ITIMER_VIRTUAL, limits.PATTERN_SECONDS)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, previous)
