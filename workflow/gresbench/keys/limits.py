"""How large a config and its plan may be. docs/limits.md lists these."""

from gresbench.core.errors import InputError

# A YAML or JSON text. Values and characters are counted with every alias written out.
FILE_BYTES = 2 * 2**20
DEPTH = 30
ENTRIES = 20_000
VALUES = 200_000
CHARACTERS = 10_000_000
DIGITS = 100

# One key.
REPEATS = 10_000
DEVICES_PER_NODE = 1_024
NODES = 100_000
CPUS = 100_000
LAYERS = 10_000
COUNT = 2**31 - 1
AMOUNT = 10**15
SLURM_NAME = 500
TEXT = 4_096
PATTERN = 100_000
PATTERN_SECONDS = 0.5

# A run, over all its targets.
LISTED_NODES = 1_000_000
CASES = 100_000
JOBS = 1_000_000
MEASUREMENTS = 10_000_000

_SHOWN = 60


class LimitError(InputError, ValueError):
    """Also a ValueError, so that pydantic adds the key's name to one that a validator raises."""


def check(amount: float, limit: int, what: str, way_out: str) -> None:
    """`what` states the amount, which goes where it has {}."""
    if amount > limit:
        shown = f"{amount:,.0f}" if amount < 10**18 else "over 10^18"
        raise LimitError(f"{what.replace('{}', shown)}, and the limit is {limit:,}; {way_out}")


def shortened(value: object) -> str:
    """For a message, which should not repeat a value of any length."""
    text = str(value)
    return text if len(text) <= _SHOWN else f"{text[:_SHOWN]}..."
