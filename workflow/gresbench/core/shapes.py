"""Checks values from JSON against their annotations, where pydantic may not be installed."""

import functools
import math
from collections.abc import Mapping
from dataclasses import is_dataclass
from types import UnionType
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints, is_typeddict

_hints = functools.cache(get_type_hints)


def require(value: Any, annotation: Any) -> None:
    """Raises ValueError. Keys that are absent, or that have no annotation, pass."""
    if (place := _misfit(value, annotation)) is not None:
        raise ValueError(f"`{place.lstrip('.')}` has an impossible value")


def _misfit(value: Any, annotation: Any) -> str | None:
    """The way to the first part that does not fit, such as .result.samples."""
    if annotation is Any:
        return None
    if annotation is float:
        return None if type(value) in (int, float) and math.isfinite(value) else ""
    if type(value) is annotation and not is_dataclass(value):
        return None
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin in (Union, UnionType):
        places = [_misfit(value, choice) for choice in arguments]
        return None if None in places else max(map(str, places), key=len)
    if origin is Literal:
        return None if value in arguments else ""
    parts: list[tuple[Any, Any, Any]]  # each with its key and annotation
    if origin is list and isinstance(value, list):
        parts = [(at, item, arguments[0]) for at, item in enumerate(value)]
    elif origin in (dict, Mapping) and isinstance(value, dict):
        parts = [(key, item, arguments[1]) for key, item in value.items()]
    elif type(value) is annotation or (is_typeddict(annotation) and isinstance(value, dict)):
        given = value if isinstance(value, dict) else vars(value)
        parts = [
            (key, given[key], hint) for key, hint in _hints(annotation).items() if key in given
        ]
    else:
        return ""
    for key, part, hint in parts:
        if (place := _misfit(part, hint)) is not None:
            return f".{key}{place}"
    return None
