"""The options of this suite's cases."""

from dataclasses import dataclass

from gresbench.core.case import Options

ANY_PRECISION, OWN_DATA = "any", "own"  # of a case: the program chooses them


@dataclass(frozen=True)
class CommandOptions(Options):
    command: str | None = None  # a hash of all that says what runs, and how it is read
