"""What every suite says of itself, as `SUITE` in its folder's __init__.py."""

from dataclasses import dataclass

from gresbench.core.case import DEFAULT_FRAMEWORK


@dataclass(frozen=True)
class Suite:
    # Raise it when a change to the measuring code changes the suite's figures, and never for a
    # refactor. Case ids stay, but measurements by two methods are neither pooled nor compared.
    method: int
    # Each is the name of a part of the folder. The first is the default.
    frameworks: tuple[str, ...] = (DEFAULT_FRAMEWORK,)
    # What its data sets hold: images, arrays or text.
    data_kind: str | None = None
