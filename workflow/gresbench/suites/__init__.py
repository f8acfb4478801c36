"""The registry of suites. A suite is one folder, and each of its parts is loaded when asked for.

docs/architecture.md says what the parts are, and how to add a suite.
"""

import functools
import importlib
import importlib.util
from types import ModuleType

from gresbench.suites.suite import Suite

FOLDERS = {
    "cnn": "cnn",
    "keras": "keras",
    "rnn": "rnn",
    "ai-benchmark": "aibenchmark",
    "custom": "custom",
    "transformer": "transformer",
    "llm": "llm",
    "command": "command",
    "hardware": "hardware",
    "health": "health",
    "selftest": "selftest",
}
DEFAULT = "cnn"  # of an entry of `benchmarks` that names none


def get(name: str) -> Suite:
    suite: Suite = importlib.import_module(f"{__name__}.{FOLDERS[name]}").SUITE
    return suite


def part(name: str, part_name: str) -> ModuleType:
    """Such as `plan`, `report` or a framework's name."""
    return importlib.import_module(f"{__name__}.{FOLDERS[name]}.{part_name}")


@functools.cache
def has_part(name: str, part_name: str) -> bool:
    """False also for a suite that this release lacks, whose records must still open."""
    return name in FOLDERS and bool(
        importlib.util.find_spec(f"{__name__}.{FOLDERS[name]}.{part_name}")
    )
