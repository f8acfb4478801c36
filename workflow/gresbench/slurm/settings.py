"""The settings of the cluster, its nodes and its partitions that sinfo does not show."""

import functools
import platform
import re

from gresbench.slurm import commands

Settings = dict[str, str]

# slurmd reports uname's word, unless a site gives it a word of its own, such as zen3.
_ARCHITECTURES = {
    **dict.fromkeys(("x86_64", "amd64"), "x86_64"),
    **dict.fromkeys(("aarch64", "arm64"), "aarch64"),
    **{name: name for name in ("ppc64le", "ppc64", "riscv64", "s390x")},
}


def of_cluster(seconds: int = commands.SECONDS) -> Settings:
    output = commands.run("scontrol", "show", "config", seconds=seconds)
    return {key: value.strip() for key, value in re.findall(r"(?m)^(\w+) *= (.*)", output)}


def of_partitions() -> dict[str, Settings]:
    return _show("partition", "PartitionName")


@functools.cache
def once() -> tuple[dict[str, Settings], dict[str, Settings]]:
    """Of nodes and of partitions, as they were at this process's first call."""
    return _show("node", "NodeName"), of_partitions()


def number(settings: Settings, key: str) -> int | None:
    """None if it is unset or UNLIMITED."""
    text = settings.get(key, "")
    return int(text) if text.isdecimal() else None


def architecture(node: Settings) -> str | None:
    """None for a node that has not started since slurmctld did, such as one that is powered off."""
    return _ARCHITECTURES.get(node.get("Arch", ""))


def own_architecture() -> str:
    return _ARCHITECTURES.get(platform.machine(), platform.machine())


def _show(kind: str, name: str) -> dict[str, Settings]:
    lines = commands.run("scontrol", "--all", "--oneliner", "show", kind).splitlines()
    # Of two equal keys the first counts, since free text such as a Reason comes last.
    rows = (dict(reversed(re.findall(r"(\w+)=(\S*)", line))) for line in lines)
    return {row[name]: row for row in rows if name in row}
