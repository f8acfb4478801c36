"""Logs of nccl-tests, in each layout that its source has had."""

import pytest

from gresbench import cli
from gresbench.importers import naming, nccl
from gresbench.importers.reading import NotUnderstood

FOOT = "# Out of bounds values : 0 OK\n# Avg bus bandwidth    : 9.1\n#\n"
NEW = "size count type redop root time algbw busbw #wrong time algbw busbw #wrong"
MIB = 2**20


def log(*, ranks=4, factor=1.5, lead="sum -1", share=1, checks=("0", "0"), heading=NEW, pid=70):
    """Sizes of 0, 8, 1M and 2M, which take 100 us out-of-place and 80 us in-place."""
    lines = ["# nThread 1 nGpus 1 minBytes 8 maxBytes 2097152 step: 2(factor)", "# Using devices"]
    lines += [
        f"#  Rank {rank:2} Group  0 Pid {pid} on 7n{rank // 2} device {rank % 2} [0x1a] Acme G1"
        for rank in range(ranks)
    ]
    lines += ["NCCL version 2.19.3+cuda12.2", f"#  {heading}", "#  (B)  (elements)  (us)  (GB/s)"]
    for size in (0, 8, MIB, 2 * MIB):
        halves = (
            f"  {time:.2f}  {size / time / 1e3:.2f}  {size / time / 1e3 * factor:.2f}  {check}"
            for time, check in zip((100, 80), checks, strict=True)
        )
        lines.append(f"  {size}  {size // 4 // share}  float  {lead}{''.join(halves)}")
    return "\n".join([*lines, FOOT])


def read(text):
    return nccl.parse(text.split("\n"), [])


def rows(text):
    entries = naming.entries(read(text), "log", naming.Labels())
    return [row for entry in entries for row in entry["rows"]]


def outcomes(text):
    return [(row.get("size_bytes"), row["status"], row.get("throughput")) for row in rows(text)]


def metrics(row):
    return {metric["name"]: metric["value"] for metric in row["metrics"]}


GOOD = [(8, "ok", 0.00015), (MIB, "ok", 19.66), (2 * MIB, "ok", 39.32)]


def test_each_size_is_a_case_with_the_better_of_its_two_bandwidths():
    assert outcomes(log()) == GOOD
    row = rows(log())[-1]
    stem = "hardware/all_reduce/ceiling/any/synthetic/b1"
    assert row["case"] == f"{stem}/4dev-2nodes/size=2M,tool=nccl-tests"
    assert (row["host_list"], row["device_name"]) == ("7n0,7n1", "Acme G1")
    assert metrics(row) == {
        "bus_bandwidth": 39.32,
        "bus_bandwidth_out_of_place": 31.46,
        "bus_bandwidth_in_place": 39.32,
        "time_us": 80,
        "wrong_results": 0,
    }
    assert read(log())[0].version == "2.19.3"
    assert read(log())[0].remarks == ["line 1: left out 1 of 4 rows, whose bandwidth is 0"]


def prefixed(text, prefix):
    return "".join(prefix + line for line in text.splitlines(True))


MESSAGE = "7n1:70:71 [0] NCCL INFO Channel 00 : 0 1 2 3\n"
OLD = "size count type redop time algbw busbw error time algbw busbw error"


@pytest.mark.parametrize(
    "text",
    [
        log(heading=OLD, lead="sum", checks=("2e-07", "0e+00")),
        log(checks=("N/A", "N/A")),
        log(heading=NEW + " timestamp", checks=("0", "0  2026-01-05 10:00:00")),
        log(heading=NEW.replace("#wrong", "#wrong i_min i_max"), checks=("0 77 99", "0 77 99")),
        log().replace("sum -1", "sum -1" + MESSAGE),
        log().replace("  80.00", MESSAGE + MESSAGE + "  80.00"),
        prefixed(log().replace("  80.00", MESSAGE + "  80.00"), " 0: "),
        prefixed(log().replace("  80.00", "[1,0]<stdout>:  80.00"), "[1,0]<stdout>:"),
        prefixed(log().replace("  80.00", MESSAGE + "  80.00"), "2026-01-05T10:00:00Z "),
    ],
)
def test_layouts_prefixes_and_messages_change_no_figure(text):
    assert outcomes(text) == GOOD
    assert [row["case"] for row in rows(text)] == [row["case"] for row in rows(log())]


def test_the_first_release_gave_milliseconds():
    text = """# Using devices
#   Rank  0 on n1 device  0 [0x04] Acme G1
#   Rank  1 on n1 device  1 [0x05] Acme G1
#  bytes  N  type  root  time  algbw  busbw  res
  4000000  1000000  float  0  0.500  8.00  8.00  0e+00
 Out of bounds values : 0 OK
"""
    [row] = rows(text)
    assert (row["model"], row["throughput"], metrics(row)["time_us"]) == ("broadcast", 8, 500)


def test_the_cpus_time_gives_no_bandwidth():
    text = log(heading=NEW.replace("time", "cputime"))
    assert outcomes(text) == GOOD[1:]
    assert "time_us" not in metrics(rows(text)[0])


def test_unchecked_values_are_not_counted_as_right():
    assert "wrong_results" not in metrics(rows(log(checks=("N/A", "N/A")))[0])


@pytest.mark.parametrize(
    ("model", "signs"),
    [
        ("all_reduce", {"ranks": 2, "factor": 1}),
        ("sendrecv", {"ranks": 2, "factor": 1, "checks": ("0", "N/A")}),
        ("unknown", {"ranks": 2, "factor": 1, "checks": ("N/A", "N/A")}),
        ("reduce", {"factor": 1, "lead": "sum 0"}),
        ("broadcast", {"factor": 1, "lead": "none 0"}),
        ("reduce_scatter", {"factor": 0.75, "share": 4}),
        ("all_gather", {"factor": 0.75, "share": 4, "lead": "none -1"}),
        ("alltoall", {"factor": 0.75, "share": 4, "lead": "none -1", "checks": ("0", "N/A")}),
        ("unknown", {"factor": 0.75, "share": 4, "lead": "none 0"}),
    ],
)
def test_the_table_tells_the_collective(model, signs):
    assert {row["model"] for row in rows(log(**signs))} == {model}


def test_tests_of_an_unknown_collective_pool_only_once_it_is_named():
    one, other = (log(factor=0.75, share=4, lead="none 0", pid=pid) for pid in (1, 2))
    assert len({row["case"] for row in rows(one + other)}) == 6
    named = f"+ mpirun ./gather_perf -b 8\n{one}# Collective test starting: gather_perf\n{other}"
    assert len({row["case"] for row in rows(named)}) == 3


def test_other_settings_make_other_cases():
    others = [
        log().replace("float", "half"),
        log().replace("sum", "max"),
        log().replace("(factor)", "(factor) agg iters: 1 graph: 10"),
        "NCCL_ALGO=Tree ./all_reduce_perf\n" + log(),
    ]
    assert len({row["case"] for row in rows(log() + "".join(others))}) == 15


@pytest.mark.parametrize(
    ("text", "count"),
    [
        (log().replace("39.32  0", "39.32  1.2e+06"), "1200000 wrong values"),
        (log(checks=("3", "2")).removesuffix(FOOT), "20 wrong values"),
        (log(heading=OLD, lead="sum").replace("0 OK", "2 FAILED"), "in 2 of its checks"),
    ],
)
def test_no_row_of_a_test_with_wrong_values_is_ok(text, count):
    found = rows(text)
    assert "ok" not in {row["status"] for row in found}
    assert count in found[0]["message"]
    assert "39.32 GB/s" in found[0]["message"]
    assert "19.66 GB/s" in found[1]["notes"]


@pytest.mark.parametrize(
    ("ending", "status"),
    [
        ("", "incomplete"),
        ("slurmstepd: error: *** STEP 5.0 ON n CANCELLED AT 10:41 DUE TO TIME LIMIT", "timeout"),
        ("7n0: Test NCCL failure common.cu:9 'unhandled system error'\n", "failed"),
    ],
)
def test_a_test_that_stops_keeps_its_whole_rows_and_says_why(ending, status):
    cut = log().partition("  80.00  26.21")[0] + ending
    assert outcomes(cut) == [*GOOD[:2], (2 * MIB, status, None)]
    assert read(cut)[0].id in read(log())[0].earlier_ids


def test_a_test_with_no_foot_is_unfinished_in_a_case_that_a_baseline_has():
    assert outcomes(log().removesuffix(FOOT)) == [*GOOD, (2 * MIB, "incomplete", None)]


def test_cycles_are_one_run():
    last_row = log().splitlines(True)[-4]
    assert outcomes(log().replace(FOOT, last_row + FOOT)) == [*GOOD, GOOD[-1]]


def test_a_damaged_row_is_not_passed_over():
    assert (MIB, "incomplete", None) in outcomes(log().replace("13.11", "1#.11"))


def test_one_rank_has_no_bus():
    assert outcomes(log(ranks=1, factor=0)) == [(None, "unsupported", None)]


def test_a_list_of_ranks_that_lost_its_end_gives_no_device_count():
    assert {row.get("devices") for row in rows(log(ranks=4, factor=1.75))} == {None}


def test_tests_that_ran_at_once_need_labels():
    one, other = log(), log(pid=9).replace("Acme G1", "Acme G2")

    def mixed(*texts):
        return "".join(map("".join, zip(*(text.splitlines(True) for text in texts), strict=True)))

    labelled = mixed(prefixed(one, "0: "), prefixed(other, "1: "))
    assert outcomes(labelled) == GOOD * 2
    assert [row["target"] for row in rows(labelled)] == ["acme-g1"] * 3 + ["acme-g2"] * 3
    for text in (mixed(one, other), mixed(one, other).partition("# Out of")[0]):
        with pytest.raises(NotUnderstood, match="several tests are mixed"):
            read(text)


def test_wrong_values_fail_both_gates_even_where_the_baseline_lacks_the_case(tmp_path, capsys):
    logs = {"old": log(), "new": log(pid=90) + log(ranks=2, factor=1, checks=("0", "512"))}
    for name, text in logs.items():
        (path := tmp_path / f"{name}.out").write_text(text)
        cli.main(["import", str(path), "--into", str(tmp_path / name)])
    for gate in (["compare", str(tmp_path / "old")], ["accept"]):
        capsys.readouterr()
        assert cli.main([*gate, str(tmp_path / "new")]) == 1
        assert "wrong" in capsys.readouterr().out
