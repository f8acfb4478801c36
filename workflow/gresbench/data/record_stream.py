"""Deals a split's records to devices and their workers, and reads them in shuffled order."""

import math
import random
from collections import deque
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from gresbench.core.errors import InputError
from gresbench.data import tfrecord_reader
from gresbench.data.shards import Split
from gresbench.data.tfrecord_reader import RawRecord

# Both are for a device, and its workers divide them.
_SHARDS_AT_ONCE = 10
_SHUFFLE_BUFFER = 2048  # conversion has already shuffled the images across shards


class Section(NamedTuple):
    """Consecutive records of a shard. By default, all of them."""

    shard: Path
    start: int = 0
    stop: int | None = None


def part_of(split: Split, devices: int, rank: int) -> list[Section]:
    """What one device reads: whole shards, unless there are fewer shards than devices."""
    if not 0 <= rank < devices:
        raise ValueError(f"rank {rank} of {devices}")
    shards = [shard for shard in split.shards if shard.stat().st_size]
    if len(shards) >= devices:
        return [Section(shard) for shard in shards[rank::devices]]
    lengths = [tfrecord_reader.count_records(shard) for shard in shards]
    if (images := sum(lengths)) < devices:
        raise InputError(
            f"{split.folder} has fewer images than the {devices} devices; use more images"
        )
    start, stop = images * rank // devices, images * (rank + 1) // devices
    sections = []
    for shard, length in zip(shards, lengths, strict=True):
        if start < length and stop > 0:
            sections.append(Section(shard, max(start, 0), min(stop, length)))
        start, stop = start - length, stop - length
    return sections


def endless(
    part: list[Section], seed: str | None, worker: int = 0, workers: int = 1
) -> Iterator[RawRecord]:
    """One worker's records, read again on each pass. They are shuffled if there is a seed.

    All workers list the same passes over the part, and take the sections of that list in turn.
    So each has work, and each image comes equally often, however few the sections are.
    """
    sections = islice(_passes(part, seed), worker, None, workers)
    rng = random.Random(f"{seed}/{worker}/records")
    while True:
        one_pass = islice(sections, math.ceil(len(part) / workers))
        records = _interleaved(map(_read, one_pass), math.ceil(_SHARDS_AT_ONCE / workers))
        if seed is not None:
            records = _shuffled(records, math.ceil(_SHUFFLE_BUFFER / workers), rng)
        yield from records


def _passes(part: list[Section], seed: str | None) -> Iterator[Section]:
    rng = random.Random(f"{seed}/shards")
    while True:
        yield from part if seed is None else rng.sample(part, len(part))


def _read(section: Section) -> Iterator[RawRecord]:
    records = tfrecord_reader.records(*section)
    if (first := next(records, None)) is None:  # or an endless reader might never yield
        raise InputError(f"{section.shard} has lost records since the case began; restore it")
    yield first
    yield from records


def _interleaved(readers: Iterator[Iterator[RawRecord]], at_once: int) -> Iterator[RawRecord]:
    active = deque(islice(readers, at_once))
    while active:
        reader = active.popleft()
        if (record := next(reader, None)) is None:
            active.extend(islice(readers, 1))
        else:
            active.append(reader)
            yield record


def _shuffled(
    records: Iterator[RawRecord], buffer_size: int, rng: random.Random
) -> Iterator[RawRecord]:
    buffer = list(islice(records, buffer_size))
    for record in records:
        index = rng.randrange(buffer_size)
        yield buffer[index]
        buffer[index] = record
    rng.shuffle(buffer)
    while buffer:
        yield buffer.pop()
