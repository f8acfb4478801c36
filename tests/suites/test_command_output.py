"""How the command suite reads a figure from a program's output, also in the docs' examples."""

import re
import sys

import pytest
import yaml

from command_entries import RATE, measure
from gresbench.suites.command.output import Output
from helpers import ROOT, cases_of


def read(pattern, *chunks, **more):
    output = Output([{"name": "x", "pattern": pattern, **more}])
    for chunk in (*chunks, b""):
        output.feed(1, chunk)
    return output.fault() or output.printed().values.get("x")


@pytest.mark.parametrize(
    ("pattern", "printed", "expected"),
    [
        (RATE, b"rate: 1,234.5", 1234.5),
        (RATE, b"rate: 1e3", 1000),
        (RATE, b"rate: 12.5.", 12.5),
        (RATE, b"rate: 12, loss: 3", 12),
        (RATE, b"\xff\x00rate: \x1b[1;32m7.5\x1b[0m\r\n", 7.5),
        (RATE, b"rate: 1\rrate: 2\rdone", 2),
        (RATE, b"nothing", None),
        (r"([\d.]+) it/s", b"at 1.5e+03 it/s", 1500),
        (r"([\d.]+) it/s", b"at 12,345,678 it/s", 12345678),
        (r".*([\d.]+) it/s", b"at 123.5 it/s", 123.5),
        (r"([\d.]+) it/s", b"rank-0 speed....4.5 it/s", 4.5),
        (r"step \d+, rate: ([\d.]+)", b"step 1, rate: 1,234.5", 1234.5),
        (r"^\w+,([\d.]+)", b"resnet,100,200", 100),
        (r"rate: (\S+)", b"rate: inf\nrate: -2", -2),
        (r"rate: (\S+)", b"rate: 2\nrate: nan", "not finite"),
        (RATE, b"rate: 1e999", "not finite"),
        (RATE, b"rate: 12,5", "'12,5', which is not a number"),
        (RATE, b"rate: 1.2k", "'1.2k', which is not a plain number"),
        (RATE, b"rate: 1:23.5", "not a plain number"),
        (RATE, "rate: 1\u202f234.5".encode(), 1234.5),
        (r"real\s+([\d.]+)", b"real\t2m3.456s", "'2m3.456s', which is not a plain number"),
        (r"real\s+([\d.]+)", b"real\t2m0.000s", "in one unit"),
        (r"([\d.]+)s$", b"real\t2m3.456s", "in one unit"),
        (r"0m([\d.]+)s", b"real\t1h0m3.456s", "in one unit"),
        (r"0m([\d.]+)s", b"real\t0m3.456s", 3.456),
        (r"took (\d+)", b"took 1h 2m", "in one unit"),
        (r"took (\d+)", b"took 1h02", "in one unit"),
        (r"took (\d+)", b"took 1s 250ms", "in one unit"),
        (r"took (\d+)", b"took 1 day, 2:03:04", "in one unit"),
        (r"took (\d+)", b"took 1-02:03:04", "in one unit"),
        (r"([\d.]+) seconds", b"2 minutes and 3.5 seconds", "in one unit"),
        (r"([\d.]+)elapsed", b"0.1system 2:03.45elapsed", "in one unit"),
        (r"([\d.]+) s$", b"opt-125m: 3.5 s", 3.5),
        (r"([\d.]+) s$", b"fft 3d 3.5 s", 3.5),
        (r"(\d+)ms/step", b"9/9 - 3s 20ms/step", 20),
        (r"([\d.]+) ?it/s", b"[01:02<00:00, 4.5it/s]", 4.5),
        (r"([\d.]+) samples/s", b"12:00:01 after 5m 100 samples/s", 100),
        (RATE, b"rate: 100.5\nrate: nan", "'nan', which is not finite"),
        (RATE, b"rate: 100.5\nrate:   -nan", "not finite"),
        (RATE, b"rate: 100.5 rate: +Inf", "not finite"),
        (r"[(]a\) (?:b|c) (?P<n>\d+\.\d\d)ms", b"(a) b 1.00ms\n(a) b infms", "not finite"),
        (r"(?i)([\d.]+) it/s", b"1 it/s\nInfinity it/s", "not finite"),
        (RATE, b"rate: nan\nrate: 2 loss: nan\nrate: info\nrate: INFO nan", 2),
    ],
)
def test_numbers_are_read_whole_or_refused(pattern, printed, expected):
    found = read(pattern, printed[:8], printed[8:])
    assert expected in found if isinstance(expected, str) else found == expected


def test_a_rate_after_a_colon_is_no_part_of_a_time():
    assert read(r"GPU \d:([\d.]+)", b"GPU 1:45.2", better="higher") == 45.2


def test_match_chooses_among_lines_and_an_endless_line_is_not_kept():
    lines = b"rate: 4\nrate: 1\nrate: 10\nrate: 3\n"
    expected = {"first": 4, "last": 3, "mean": 4.5, "median": 3.5, "min": 1, "max": 10, "sum": 18}
    assert {rule: read(RATE, lines, match=rule) for rule in expected} == expected
    for rule in expected:
        assert "not finite" in read(RATE, b"rate: inf\n", lines, b"rate: NaN", match=rule)
    output = Output([{"name": "x", "pattern": RATE}])
    for chunk in [b"x" * 2**19] * 8:
        output.feed(1, chunk)
    assert len(output._unfinished[1]) <= 2**20


def documented():
    blocks = re.findall(r"```yaml\n(- suite.*?)```", (ROOT / "docs/command.md").read_text(), re.S)
    return {entry["model"]: entry for block in blocks for entry in yaml.safe_load(block)}


@pytest.mark.parametrize(
    ("model", "line"),
    [
        ("all-reduce-1G", b"# Avg bus bandwidth    : 1.5 "),
        ("vllm-8b", b"Avg latency: 1.5 seconds"),
    ],
)
def test_the_documented_patterns_fit_what_the_tools_print(model, line):
    (case,) = cases_of(documented()[model] | {"devices": 1})
    assert read(case.program["metrics"][0]["pattern"], line) == 1.5


@pytest.mark.slow
def test_the_documented_torchrun_example_trains_on_two_devices(fake_jobs, capfd):
    entry = documented()["ddp"] | {"workdir": str(ROOT)}
    entry["command"] += ["--width=16", "--steps=5"]
    (record,) = measure(entry, devices_per_node=2, cpus_per_device=1)
    assert record.status == "ok", record.message
    assert f"samples/s: {record.throughput:.1f} on 2 devices" in capfd.readouterr().out
    assert "torch" in record.software["packages"]
    assert record.hardware[0]["python"] == sys.version.split()[0]
