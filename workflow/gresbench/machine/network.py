"""The transport that NCCL chose between hosts, read from its own log."""

import os
import re
import socket
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

_LINK_LAYERS = {"IB": "InfiniBand", "RoCE": "RoCE"}
_MAX_CHARACTERS = 16 << 20  # a user's log may hold every collective; the choice comes first


@contextmanager
def watching_nccl(folder: Path) -> Iterator[Callable[[], str | None]]:
    """Enter before NCCL starts. Yields a function that names this process's transport."""
    added = {}
    # With a user's subsystems, INFO could log inside the timed loop.
    if not (os.environ.get("NCCL_DEBUG") or os.environ.get("NCCL_DEBUG_SUBSYS")):
        added = {"NCCL_DEBUG": "INFO", "NCCL_DEBUG_SUBSYS": "INIT"}
        if not os.environ.get("NCCL_DEBUG_FILE"):
            name = f"nccl-%h-%p-{uuid.uuid4().hex[:8]}.log"
            added["NCCL_DEBUG_FILE"] = f"{str(folder.absolute()).replace('%', '%%')}/{name}"
    before = {name: os.environ[name] for name in added if name in os.environ}
    os.environ.update(added)
    pattern = os.environ.get("NCCL_DEBUG_FILE")
    try:
        yield lambda: transport(_lines_of_this_process(pattern)) if pattern else None
    finally:
        for name in added:
            os.environ.pop(name, None)
        os.environ.update(before)


def _lines_of_this_process(pattern: str) -> str:
    """A user's file may be shared by ranks, or be left from an earlier job."""
    host, pid = socket.gethostname().split(".")[0], str(os.getpid())
    fields = {"%%": "%", "%h": host, "%p": pid}
    path = Path(re.sub("%[%hp]", lambda found: fields[found[0]], pattern))
    ours = re.compile(rf"(?<![\w-]){re.escape(host)}:{pid}:\d+ ")
    try:
        if not path.is_file():  # reading /dev/stdout could block
            return ""
        with path.open(errors="replace") as log:
            return "".join(filter(ours.search, log.readlines(_MAX_CHARACTERS)))
    except OSError:
        return ""


def transport(log: str) -> str | None:
    # NCCL names a network even where it needs none. Hosts joined by NVLink count as one node.
    groups = set(re.findall(r" nNodes (\d+) localRanks \d+ localRank \d+ MNNVL (\d)", log))
    if groups and all(nodes == "1" for nodes, _ in groups):
        return "NVLink" if ("1", "1") in groups else None
    networks = set(re.findall(r"NCCL INFO Using network (.*\S)", log))
    if len(networks) != 1:
        return None
    network: str = networks.pop()
    if network == "IB":
        return _link_layer(log)
    return "TCP" if network == "Socket" else network


def _link_layer(log: str) -> str | None:
    """NCCL calls both InfiniBand and RoCE "IB"; only its list of ports tells them apart."""
    listed = " ".join(re.findall(r"NET/IB : Using(.*)", log))
    # [0]mlx5_0:1/IB, where newer releases may put more numbers after the port's.
    ports = re.findall(r"\[(\d+)\] ?[^\s/]+/(\w+)", listed)
    layers = {layer for _, layer in ports}
    if len(layers) > 1 and "{" not in listed:  # braces: merged ports, which are numbered apart
        by_number = dict(ports)
        layers = {by_number.get(number) for number in re.findall(r"via NET/IB/(\d+)", log)}
    return _LINK_LAYERS.get(layers.pop()) if len(layers) == 1 else None
