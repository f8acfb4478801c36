import os
import time

import pytest

import gpu_stand_in
from gpu_stand_in import uuid
from gresbench.machine import monitor

GIB = 1 << 30

# In a daemonic child of multiprocessing, which is the least that a caller may be.
WATCH = """
import json, multiprocessing, os, pathlib, sys, time
from gresbench.machine import monitor, samples, sysfs
samples.LAG_SECONDS, samples.MIN_SECONDS = 0.25, 0.5
{before}

def main():
    with monitor.watching("gpu", {ordinals}) as watch:
        start = time.perf_counter()
        {during}
        time.sleep({seconds})
        windows = [(start, time.perf_counter())]
        summary = watch.summary(windows)
    assert watch.summary(windows) == summary
    assert "libcuda" not in open("/proc/self/maps").read()
    try:
        os.waitpid(-1, os.WNOHANG)
    except ChildProcessError:
        print(json.dumps([watch.gpus(), summary, windows[0][1] - start], allow_nan=False))

child = multiprocessing.get_context("fork").Process(target=main, daemon=True)
child.start()
child.join()
sys.exit(child.exitcode)
"""


@pytest.fixture(scope="module")
def libraries(tmp_path_factory):
    return gpu_stand_in.build(tmp_path_factory.mktemp("nvidia"))


def watch(folder, ordinals, seconds=0.0, before="", during="", **machine):
    code = WATCH.format(ordinals=ordinals, seconds=seconds, before=before, during=during)
    answer, errors = gpu_stand_in.run(code, gpu_stand_in.environment(folder, **machine))
    return *answer, errors


def known(values):
    return {key: value for key, value in values.items() if value is not None}


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(f"{text}\n")
    return f"sysfs.ROOT = pathlib.Path({str(folder)!r})"


def test_each_gpu_is_described_in_cudas_order_not_nvmls(libraries, tmp_path):
    files = {"abcd:1b:00.0/numa_node": 0, "abcd:1b:00.0/local_cpulist": "0-7"}
    write(tmp_path / "bus/pci/devices", files | {"abcd:2b:00.0/numa_node": -1})
    gpus, *_ = watch(libraries, [0, 1, 2], order="120", before=write(tmp_path, {}))
    assert [gpu["uuid"] for gpu in gpus] == [uuid(1), uuid(2), uuid(0)]
    assert gpus[0] == {
        "name": "Made-up",
        "uuid": uuid(1),
        "serial": "1650000000001",
        "memory_bytes": 80 * GIB,
        "driver": "595.80",
        "cuda_driver": "12.8",
        "power_limit_watts": 450,
        "pci_bus_id": "abcd:1b:00.0",
        "max_pcie_generation": 5,
        "card_pcie_generation": 6,
        "max_pcie_width": 16,
        "mig": False,
        "topology": {"links": ["self", "SYS", "NVLink"], "numa_node": 0, "cpu_affinity": "0-7"},
    }
    assert known(gpus[1]["topology"]) == {"links": ["SYS", "self", "SYS"]}


def test_a_window_is_summarised_for_the_gpus_in_use(libraries):
    _, (throttled, idle), seconds, errors = watch(libraries, [1, 2], 2, order="120")
    assert throttled.pop("samples") >= 3
    assert throttled == {
        "uuid": uuid(2),
        "utilisation": 0.88,
        "peak_memory_bytes": 3 * GIB,
        "sm_clock_mhz": 1500,
        "min_sm_clock_mhz": 1500,
        "memory_clock_mhz": 2500,
        "max_temperature_c": 62,
        "mean_power_watts": pytest.approx(300, rel=0.1),
        "energy_joules": pytest.approx(300 * seconds, rel=0.1),
        "throttle_reasons": ["sw_power_cap", "sw_thermal_slowdown"],
        "sw_thermal_share": 1,
        "pcie_generation": 4,
        "pcie_width": 8,
    }
    assert (idle["uuid"], idle["throttle_reasons"], errors) == (uuid(0), [], "")


def test_a_mig_slice_is_never_given_its_cards_figures(libraries):
    gpus, summaries, *_ = watch(libraries, [0, 1], 1.5, order="43")
    assert [(gpu["mig"], gpu["uuid"], gpu["memory_bytes"]) for gpu in gpus] == [
        (True, uuid(4), 10 * GIB),
        (True, None, None),  # CUDA named only the card
    ]
    assert [summary["peak_memory_bytes"] for summary in summaries] == [5 * GIB, None]
    for gpu, summary in zip(gpus, summaries, strict=True):
        assert gpu["power_limit_watts"] is None
        assert not {"utilisation", "mean_power_watts", "energy_joules"} & set(known(summary))
        assert (gpu["pci_bus_id"], summary["sm_clock_mhz"]) == ("abcd:3b:00.0", 1500)


def test_what_a_device_does_not_offer_is_empty_and_the_rest_is_kept(libraries):
    calls = ("TotalEnergyConsumption", "UtilizationRates", "CurrentClocksThrottleReasons")
    calls += ("EnforcedPowerLimit", "MigMode", "P2PStatus")
    lacks = " ".join(f"nvmlDeviceGet{call}" for call in calls)
    (gpu, _), (summary, _), seconds, _ = watch(libraries, [0, 1], 2, lacks=lacks)
    assert (gpu["power_limit_watts"], gpu["mig"]) == (None, False)
    assert gpu["topology"]["links"] == ["self", None]
    assert set(summary) - set(known(summary)) == {
        "utilisation",
        "throttle_reasons",
        "sw_thermal_share",
    }
    assert summary["energy_joules"] == pytest.approx(50 * seconds)


def test_an_ordinal_that_cuda_does_not_know_is_not_guessed(libraries):
    gpus, *_ = watch(libraries, [0, 1], order="2")
    assert [(gpu["uuid"], gpu["name"]) for gpu in gpus] == [(uuid(2), "Made-up"), (None, None)]


@pytest.mark.parametrize(
    ("trouble", "why"),
    [
        ({"hangs": "cuInit", "before": "monitor.START_SECONDS = 0.3"}, "does not answer"),
        ({"crashes": "nvmlInitWithFlags"}, "has died"),
        ({"lacks": "cuInit"}, "cuInit failed"),
        ({"lacks": "nvmlInitWithFlags"}, "Not Supported"),
        ({"before": "sys.modules['pynvml'] = None"}, "pynvml"),
    ],
)
def test_a_driver_that_fails_at_the_start_gives_empty_values(libraries, trouble, why):
    [gpu], [summary], _, errors = watch(libraries, [0], **trouble)
    assert ("uuid" in gpu, known(gpu), known(summary)) == (True, {}, {"samples": 0})
    assert why in errors


@pytest.mark.parametrize("fault", ["hangs", "crashes"])
def test_a_driver_that_fails_while_sampling_leaves_the_facts(libraries, fault, tmp_path):
    [gpu], [summary], _, errors = watch(
        libraries,
        [0],
        before="monitor.ANSWER_SECONDS = 0.3",
        during=f"open({str(tmp_path / 'now')!r}, 'w').close()",
        once_exists=tmp_path / "now",
        **{fault: "nvmlDeviceGetPowerUsage"},
    )
    assert (gpu["name"], known(summary)) == ("Made-up", {"uuid": uuid(0), "samples": 0})
    assert errors.count("No GPU telemetry") == 1


def test_a_machine_without_the_libraries_gives_empty_values(tmp_path):
    [gpu], [summary], _, errors = watch(tmp_path, [0])
    assert (known(gpu), known(summary)) == ({}, {"samples": 0})
    assert "No GPU telemetry" in errors


def test_amd_gpus_have_facts_and_no_telemetry(tmp_path):
    gpu_stand_in.build(tmp_path, ["libamdhip64.so"])
    card = {"unique_id": "5eed", "serial_number": "S7", "hwmon/hwmon3/power1_cap": 290_000_000}
    write(tmp_path / "bus/pci/devices/abcd:2b:00.0", card)
    write(tmp_path / "bus/pci/devices/abcd:0b:00.0", card | {"current_compute_partition": "CPX"})
    before = write(tmp_path, {"module/amdgpu/version": "6.3.6"})
    (whole, part), summaries, _, errors = watch(tmp_path, [0, 1], order="20", before=before)
    assert whole.pop("topology")["links"] == ["self", None]
    assert known(whole) == {
        "name": "Made-up Instinct",
        "uuid": "5eed",
        "serial": "S7",
        "memory_bytes": 32 * GIB,
        "driver": "6.3.6",
        "power_limit_watts": 290,
        "pci_bus_id": "abcd:2b:00.0",
        "mig": False,
    }
    assert (part["uuid"], part["power_limit_watts"]) == (None, None)
    assert (known(summaries[0]), errors) == ({"uuid": "5eed", "samples": 0}, "")


def test_watching_cpus_starts_nothing(monkeypatch):
    monkeypatch.delattr(os, "fork")
    with monitor.watching("cpu", [0, 1]) as watched:
        assert (watched.gpus(), watched.summary([(0, time.perf_counter())])) == ([], [])


def test_a_machine_that_cannot_fork_gives_empty_values(monkeypatch):
    def refuse():
        raise BlockingIOError

    monkeypatch.setattr(os, "fork", refuse)
    with monitor.watching("gpu", [0]) as watched:
        assert known(watched.gpus()[0]) == {}
