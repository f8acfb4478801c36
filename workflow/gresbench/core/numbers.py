"""Numbers as people type them. One that can be read in two ways is refused."""

import re
from collections.abc import Iterable

_MARKS = {
    ".": re.compile(r"(?:\d{1,12}|[1-9]\d{0,2}(?:[, ]\d{3}){1,3})(?:\.\d+)?(?:[eE][+-]?\d)?"),
    ",": re.compile(r"(?:\d{1,12}|[1-9]\d{0,2}(?:[. ]\d{3}){1,3})(?:,\d+)?(?:[eE][+-]?\d)?"),
}


def _values_by_mark(cell: str) -> dict[str, float]:
    """The cell's value under each decimal mark with which it is a valid number."""
    cell = re.sub(r"[\s'\u2019]", " ", cell)
    cell = re.sub(r"(?<=[eE][+-])0(?=\d)", "", cell)
    return {
        mark: float(re.sub(rf"[^\d{mark}eE+-]", "", cell).replace(",", "."))
        for mark, pattern in _MARKS.items()
        if pattern.fullmatch(cell)
    }


def decimal_mark(column: Iterable[str]) -> str | None:
    """The column's decimal mark, if some cells allow only that one and none needs the other."""
    proven = {next(iter(values)) for values in map(_values_by_mark, column) if len(values) == 1}
    return proven.pop() if len(proven) == 1 else None


def read(cell: str, mark: str | None) -> float:
    """Raises a ValueError that says what to write instead."""
    by_mark = _values_by_mark(cell)
    values = sorted({by_mark[mark]} if mark in by_mark else set(by_mark.values()))
    if len(values) > 1:
        low, high = values
        raise ValueError(f"could be {low:g} or {high:.0f}; write {low:.4f} or {high:.0f}")
    if not values or values[0] < 1e-9:
        raise ValueError("is not a number above zero; write one such as 1234.5")
    return values[0]


def read_count(cell: str, mark: str | None) -> int:
    """A count is whole, so 1,024 has one reading. 1,000 still has two."""
    whole = [value for value in _values_by_mark(cell).values() if value >= 1 and value.is_integer()]
    value = whole[0] if len(whole) == 1 and mark is None else read(cell, mark)
    if not value.is_integer():
        raise ValueError("is not whole")
    return int(value)
