"""Lines that tell why a tool stopped. They count only where the run did not finish."""

import re

# The most specific first. "ran out of memory" is not here: runs print it and go on.
_ERRORS = [
    ("oom", r"ResourceExhaustedError|Resource exhausted: |RESOURCE_EXHAUSTED: "),
    ("timeout", r"DUE TO TIME LIMIT"),
    ("failed", r"\b\w{0,40}(?:Error|Exception): |: F [\w/.]+:\d+\]|\bF\d{4} [\d:.]+ "),
    ("failed", r"Segmentation fault|\bAborted\b|\bKilled\b|oom[-_]kill|CANCELLED AT|Traceback \("),
]
_PATTERNS = [re.compile(pattern) for _, pattern in _ERRORS]
_ANY = re.compile("Error|Exception|xhausted|EXHAUSTED|LIMIT|F[ 0-9]|fault|Abort|ill|CANC|Traceb")


def is_error(line: str) -> bool:
    return bool(_ANY.search(line)) and any(pattern.search(line) for pattern in _PATTERNS)


def ending(error_lines: list[str]) -> tuple[str, str]:
    """The status and message of a run that did not finish."""
    for (status, _), pattern in zip(_ERRORS, _PATTERNS, strict=True):
        for line in reversed(error_lines):
            if found := pattern.search(line):
                return status, line[found.start() :].strip(": ")[:300]
    return "incomplete", "the log stops before the end of the run, with no error"
