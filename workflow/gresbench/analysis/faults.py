"""A fault that a suite reads from its own measurements, beyond what their headlines show."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Fault:
    """`accept` gives its verdict to the node or GPU, and the report lists it among the findings."""

    verdict: Literal["failed", "slow", "undecided"]
    kind: str  # such as wrong_results or slow_path. One cause is one fault, over all its cases
    sentence: str  # the evidence, with its figures. It does not name the place
    remedy: str
    target: str
    hosts: tuple[str, ...]  # several for a path between nodes, which blames none of them
    cases: tuple[str, ...]  # the names of those that show it
    device: int | None = None  # its place in the `gpus` of these cases' records
