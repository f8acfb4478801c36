"""`gresbench discover`, and reading what sinfo and users say of nodes."""

import random

import pytest
import yaml

from gresbench import cli
from gresbench.slurm import cluster, hostlist, pools
from helpers import plan_of

SINFO = """\
g01|gpu|gpu:a100:3(S:0-1),shard:a100:24(S:0-1)|96|500000|ib|mixed|2-00:00:00|up
g02|gpu|gpu:a100:2(S:0,1)|48|250000|ib|idle~|2-00:00:00|up
g03|gpu|gpu:a100:8|8|8000|ib|down*|2-00:00:00|up
g04|gpu|gpu:nvidia_l40s:1,gpu:2g.20gb:3(S:0),gpumem:no_consume:80G|32|128000|(null)|idle|2-00:00:00|up
g05|gpu|gpu:2|16|64000|(null)|allocated|2-00:00:00|up
g06|gpu|gpu:p100:2|16|64000|(null)|drained|2-00:00:00|up
g01|a100_debug|gpu:a100:3(S:0-1)|96|500000|ib|mixed|30:00|up
r01|rocm|gpu:mi250x:8|128|512000|(null)|idle|infinite|up
o01|old|gpu:k80:2|16|64000|(null)|idle|infinite|down
c01|cpu|(null)|128|512000|(null)|idle|infinite|up
"""


def discover(tmp_path, capsys, content, expect=0):
    (tmp_path / "sinfo.txt").write_bytes(content)
    assert cli.main(["discover", "--sinfo", str(tmp_path / "sinfo.txt")]) == expect
    printed = capsys.readouterr()
    return printed.err if expect else printed.out


def test_each_partition_and_gpu_type_becomes_a_target_with_a_fair_share(tmp_path, capsys):
    printed = discover(tmp_path, capsys, SINFO.encode())
    targets = yaml.safe_load(printed)["targets"]
    keys = ("gpu_type", "devices_per_node", "cpus_per_device", "mem_per_device")
    assert {name: [target.get(key) for key in keys] for name, target in targets.items()} == {
        "a100_debug": ["a100", [1, 2, 3], 32, "146G"],
        "gpu": [None, [1, 2], 8, "28G"],
        "gpu-2g.20gb": ["2g.20gb", [1], 8, "28G"],
        "gpu-a100": ["a100", [1, 2, 3], 24, "109G"],
        "gpu-l40s": ["nvidia_l40s", [1], 8, "28G"],
        "rocm-mi250x": ["mi250x", [1, 2, 4, 8], 16, "56G"],
    }
    assert (targets["gpu"]["nodelist"], targets["a100_debug"]["time_limit"]) == ("g05", 30)
    for note in (
        "# gpu-p100 is left out: its nodes (g06) are all drained",
        "# old-k80 is left out: its partition is down",
        "# gpu-a100: 1 of 3 nodes are down or drained",
        "# rocm-mi250x: AMD GPUs need a ROCm TensorFlow",
    ):
        assert note in printed

    planned, nodes = plan_of(on_slurm=True, targets=targets), cluster.parse(SINFO, "")
    for job in planned.jobs.values():
        assert pools.for_job(nodes, planned.targets[job.target], job)


@pytest.mark.parametrize(
    "saved",
    [
        SINFO.replace("\n", "\r\n").encode("utf-8-sig"),
        SINFO.encode("utf-16"),
        f"$ {cluster.COMMAND}\n{SINFO}\n\n".encode(),
        f"NODELIST|PARTITION|GRES|CPUS|MEMORY|FEATURES|STATE|TIMELIMIT|AVAIL\n{SINFO}".encode(),
        SINFO.replace("|gpu|", " | gpu* | ").replace("|96|", "|96+|").encode(),
    ],
)
def test_a_file_as_people_save_it_reads_like_a_clean_one(tmp_path, capsys, saved):
    assert discover(tmp_path, capsys, saved) == discover(tmp_path, capsys, SINFO.encode())


@pytest.mark.parametrize(
    ("content", "code", "message"),
    [
        ("PARTITION AVAIL TIMELIMIT\n", 2, "line 1: 'PARTITION AVAIL TIMELIMIT' is not a line of"),
        (SINFO[:-12], 2, "line 10"),
        ("", 2, "lists no node"),
        (SINFO.splitlines()[-1], 1, "no usable GPU"),
    ],
)
def test_what_gives_no_target_is_an_error(tmp_path, capsys, content, code, message):
    assert message in discover(tmp_path, capsys, content.encode(), expect=code)


@pytest.mark.parametrize(
    ("gres", "gpus"),
    [
        ("(null)", {}),
        ("gpu:0", {}),
        ("gpu:6(S:1-2)", {"": 6}),
        ("gpu:v100-sxm:4(S:0,2,5),license:no_consume:1", {"v100-sxm": 4}),
        ("gpu:t4:1(S:0),gpu:t4:2(S:1),mps:t4:300", {"t4": 3}),
        ("gpu:2080:4,gpumem:11G", {"2080": 4}),
        ("shard:8,gpu:1g.5gb+me:no_consume:7", {"1g.5gb+me": 7}),
    ],
)
def test_only_gpus_are_counted(gres, gpus):
    assert cluster.gpus_in(gres) == gpus


def test_host_lists_expand_and_compress():
    assert hostlist.expand("r[1-2]n[09-10], x") == ["r1n09", "r1n10", "r2n09", "r2n10", "x"]
    assert hostlist.compress(["n03", "n01", "n02", "n07", "m"]) == "m,n[01-03,07]"
    chance = random.Random(0)
    for _ in range(200):
        names = {
            chance.choice(["n", "a-1-", "g.x"])
            + chance.choice(["", "0"])
            + str(chance.randrange(12))
            for _ in range(chance.randrange(1, 20))
        }
        assert sorted(hostlist.expand(hostlist.compress(names))) == sorted(names)


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("b,a,n[3,1-2]", ["b", "a", "n3", "n1", "n2"]),
        ("n[01-100]", [f"n{number:02}" for number in range(1, 101)]),
        ("n1[8-10]", ["n18", "n19", "n110"]),
        ("n[1-2][3-4]", ["n13", "n14", "n23", "n24"]),
    ],
)
def test_host_lists_expand_as_scontrol_show_hostnames_does(text, names):
    assert hostlist.expand(text) == names


def test_no_text_follows_a_range_since_slurm_22_refuses_it():
    assert hostlist.compress(["n1-ib", "n2-ib"]) == "n1-ib,n2-ib"


def test_a_file_that_is_not_utf_8_is_refused(tmp_path, capsys):
    saved = SINFO.replace("rocm", "süd").encode("cp1252")
    assert "save it as UTF-8" in discover(tmp_path, capsys, saved, expect=2)


@pytest.mark.parametrize(
    "text", ["n[1-", "n[3-1]", "a b", "$(x)", "../n", "-w", "n[1-99999999999]"]
)
def test_a_bad_host_list_is_refused(text):
    with pytest.raises(ValueError, match="nodes"):
        hostlist.expand(text)


@pytest.mark.parametrize(
    ("constraint", "met"),
    [
        ("a&b", True),
        ("a,c", False),
        ("c|b", True),
        ("a|b&c", False),
        ("a|(b&c)", True),
        ("[c*1&a*1]", True),
    ],
)
def test_constraints_are_read_as_slurm_reads_them(constraint, met):
    assert pools.satisfies(frozenset("ab"), constraint) == met
