"""Lines that tell why a tool stopped. They count only where the run did not finish."""

import itertools
import re
from collections.abc import Sequence
from typing import NamedTuple

from gresbench.core import causes

# The most specific first. "ran out of memory" is not here: runs print it and go on.
_ERRORS = [
    ("oom", r"ResourceExhaustedError|Resource exhausted: |RESOURCE_EXHAUSTED: "),
    ("timeout", r"DUE TO TIME LIMIT"),
    ("failed", r"\b\w{0,40}(?:Error|Exception): |: F [\w/.]+:\d+\]|\bF\d{4} [\d:.]+ "),
    ("failed", r"Segmentation fault|\bAborted\b|\bKilled\b|oom[-_]kill|CANCELLED AT|Traceback \("),
]
_PATTERNS = [re.compile(pattern) for _, pattern in _ERRORS]
_ANY = re.compile("Error|Exception|xhausted|EXHAUSTED|LIMIT|F[ 0-9]|fault|Abort|ill|CANC|Traceb")
_END_OF_A_MESSAGE = re.compile(
    r"derived errors ignored|Original stack trace|During handling of|Traceback \(|TensorFlow: "
)
_MOST_LINES = 1000  # of one message, which may hold a Python stack for each device
_MOST_MESSAGES = 100  # that are searched for a cause
_LONGEST = 300


class Error(NamedTuple):
    line: str
    log: Sequence[str]
    number: int  # of its line in the log, from 1


def is_error(line: str) -> bool:
    return bool(_ANY.search(line)) and any(pattern.search(line) for pattern in _PATTERNS)


def ending(errors: Sequence[Error]) -> tuple[str, str]:
    """The status and message of a run that did not finish."""
    status, telling = _most_specific(errors)
    if not telling:
        return status, "the log stops before the end of the run, with no error"
    messages = (_message(*each) for each in telling[:_MOST_MESSAGES])
    last = next(messages)
    own = itertools.filterfalse(causes.is_consequence, itertools.chain([last], messages))
    return status, next(own, last)


def as_printed(errors: Sequence[Error]) -> list[str]:
    """The line that ended the run, if any. It enters an import's id, so it must never change."""
    return [printed for _, printed in _most_specific(errors)[1][:1]]


def _most_specific(errors: Sequence[Error]) -> tuple[str, list[tuple[Error, str]]]:
    """The status, and the errors that show it, the last first. Each has its words as printed."""
    for (status, _), pattern in zip(_ERRORS, _PATTERNS, strict=True):
        if telling := [
            (error, error.line[found.start() :].strip(": ")[:_LONGEST])
            for error in reversed(errors)
            if (found := pattern.search(error.line))
        ]:
            return status, telling
    return "incomplete", []


def _message(error: Error, printed: str) -> str:
    kind, _, announcement = printed.partition(": ")
    if not causes.is_wrapper(announcement):
        return printed
    # A launcher may start each line with its rank, and mix the lines of several.
    rank = re.sub(r"[\w.]*$", "", error.line.partition(printed)[0][-_LONGEST:])
    later = error.log[error.number : error.number + _MOST_LINES]
    lines = itertools.takewhile(
        lambda line: not _END_OF_A_MESSAGE.search(line),
        [line.removeprefix(rank) for line in later if line.startswith(rank)] or later,
    )
    cause = causes.cause_in("\n".join([announcement, *lines]))
    return f"{kind}: {cause}"[:_LONGEST]
