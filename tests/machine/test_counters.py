import pytest

import gpu_stand_in
from gresbench.machine.counters import NAMES, Counters

READ_TWICE = """
import json
from gresbench.machine import monitor
monitor.START_SECONDS = {patience}
with monitor.watching("gpu", {ordinals}) as watch:
    print(json.dumps([watch.counters(), watch.counters()]))
"""


@pytest.fixture(scope="module")
def libraries(tmp_path_factory):
    return gpu_stand_in.build(tmp_path_factory.mktemp("nvidia"))


def counters(libraries, ordinals, patience=30, **machine):
    code = READ_TWICE.format(ordinals=ordinals, patience=patience)
    readings, _ = gpu_stand_in.run(code, gpu_stand_in.environment(libraries, **machine))
    return [Counters(*pair) for pair in zip(*readings, strict=True)]


def test_each_gpu_has_its_own_counters(libraries):
    failing, sound = counters(libraries, [0, 1], order="20")
    rises = {"ecc_corrected": 7, "ecc_uncorrected": 1, "rows_uncorrected": 2, "pcie_replays": 500}
    assert {name: failing.rise(name) for name in rises} == rises
    assert (failing.latest("remap_pending"), failing.latest("nvlinks_up")) == (1, None)
    assert sound.after == dict.fromkeys(NAMES, 0) | {
        "rows_corrected": 3,
        "nvlinks_up": 2,
        "nvlinks_down": 1,
        "nvlink_replays": 0 + 1,
        "nvlink_recoveries": 10 + 11,
        "nvlink_crc_errors": 20 + 21 + 30 + 31,
    }


def test_newer_cards_give_nvlink_errors_as_fields(libraries):
    (gpu,) = counters(libraries, [0], lacks="nvmlDeviceGetNvLinkErrorCounter")
    names = ("nvlink_replays", "nvlink_recoveries", "nvlink_crc_errors")
    assert [gpu.latest(name) for name in names] == [201, 401, 601]


def test_a_counter_that_is_not_offered_is_not_zero(libraries):
    calls = ("TotalEccErrors", "RemappedRows", "NvLinkErrorCounter", "FieldValues")
    (gpu,) = counters(libraries, [0], lacks=" ".join(f"nvmlDeviceGet{call}" for call in calls))
    known = {name for name in NAMES if gpu.rise(name) is not None}
    assert known == {"pcie_replays", "nvlinks_up", "nvlinks_down"}


def test_a_mig_slice_has_its_cards_counters(libraries):
    (gpu,) = counters(libraries, [0], order="4")
    assert gpu.latest("rows_corrected") == 3


@pytest.mark.parametrize("fault", ["crashes", pytest.param("hangs", marks=pytest.mark.slow)])
def test_a_driver_that_fails_gives_no_counts(libraries, fault):
    (gpu,) = counters(libraries, [0], patience=2, **{fault: "nvmlDeviceGetRemappedRows"})
    assert gpu.before == gpu.after == dict.fromkeys(NAMES)


def test_a_counter_that_was_reset_has_no_rise():
    assert Counters({"pcie_replays": 9}, {"pcie_replays": 2}).rise("pcie_replays") is None
