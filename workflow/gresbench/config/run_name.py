"""A run's name, in which `{date}` stands for the day of the invocation."""

import functools
from datetime import date
from typing import Annotated, Any

from pydantic import BeforeValidator

from gresbench.keys.limits import shortened
from gresbench.keys.values import Name

DATE = "{date}"


@functools.cache
def today() -> str:
    """Asked once, so that an invocation keeps its date past midnight."""
    return date.today().isoformat()


def as_typed(given: Any) -> Any:
    """YAML reads a name that is all in braces as a mapping with one key and no value."""
    if isinstance(given, dict) and len(given) == 1 and not any(given.values()):
        return f"{{{next(iter(given))}}}"
    return given


def _with_date(given: Any) -> Any:
    if not isinstance(given := as_typed(given), str):
        return given
    name = given.replace(DATE, today())
    if "{" in name or "}" in name:
        raise ValueError(
            f"'{shortened(given)}' may have braces only in {DATE}, which becomes {today()}"
        )
    return name


RunName = Annotated[Name, BeforeValidator(_with_date)]
