"""SLURM's short form for lists of nodes, such as gpu[01-04,07].

Measuring runs this with only its framework installed. ClusterShell's NodeSet also differs from
SLURM: it refuses n[01-100], reads n1[8-10] as 93 nodes, and writes n[1-2]-ib, which 22.05 refuses.
"""

import itertools
import math
import re
from collections.abc import Iterable, Iterator

MOST_NODES = 100_000
LONGEST_NAME = 255
_ENTRY = re.compile(r"(?:[\w.-]|\[\d+(?:-\d+)?(?:,\d+(?:-\d+)?)*\])+", re.ASCII)


class TooLargeError(ValueError):
    pass


def expand(text: str) -> list[str]:
    """The names, in the order given. Raises ValueError with a message for the user."""
    count(text)
    names: list[str] = []
    for pieces in _entries(text):
        choices = [_numbers(part) if index % 2 else [part] for index, part in enumerate(pieces)]
        names += map("".join, itertools.product(*choices))
    return list(dict.fromkeys(names))


def count(text: str) -> int:
    """Without writing the names out. One that is given twice counts twice."""
    total = 0
    for pieces in _entries(text):
        longest = sum(
            max(map(len, re.split("[,-]", part))) if index % 2 else len(part)
            for index, part in enumerate(pieces)
        )
        if longest > LONGEST_NAME:
            raise TooLargeError(
                f"'{_start_of(text)}' has a name of {longest:,} characters, and the limit is "
                f"{LONGEST_NAME}; put commas between names"
            )
        total += math.prod(
            sum(span.stop - span.start for span, _ in _spans(ranges)) for ranges in pieces[1::2]
        )
    if total > MOST_NODES:
        raise TooLargeError(
            f"'{_start_of(text)}' names {total:,} nodes, and the limit is {MOST_NODES:,}; "
            "check its ranges"
        )
    return total


def _entries(text: str) -> Iterator[list[str]]:
    """Each one's text, in turn with what is in its brackets."""
    tight = ",".join(part.strip() for part in text.split(","))
    for entry in re.findall(r"(?:[^,\[]+|\[[^\]]*\]?)+", tight):
        if not _ENTRY.fullmatch(entry) or entry[0] in ".-":
            raise ValueError(
                f"'{_start_of(entry)}' is not a list of nodes, such as gpu[01-04],gpu07"
            )
        yield re.split(r"\[(.*?)\]", entry)


def _spans(ranges: str) -> Iterator[tuple[range, int]]:
    """Each with the width of its numbers."""
    for first, _, last in (part.partition("-") for part in ranges.split(",")):
        if not (span := range(int(first), int(last or first) + 1)):
            raise ValueError(f"[{_start_of(ranges)}] must count nodes upwards, as in [01-04]")
        yield span, len(first)


def _numbers(ranges: str) -> list[str]:
    return [str(number).zfill(width) for span, width in _spans(ranges) for number in span]


def _start_of(text: str) -> str:
    return text if len(text) <= 60 else f"{text[:60]}..."


def compress(names: Iterable[str]) -> str:
    groups: dict[tuple[str, int], list[int]] = {}
    for name in sorted(set(names)):
        prefix = name.rstrip("0123456789")
        groups.setdefault((prefix, len(name) - len(prefix)), []).append(
            int(name[len(prefix) :] or 0)
        )
    return ",".join(_compress_group(*key, numbers) for key, numbers in groups.items())


def _compress_group(prefix: str, width: int, numbers: list[int]) -> str:
    if len(numbers) == 1:
        return f"{prefix}{numbers[0]:0{width}}" if width else prefix
    ranges = []
    for _, run in itertools.groupby(enumerate(numbers), lambda pair: pair[1] - pair[0]):
        first, *rest = (f"{number:0{width}}" for _, number in run)
        ranges.append(f"{first}-{rest[-1]}" if rest else first)
    return f"{prefix}[{','.join(ranges)}]"
