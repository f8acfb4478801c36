"""How PyTorch's GPUs are chosen and refused. `torch.cuda` is a stand-in, and computes nothing."""

import os
from types import SimpleNamespace

import pytest

from gresbench import frameworks
from gresbench.core.errors import CaseError
from gresbench.core.interfaces import DeviceRequest
from gresbench.machine import cpus, sysfs


@pytest.fixture
def node(monkeypatch, tmp_path):
    """Four GPUs and four CPUs. GPU n is near CPU 3 - n."""
    import torch

    seen = SimpleNamespace(device=None, cpus=None)
    for ordinal in range(4):
        (card := tmp_path / f"bus/pci/devices/0000:{0x3A + ordinal:02x}:00.0").mkdir(parents=True)
        (card / "local_cpulist").write_text(str(3 - ordinal))
    stand_ins = {
        "init": lambda: None,
        "device_count": lambda: 4,
        "get_device_name": lambda _device: "Made-up GPU",
        "get_arch_list": lambda: ["sm_80"],
        "set_device": lambda device: setattr(seen, "device", device.index),
        "get_device_properties": lambda ordinal: SimpleNamespace(
            pci_domain_id=0, pci_bus_id=0x3A + ordinal, pci_device_id=0
        ),
    }
    for name, stand_in in stand_ins.items():
        monkeypatch.setattr(torch.cuda, name, stand_in)
    monkeypatch.setattr(torch, "ones", lambda *_shape, device: torch.zeros(1))
    monkeypatch.setattr(torch, "set_num_threads", lambda _count: None)
    monkeypatch.setattr(sysfs, "ROOT", tmp_path)
    monkeypatch.setattr(cpus, "usable_cores", lambda: [[0], [1], [2], [3]])
    monkeypatch.setattr(cpus, "confine", lambda share: setattr(seen, "cpus", share))
    monkeypatch.setattr(os, "environ", dict(os.environ))
    return seen


def open_gpu(count, **request):
    return frameworks.get("pytorch").open_session(None, DeviceRequest("gpu", count, **request))


def test_a_rank_takes_its_gpu_and_the_cpu_near_it(node):
    assert open_gpu(4, only=1).device.index == node.device == 1
    assert node.cpus == [2]
    assert open_gpu(1, first=3, only=0, granted=4).device.index == node.device == 3


@pytest.mark.parametrize(("count", "exactly"), [(8, False), (2, True)])
def test_other_gpus_than_were_asked_for_are_refused(node, count, exactly):
    with pytest.raises(CaseError, match=rf"asked for {count} GPU.* sees 4") as error:
        open_gpu(count, only=0, exactly=exactly)
    assert error.value.status == "wrong_device"


def test_a_build_without_code_for_the_gpu_is_refused(node, monkeypatch):
    def fail(*_shape, device):
        raise RuntimeError("CUDA error: no kernel image is available for execution on the device")

    monkeypatch.setattr("torch.ones", fail)
    with pytest.raises(CaseError, match="no code for the Made-up GPU, only for sm_80"):
        open_gpu(1)


@pytest.mark.parametrize(("given", "computed"), [(None, "NHWC"), ("0", "NCHW")])
def test_amd_computes_channels_last_unless_the_user_forbids_it(node, monkeypatch, given, computed):
    from gresbench.frameworks.pytorch.devices import usable_data_format

    monkeypatch.setattr("torch.version.hip", "7.2")
    if given:
        os.environ["PYTORCH_MIOPEN_SUGGEST_NHWC"] = given
    assert usable_data_format("NHWC", open_gpu(1)) == computed
