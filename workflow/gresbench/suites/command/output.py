"""Reads one process's output as it comes, in bounded memory."""

import re
import statistics
from array import array
from collections import defaultdict, deque
from collections.abc import Callable, Sequence

from gresbench.core.program import Pattern, Printed
from gresbench.suites.command import numbers

STATISTICS: dict[str, Callable[[Sequence[float]], float]] = {
    "mean": statistics.fmean,
    "median": statistics.median,
    "min": min,
    "max": max,
    "sum": sum,
}
_MOST_MATCHES = 1_000_000
_LONGEST_LINE = 2**20
_LAST_LINES, _LAST_CHARACTERS = 10, 1000
_LINE_END = re.compile(rb"[\r\n]")
_TERMINAL_CODES = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\([A-Z])|[\x00\x07]")
_ERROR = re.compile(r"(?<!ChildFailed)(?:Error|Exception): \S")


class _Matches:
    """Of one metric."""

    def __init__(self, pattern: Pattern) -> None:
        self._compiled, self._rule = re.compile(pattern["pattern"]), pattern.get("match", "last")
        self._is_rate = pattern.get("better") == "higher"
        self._widened = numbers.admitting_not_finite(pattern["pattern"])
        self._values = array("d")
        self.count = 0
        self.fault: str | None = None  # of a match that counts

    def read(self, line: str) -> None:
        pattern = self._widened if numbers.NOT_FINITE.search(line) else self._compiled
        for found in pattern.finditer(line):
            if found[1] is None:
                continue
            self.count += 1
            if self._rule == "last":
                self._values, self.fault = array("d"), None
            if self.fault or (self._rule == "first" and self.count > 1):
                continue
            try:
                self._values.append(numbers.read(found, self._is_rate))
            except ValueError as error:
                self.fault = str(error)
            if len(self._values) > _MOST_MATCHES:
                self.fault = f"over {_MOST_MATCHES:,} values; use `match: last`"

    @property
    def value(self) -> float:
        return STATISTICS[self._rule](self._values) if self._rule in STATISTICS else self._values[0]


class Output:
    def __init__(self, patterns: Sequence[Pattern]) -> None:
        self._matches = {pattern["name"]: _Matches(pattern) for pattern in patterns}
        self._unfinished: dict[int, bytes] = defaultdict(bytes)  # the last line of each stream
        self._lines: deque[str] = deque(maxlen=_LAST_LINES)
        self._error = ""  # a launcher such as torchrun prints a page after it

    def feed(self, stream: int, data: bytes) -> None:
        """No data is the end of the stream."""
        *lines, rest = _LINE_END.split(self._unfinished[stream] + (data or b"\n"))
        if len(rest) > _LONGEST_LINE:  # cut between words, so that no number is cut
            head, _, rest = rest.rpartition(b" ")
            lines.append(head)
        self._unfinished[stream] = rest[-_LONGEST_LINE:]
        for raw in filter(None, lines):
            line = _TERMINAL_CODES.sub("", raw.decode(errors="replace"))
            for matches in self._matches.values():
                matches.read(line)
            if line := line.strip()[-_LAST_CHARACTERS:]:
                self._lines.append(line)
                self._error = line if _ERROR.search(line) else self._error

    def fault(self) -> str | None:
        said = (f"{name} as {each.fault}" for name, each in self._matches.items() if each.fault)
        return next((f"printed {text}" for text in said), None)

    def last_lines(self) -> str:
        """As the end of a message, on one line."""
        if not self._lines:
            return "it printed nothing"
        text = " | ".join(self._lines)
        text = text if len(text) <= _LAST_CHARACTERS else "..." + text[-_LAST_CHARACTERS:]
        earlier = "" if self._error in text else f"it said: {self._error}; "
        return "".join(c if c.isprintable() else " " for c in f"{earlier}its output ends: {text}")

    def printed(self) -> Printed:
        """Call it only if there is no fault."""
        found = {name: each for name, each in self._matches.items() if each.count}
        values = {name: each.value for name, each in found.items()}
        return Printed(values, {name: found[name].count for name in found}, self.last_lines())
