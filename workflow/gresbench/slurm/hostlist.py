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
    """Raises ValueError, with a message fit for a config's reader."""
    names: list[str] = []
    for entry in re.findall(r"(?:[^,\[]|\[[^\]]*\]?)+", re.sub(r"\s*,\s*", ",", text.strip())):
        if not _ENTRY.fullmatch(entry) or entry[0] in ".-":
            raise ValueError(f"'{entry}' is not a list of nodes, such as gpu[01-04],gpu07")
        pieces = re.split(r"\[(.*?)\]", entry)
        choices = [_numbers(own) if index % 2 else [own] for index, own in enumerate(pieces)]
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
    families: dict[tuple[str, int], list[int]] = {}
    for name in sorted(set(names)):
        stem = name.rstrip("0123456789")
        families.setdefault((stem, len(name) - len(stem)), []).append(int(name[len(stem) :] or 0))
    return ",".join(_family(*key, numbers) for key, numbers in families.items())


def _family(stem: str, width: int, numbers: list[int]) -> str:
    if len(numbers) == 1:
        return f"{stem}{numbers[0]:0{width}}" if width else stem
    ranges = []
    for _, run in itertools.groupby(enumerate(numbers), lambda pair: pair[1] - pair[0]):
        first, *rest = (f"{number:0{width}}" for _, number in run)
        ranges.append(f"{first}-{rest[-1]}" if rest else first)
    return f"{stem}[{','.join(ranges)}]"
