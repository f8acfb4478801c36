"""The suite's tests, known without loading a framework."""

import importlib
from types import ModuleType

from gresbench.core.case import Case
from gresbench.core.interfaces import Layout

SUITE = "health"
VERSION = 1  # raise it when a change alters the work that a step does
ANY_PRECISION = "any"  # of all but burn
TESTS = ("burn", "links", "storage")
PARTS = {
    "links": ("host_to_device", "device_to_host", "device_to_device", "all_reduce", "node_pair"),
    "storage": ("read", "checkpoint", "small_files"),
}
PREFIXES = {"M": 2**20, "G": 2**30, "T": 2**40}


def size_in_bytes(size: str) -> int:
    return int(size[:-1]) * PREFIXES[size[-1]]


def part(test: str, part_name: str | None = None) -> ModuleType:
    """A test's folder, or a part of it, such as `plan` or a framework's name."""
    return importlib.import_module(".".join(filter(None, (__package__, test, part_name))))


def layout(case: Case) -> Layout:
    chosen: Layout = part(case.model).layout(case)
    return chosen
