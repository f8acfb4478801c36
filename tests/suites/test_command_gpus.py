"""Which GPUs a program gets, and whether it used them."""

import re
import subprocess
from dataclasses import replace
from pathlib import Path

import pytest

import gpu_stand_in
from command_entries import ENTRY, measure, shell
from gresbench.core.program import Node
from gresbench.machine import idleness
from gresbench.machine.samples import Sample
from gresbench.machine.visible import Visible
from gresbench.suites.command import report, variables
from helpers import a_record, cases_of


def readings_of(seconds, busy, memory=0):
    """Of a program that starts at 0. `busy` has the utilisation by the number of the reading."""
    return [
        Sample(at / 5, utilisation=busy.get(at, 0), memory_bytes=1 + memory * (at == 5))
        for at in range(-2, 5 * seconds + 7)
    ]


EARLIER_WORK = dict.fromkeys(range(-2, 5), 0.9)


@pytest.mark.parametrize(
    ("seconds", "busy", "memory", "verdict"),
    [
        (60, {2: 0.01}, 0, True),
        (3, {}, 0, False),
        (3, {}, 2**29, None),
        (60, {}, 2**29, False),
        (600, {-1: 0.01}, 0, False),
        (60, EARLIER_WORK, 0, False),
        (3, EARLIER_WORK, 0, None),
        (60, EARLIER_WORK | {9: 0.01}, 0, True),
    ],
)
def test_a_short_burst_counts_as_work_unless_it_came_before(seconds, busy, memory, verdict):
    readings = readings_of(seconds, busy, memory)
    assert idleness.have_worked([readings], 0, seconds) == [verdict]
    assert idleness.have_worked([readings[:4]], 0, seconds) == [None], "the readings stopped"


def test_a_gpu_that_was_only_opened_is_idle_beside_one_that_computes():
    work = (dict.fromkeys(range(20, 300), 0.9), {20: 0.03, 21: 0.03}, {20: 0.9})
    gpus = [readings_of(60, busy, 2**29) for busy in work]
    assert idleness.have_worked(gpus, 0, 60) == [True, False, True]


@pytest.mark.parametrize(
    ("busy", "said"),
    [
        ([0.01, 0.02], "2 GPUs worked for under 5%"),
        ([0.9, 0.1, None], "1 GPU worked far less"),
        ([0.9, 0.5], None),
    ],
)
def test_gpus_that_hardly_worked_give_a_note(busy, said):
    (case,) = cases_of(ENTRY)
    record = replace(a_record(case), telemetry=[{"utilisation": share} for share in busy])
    assert [said in note for note in report.SECTIONS.notes(record)] == [True] * bool(said)


@pytest.mark.parametrize("name", ["CUDA_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES"])
@pytest.mark.parametrize("is_amd", [False, True])
def test_either_mask_gives_each_process_its_own_gpu(name, is_amd):
    masks = Visible(2, is_amd).masks
    (case,) = cases_of(ENTRY | {"env": {name: "{gpu_ids}"}})
    node = Node(0, ["a"], "a:1", "gpu", ["4", "5"], masks, [], 1, on_slurm=False)
    places = variables.places(case.varied(devices=2), "per_device", node)
    seen = [
        variables.of_process(place, "per_device", node)
        | variables.of_entry(case.program["env"], place, node)
        for place in places
    ]
    assert [{each[mask] for mask in masks} for each in seen] == [{"4"}, {"5"}]


@pytest.mark.slow
def test_idle_and_busy_gpus(fake_jobs, tmp_path, monkeypatch):
    source = Path(gpu_stand_in.__file__).with_suffix(".c").read_text()
    source = source.replace("90 - *h", "*h == 1 ? 0 : 90")  # card 1 stays idle
    source = source.replace("(*h + 1ULL) << 30", "1ULL << 20")  # and no card is held
    for name in gpu_stand_in.NVIDIA:
        compiler = ["cc", "-shared", "-fPIC", "-o", name, "-x", "c", "-"]
        subprocess.run(compiler, input=source, text=True, check=True)

    def on(order, seconds, **target):
        for name, value in gpu_stand_in.environment(tmp_path, order).items():
            monkeypatch.setenv(name, value)
        monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "5,6,7")
        entry = shell(f"echo $CUDA_VISIBLE_DEVICES >>masks; sleep {seconds}; echo rate: 5")
        target = {"device_kind": "gpu", "devices_per_node": 2} | target
        return measure(entry, name=f"on{order}", **target)

    (busy,) = on("021", 2.2)
    assert (busy.status, busy.environment["device_name"]) == ("ok", "Made-up")
    assert [gpu["mean_power_watts"] for gpu in busy.telemetry] == pytest.approx([100, 300], 0.05)
    assert report.SECTIONS.notes(busy) == []
    (idle,) = on("01", 1.1)
    assert (idle.status, idle.result) == ("wrong_device", None)
    assert re.search(f"1 of 2 GPU.* stayed idle .*{gpu_stand_in.uuid(1)}", idle.message)
    (missing,) = on("0", 0)
    assert missing.status == "wrong_device"
    assert "asked for 2 GPUs but the job sees 1" in missing.message
    whole, sliced = on("04", 0, devices_per_node=[1, 2], each_device=True)[:2]
    assert (whole.result["unchecked_gpus"], sliced.status) == (0, "ok")
    assert "could not be checked" in report.SECTIONS.notes(sliced)[0]
    assert Path("masks").read_text().split()[:4] == ["5,6", "5,6", "5", "6"]
