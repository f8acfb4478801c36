"""How much `import` takes. Each limit is checked before the work that it bounds."""

from gresbench.importers.reading import NotUnderstood

LINES = 1_000_000  # in a file
RUNS = 20_000  # in a log, where each rank's output counts as one
JSON_VALUES = 2_000_000  # in a notebook, or in a line of a JSON log
MIXED_STEPS = 5_000_000  # step lines times processes, where their lines are mixed with no label
FILES = 50_000  # in one import
FOLDER_DEPTH = 100


def check(count: int, limit: int, things: str) -> None:
    if count > limit:
        raise NotUnderstood(
            f"holds more than the limit of {limit:,} {things}; "
            "split it, or cut it down to the benchmark's own output"
        )
