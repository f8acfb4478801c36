"""The suite's tests, known without loading a framework."""

import importlib
from types import ModuleType

from gresbench.core.case import Case
from gresbench.core.interfaces import Layout

SUITE = "health"
VERSION = 1  # raise it when a change alters the work that a step does
ANY_PRECISION = "any"  # of all but burn
TESTS = ("burn", "links", "storage")


def part(test: str, part_name: str | None = None) -> ModuleType:
    """A test's folder, or a part of it, such as `plan` or a framework's name."""
    return importlib.import_module(".".join(filter(None, (__package__, test, part_name))))


def layout(case: Case) -> Layout:
    chosen: Layout = part(case.model).layout(case)
    return chosen
