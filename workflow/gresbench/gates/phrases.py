"""Pieces of the gates' sentences."""

from collections.abc import Sequence


def first_few(names: Sequence[str], most: int, separator: str = ", ") -> str:
    hidden = len(names) - most
    return separator.join(names[:most]) + (f" and {hidden:,} more" if hidden > 0 else "")
