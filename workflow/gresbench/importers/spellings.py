"""Refuses two different texts that become one name, such as the models UNet and UNet++.

Their figures would be pooled, or compared as if they were of one thing.
"""

from collections.abc import Iterable
from typing import NamedTuple

from gresbench.importers.reading import NotUnderstood, Reading
from gresbench.results.imports import Entry


class _Use(NamedTuple):
    written: str
    place: str


# By kind and name, the first use in a run.
Known = dict[tuple[str, str], _Use]


def of_stored(entries: Iterable[Entry]) -> Known:
    """Release 0.1.0 stored no spellings, so its entries add nothing."""
    return {
        (kind, name): _Use(written, f"{entry['imported_from']}, stored in {entry['file']}")
        for entry in entries
        for kind, name, written in entry.get("spellings", ())
    }


def extended(known: Known, source: str, readings: Iterable[Reading]) -> Known:
    """With one more file's spellings. Letter case does not matter."""
    known = dict(known)
    for reading in readings:
        for kind, name, written in reading.spellings:
            first = known.setdefault((kind, name), _Use(written, f"{source}:{reading.line}"))
            if first.written.lower() != written.lower():
                raise NotUnderstood(
                    f"line {reading.line}: {kind} '{written}' would be taken for "
                    f"'{first.written}' ({first.place}), since both become '{name}'; write them "
                    "alike if they are the same, or else make them differ in a letter or digit"
                )
    return known
