"""NVIDIA GPUs through libcuda and NVML. Any call may hang or crash: only the helper imports it."""

import ctypes
import math
import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any
from uuid import UUID

import pynvml

from gresbench.machine import sysfs
from gresbench.machine.occupancy import Usage
from gresbench.machine.samples import Sample

# nvmlGpuTopologyLevel_t, in the words of `nvidia-smi topo -m`.
_ANCESTORS = {0: "board", 10: "PIX", 20: "PXB", 30: "PHB", 40: "NODE", 50: "SYS"}
_KINDS_OF_PROCESS = ("Graphics", "Compute", "MPSCompute")


@dataclass(frozen=True)
class Gpu:
    """NVML's handles. Each is None where NVML cannot say for certain."""

    device: Any = None  # what CUDA computes on: a whole card, or a MIG slice
    card: Any = None
    mig: bool | None = None

    @property
    def whole(self) -> Any:
        """The card, if all that it draws and does is this GPU's."""
        return None if self.mig else self.card


def find(ordinals: Sequence[int]) -> list[Gpu]:
    cuda = ctypes.CDLL("libcuda.so.1")
    if status := cuda.cuInit(0):
        raise OSError(f"cuInit failed with error {status}")
    pynvml.nvmlInit()
    return [_by_uuid(_cuda_uuid(cuda, ordinal)) for ordinal in ordinals]


def _cuda_uuid(cuda: ctypes.CDLL, ordinal: int) -> UUID | None:
    device, raw = ctypes.c_int(), ctypes.create_string_buffer(16)
    # The first version of this call gives a slice the UUID of its card.
    if cuda.cuDeviceGet(ctypes.byref(device), ordinal) or cuda.cuDeviceGetUuid_v2(raw, device):
        return None
    return UUID(bytes=raw.raw)


def _by_uuid(uuid: UUID | None) -> Gpu:
    if uuid is None:
        return Gpu()
    for prefix in ("GPU", "MIG"):
        handle = ask("DeviceGetHandleByUUID", f"{prefix}-{uuid}")
        found = ask("DeviceGetUUID", handle)
        if found == f"MIG-{uuid}":
            return Gpu(handle, ask("DeviceGetDeviceHandleFromMigDeviceHandle", handle), mig=True)
        if found == f"GPU-{uuid}":
            sliced = (ask("DeviceGetMigMode", handle) or [0])[0] == pynvml.NVML_DEVICE_MIG_ENABLE
            return Gpu(None if sliced else handle, handle, mig=sliced)
    return Gpu()


def ask(call: str, *arguments: Any) -> Any:
    """None if an argument is, or if the device, the driver or this pynvml lacks the call."""
    if any(argument is None for argument in arguments):
        return None
    try:
        answer = getattr(pynvml, f"nvml{call}")(*arguments)
    except (pynvml.NVMLError, AttributeError, TypeError, UnicodeError):
        return None
    return answer.decode(errors="replace") if isinstance(answer, bytes) else answer


def _memory(gpu: Gpu) -> Any:
    # The first version counts the driver's reserve as used; nvidia-smi does not.
    newer = ask("DeviceGetMemoryInfo", gpu.device, getattr(pynvml, "nvmlMemory_v2", None))
    return newer or ask("DeviceGetMemoryInfo", gpu.device)


def usage(gpu: Gpu) -> Usage | None:
    if (memory := _memory(gpu)) is None or not memory.total:
        return None
    # Without the version, a driver that lacks the call raises something other than an NVMLError.
    lists = (ask(f"DeviceGet{kind}RunningProcesses_v3", gpu.device) for kind in _KINDS_OF_PROCESS)
    by_process = {each.pid: each.usedGpuMemory for listed in lists for each in listed or ()}
    return Usage(memory.total, memory.used, by_process)


def facts(gpu: Gpu, used: Sequence[Gpu]) -> dict[str, Any]:
    cuda = ask("SystemGetCudaDriverVersion")
    milliwatts = ask("DeviceGetEnforcedPowerLimit", gpu.whole)
    bus_id = getattr(ask("DeviceGetPciInfo", gpu.card), "busId", None)
    bus_id = bus_id.decode() if isinstance(bus_id, bytes) else bus_id
    links = ["self" if other is gpu else _link(gpu, other) for other in used]
    return {
        "name": ask("DeviceGetName", gpu.device),
        "uuid": ask("DeviceGetUUID", gpu.device),
        "serial": ask("DeviceGetSerial", gpu.card) or None,
        "memory_bytes": getattr(_memory(gpu), "total", None) or None,
        "driver": ask("SystemGetDriverVersion"),
        "cuda_driver": f"{cuda // 1000}.{cuda % 1000 // 10}" if cuda else None,
        "power_limit_watts": milliwatts / 1000 if milliwatts else None,
        "pci_bus_id": sysfs.pci_device(bus_id).name if bus_id else None,
        "max_pcie_generation": ask("DeviceGetMaxPcieLinkGeneration", gpu.card) or None,
        "card_pcie_generation": ask("DeviceGetGpuMaxPcieLinkGeneration", gpu.card) or None,
        "max_pcie_width": ask("DeviceGetMaxPcieLinkWidth", gpu.card) or None,
        "mig": gpu.mig,
        "topology": {"links": links, **sysfs.locality(bus_id)},
    }


def _link(one: Gpu, other: Gpu) -> str | None:
    nvlink = ask("DeviceGetP2PStatus", one.whole, other.whole, pynvml.NVML_P2P_CAPS_INDEX_NVLINK)
    if nvlink == pynvml.NVML_P2P_STATUS_OK:
        return "NVLink"
    if nvlink in (None, pynvml.NVML_P2P_STATUS_UNKNOWN):  # a PCIe level would deny an NVLink
        return None
    return _ANCESTORS.get(ask("DeviceGetTopologyCommonAncestor", one.whole, other.whole))


def sample(gpu: Gpu) -> Sample:
    millijoules = ask("DeviceGetTotalEnergyConsumption", gpu.whole)
    now = time.perf_counter()
    percent = getattr(ask("DeviceGetUtilizationRates", gpu.whole), "gpu", None)
    reasons = ask("DeviceGetCurrentClocksEventReasons", gpu.card)
    if reasons is None:  # the call's name in older drivers
        reasons = ask("DeviceGetCurrentClocksThrottleReasons", gpu.card)
    # `or NaN` where zero cannot be a reading of a working GPU.
    return Sample(
        time=now,
        joules=(millijoules or math.nan) / 1000,
        watts=(ask("DeviceGetPowerUsage", gpu.whole) or math.nan) / 1000,
        utilisation=math.nan if percent is None or percent > 100 else percent / 100,
        memory_bytes=getattr(_memory(gpu), "used", None) or math.nan,
        sm_clock_mhz=ask("DeviceGetClockInfo", gpu.card, pynvml.NVML_CLOCK_SM) or math.nan,
        memory_clock_mhz=ask("DeviceGetClockInfo", gpu.card, pynvml.NVML_CLOCK_MEM) or math.nan,
        temperature_c=_temperature(gpu) or math.nan,
        reasons=math.nan if reasons is None else reasons,
        pcie_generation=ask("DeviceGetCurrPcieLinkGeneration", gpu.card) or math.nan,
        pcie_width=ask("DeviceGetCurrPcieLinkWidth", gpu.card) or math.nan,
    )


def _temperature(gpu: Gpu) -> Any:
    sensor = (gpu.card, pynvml.NVML_TEMPERATURE_GPU)
    return ask("DeviceGetTemperature", *sensor) or ask("DeviceGetTemperatureV", *sensor)
