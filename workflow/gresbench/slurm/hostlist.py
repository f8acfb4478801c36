"""SLURM's short form for lists of nodes, such as gpu[01-04,07].

Measuring runs this with only its framework installed. ClusterShell's NodeSet also differs from
SLURM: it refuses n[01-100], reads n1[8-10] as 93 nodes, and writes n[1-2]-ib, which 22.05 refuses.
"""

import itertools
import math
import re
from collections.abc import Iterable

_MOST_NODES = 100_000
_ENTRY = re.compile(r"(?:[\w.-]|\[\d+(?:-\d+)?(?:,\d+(?:-\d+)?)*\])+", re.ASCII)


def expand(text: str) -> list[str]:
    """The names, in the order given. Raises ValueError with a message for the user."""
    names: list[str] = []
    for entry in re.findall(r"(?:[^,\[]|\[[^\]]*\]?)+", re.sub(r"\s*,\s*", ",", text.strip())):
        if not _ENTRY.fullmatch(entry) or entry[0] in ".-":
            raise ValueError(f"'{entry}' is not a list of nodes, such as gpu[01-04],gpu07")
        pieces = re.split(r"\[(.*?)\]", entry)
        choices = [_numbers(part) if index % 2 else [part] for index, part in enumerate(pieces)]
        if math.prod(map(len, choices)) > _MOST_NODES:
            raise ValueError(f"'{entry}' names too many nodes")
        names += map("".join, itertools.product(*choices))
    return list(dict.fromkeys(names))


def _numbers(ranges: str) -> list[str]:
    numbers: list[str] = []
    for first, _, last in (part.partition("-") for part in ranges.split(",")):
        span = range(int(first), int(last or first) + 1)
        if not span or span.stop - span.start > _MOST_NODES:
            raise ValueError(
                f"[{ranges}] must count upwards, through at most {_MOST_NODES:,} nodes"
            )
        numbers += (str(number).zfill(len(first)) for number in span)
    return numbers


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
