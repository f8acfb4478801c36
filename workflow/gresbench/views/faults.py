"""Where a fault is, for people."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from gresbench.analysis.faults import Fault
from gresbench.analysis.wording import listed
from gresbench.core.plurals import counted
from gresbench.results.measurement import Measurement

_IDENTITY = {"serial": "serial", "pci_bus_id": "bus id"}


def identity(gpus: Iterable[Mapping[str, Any]]) -> dict[str, str]:
    """What is known of the serial number and bus id. Nothing, unless these are all one GPU."""
    each = [{key: str(gpu[key]) for key in _IDENTITY if gpu.get(key)} for gpu in gpus]
    return each[0] if each and all(gpu == each[0] for gpu in each) else {}


def spelled(gpu: Mapping[str, str]) -> str:
    """Such as "serial 1650000000072, bus id 0000:58:00.0"."""
    return ", ".join(f"{_IDENTITY[key]} {value}" for key, value in gpu.items())


def tally(faults: Sequence[Fault]) -> str:
    certain = sum(fault.is_certain for fault in faults)
    counts = {"fault": certain, "possible fault": len(faults) - certain}
    return listed([counted(count, noun) for noun, count in counts.items() if count])


def gpu_of(fault: Fault, measurements: Iterable[Measurement]) -> dict[str, str]:
    return identity(
        m.record.gpus[at] for m in measurements if m.record and (at := fault.gpu_in(m)) is not None
    )


def place_of(fault: Fault, measurements: Iterable[Measurement]) -> str:
    if fault.is_of_a_path:
        return f"between {' and '.join(fault.hosts)}"
    device = "" if fault.device is None else f" device {fault.device}"
    gpu = spelled(gpu_of(fault, measurements))
    return "".join(fault.hosts) + device + (f" ({gpu})" if gpu else "")
