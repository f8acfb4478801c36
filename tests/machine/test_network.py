import os
import socket
from pathlib import Path

import pytest

from gresbench.machine import network

HOST = socket.gethostname().split(".")[0]
IB = "NET/IB : Using [0]mlx5_0:1/IB [1]mlx5_1:1/IB [RO]; OOB ib0:192.0.2.1<0>"
MIXED = "NET/IB : Using [0]mlx5_0:1/IB [1]mlx5_1:1/RoCE [RO]; OOB ib0:192.0.2.1<0>"
CHANNEL = "Channel 00/0 : 0[0] -> 1[0] [send] via NET/IB/{}/GDRDMA"
GROUP = "comm 0x1 rank 0 nRanks 2 nNodes {} localRanks 1 localRank 0 MNNVL {}"


def log(*messages, pid=None):
    return "".join(f"{HOST}:{pid or os.getpid()}:7 [0] NCCL INFO {text}\n" for text in messages)


def settings():
    return {name: value for name, value in os.environ.items() if name.startswith("NCCL_DEBUG")}


@pytest.fixture(autouse=True)
def no_settings(monkeypatch):
    for name in settings():
        monkeypatch.delenv(name)


@pytest.mark.parametrize(
    ("messages", "transport"),
    [
        ([IB, "Using network IB", GROUP.format(2, 0)], "InfiniBand"),
        ([IB.replace("1/IB", "1/RoCE"), "Using network IB"], "RoCE"),
        ([IB.replace("1/IB", "1::0/IB"), "Using network IB"], "InfiniBand"),
        ([IB, "Using network Socket"], "TCP"),
        (["Using network AWS Libfabric"], "AWS Libfabric"),
        ([MIXED, "Using network IB", CHANNEL.format(1)], "RoCE"),
        ([MIXED, "Using network IB", CHANNEL.format(0), CHANNEL.format(2)], None),
        ([MIXED, "Using network IB"], None),
        ([IB, "Using network IB", GROUP.format(1, 1)], "NVLink"),
        ([IB, "Using network IB", GROUP.format(1, 0)], None),
        (["Using network IB"], None),
        ([IB], None),
    ],
)
def test_the_transport_is_the_one_that_nccl_chose(messages, transport):
    assert network.transport(log(*messages)) == transport


def test_nccl_is_told_to_log_its_start_to_a_file_of_this_process(tmp_path):
    folder = tmp_path / "100%host"
    folder.mkdir()
    with network.watching_nccl(folder) as transport:
        asked = settings()
        assert (asked["NCCL_DEBUG"], asked["NCCL_DEBUG_SUBSYS"]) == ("INFO", "INIT")
        assert transport() is None
        pattern = Path(asked["NCCL_DEBUG_FILE"])
        assert pattern.parent.name == "100%%host"
        name = pattern.name.replace("%h", HOST).replace("%p", str(os.getpid()))
        (folder / name).write_text(log("Using network Socket"))
    assert (transport(), settings()) == ("TCP", {})


@pytest.mark.parametrize("chosen", [{"NCCL_DEBUG": "WARN"}, {"NCCL_DEBUG_SUBSYS": "COLL"}])
def test_a_users_settings_are_left_alone(chosen, tmp_path, monkeypatch):
    monkeypatch.setenv(*next(iter(chosen.items())))
    with network.watching_nccl(tmp_path) as transport:
        assert (settings(), transport()) == (chosen, None)


def test_only_this_processs_lines_of_a_users_log_are_read(tmp_path, monkeypatch):
    monkeypatch.setenv("NCCL_DEBUG_FILE", str(tmp_path / "all.log"))
    others = log("Using network Socket", pid=os.getpid() + 1)
    (tmp_path / "all.log").write_text(others + log(IB, "Using network IB"))
    with network.watching_nccl(tmp_path) as transport:
        assert transport() == "InfiniBand"
