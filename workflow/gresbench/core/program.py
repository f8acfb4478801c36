"""A case that runs another program, and what a job gives that program on a node."""

from dataclasses import dataclass
from typing import Literal, NamedTuple, NotRequired, TypedDict


class Pattern(TypedDict):
    """How to read one metric from the output."""

    name: str
    pattern: str
    unit: str
    better: Literal["higher", "lower"]
    match: NotRequired[str]  # which of a process's matches counts
    combine: NotRequired[str]  # how the values of several processes become one


class Program(TypedDict):
    """As the config gives it, so with its placeholders. docs/command.md explains each key."""

    command: list[str]
    launch: str
    metrics: list[Pattern]  # the headline first
    env: NotRequired[dict[str, str | None]]  # None unsets it
    workdir: NotRequired[str]
    base_dir: NotRequired[str]
    modules: NotRequired[list[str]]
    python: NotRequired[str]
    container: NotRequired[str]
    time_limit: NotRequired[float]  # minutes


@dataclass(frozen=True)
class Surroundings:
    """Where a program finds its software. The worker stays outside, so needs none of it."""

    workdir: str
    wrapper: list[str]  # runs what follows it with the modules, and in the container
    python: str | None = None  # its folder comes first in PATH
    container: str | None = None
    isolated: bool = False  # from the packages in ~/.local


@dataclass(frozen=True)
class Node:
    """One node's part in the case."""

    rank: int
    hosts: list[str]  # of all the nodes
    master: str  # host:port, where the port is free
    device_kind: str
    gpu_ids: list[str]  # as the masks name them. Empty for CPU devices
    gpu_masks: list[str]  # the variables that choose GPUs
    cpus: list[list[int]]  # of each CPU device. Empty for GPUs
    cpus_per_device: int
    on_slurm: bool


class Printed(NamedTuple):
    """What one process printed."""

    values: dict[str, float]  # by metric, for those that it printed
    matches: dict[str, int]
    last_lines: str
