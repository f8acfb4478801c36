"""Amounts that people type, whose commas and points mean different things by country."""

import re
from collections.abc import Iterable
from typing import Any

from gresbench.keys import limits

_PLAIN = "write 2500 for 2,500 and 0.5 for 0,5, with no unit"


def plain_number(value: Any) -> Any:
    if value is None:
        raise ValueError("has no value; give one, or remove the key")
    text = str(value).strip()
    if re.fullmatch(r"[1-9]\d{0,2}\.\d{3}", text):
        raise ValueError(
            f"'{text}' could be {text.replace('.', '')} or {text}0; write one of those"
        )
    if not re.fullmatch(r"[-+]?(\d[\d_]*\.?\d*|\.\d+)([eE][-+]?\d+)?", text, re.ASCII):
        raise ValueError(f"'{limits.shortened(text)}' is not a plain number; {_PLAIN}")
    return text


def refuse_split_numbers(keys: Iterable[Any]) -> None:
    """Between braces, YAML reads 2,500 as the value 2 and the key 500."""
    for key in keys:
        if str(key)[:1].isdigit():
            name = limits.shortened(key)
            raise ValueError(f"the comma before '{name}' splits a number in two; {_PLAIN}")
