"""PyTorch's session: the one device of this process, and its clock."""

import re
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import torch

from gresbench.core.errors import CaseError, gist
from gresbench.core.interfaces import Mark, Mean
from gresbench.core.record import Environment
from gresbench.machine import gpus, software

_QUEUE_DEPTH = 3  # steps: enough that a pause of the host does not leave the GPU idle
_OUT_OF_MEMORY = re.compile(r"out of memory|can't allocate memory|_ALLOC(ATION)?_FAILED|bad_alloc")
_NO_KERNEL = re.compile(r"not implemented for '\w+'")


@dataclass(frozen=True)
class Session:
    device: torch.device
    model: str
    cpus: list[int]  # that this process is bound to
    rank: int = 0
    total: int = 1  # devices, over all ranks
    mean_over_ranks: Mean | None = None

    @property
    def kind(self) -> str:
        return "cpu" if self.device.type == "cpu" else "gpu"

    @property
    def queue_depth(self) -> int:
        return _QUEUE_DEPTH if self.kind == "gpu" else 0

    @property
    def compute_capability(self) -> tuple[int, int] | None:
        """Of an NVIDIA GPU."""
        is_nvidia = self.kind == "gpu" and not torch.version.hip
        return torch.cuda.get_device_capability(self.device) if is_nvidia else None

    def mark(self) -> Mark:
        if self.kind == "cpu":
            return time.perf_counter()
        event = torch.cuda.Event(enable_timing=True)
        event.record()
        return event

    def seconds(self, start: Mark, end: Mark) -> float:
        if self.kind == "cpu":
            return float(end - start)
        end.synchronize()
        return float(start.elapsed_time(end)) / 1000

    def wait(self) -> None:
        if self.kind == "gpu":
            torch.cuda.synchronize(self.device)

    def peak_memory_bytes(self) -> int:
        """The most that the GPU's allocator has reserved, or that a CPU device had resident."""
        if self.kind == "gpu":
            return int(torch.cuda.max_memory_reserved(self.device))
        # Not `ru_maxrss`, which starts at the size of the process that started this one.
        status = Path("/proc/self/status").read_text()
        return 1024 * int(status.partition("VmHWM:")[2].split()[0])

    def allocation_retries(self) -> int:
        """How often so far a full GPU made the allocator wait, empty its cache and ask again."""
        if self.kind == "cpu":
            return 0
        return int(torch.cuda.memory_stats(self.device).get("num_alloc_retries", 0))

    def release_cached_memory(self) -> None:
        """After building, so that what only that needed is neither in the way nor in the peak."""
        if self.kind == "gpu":
            torch.cuda.empty_cache()
            torch.cuda.reset_peak_memory_stats(self.device)

    def environment(self) -> Environment:
        libraries = {"torch": str(torch.__version__)}
        if self.kind == "gpu":
            built_for = {"cuda": torch.version.cuda, "hip": torch.version.hip}
            libraries |= {name: version for name, version in built_for.items() if version}
            libraries |= software.cuda_libraries()
        return {
            "device_kind": self.kind,
            "device_name": self.model,
            "driver": gpus.driver_version() if self.kind == "gpu" else None,
            "framework": "pytorch",
            "libraries": libraries,
        }

    @contextmanager
    def outcomes(self) -> Iterator[None]:
        try:
            yield
        except RuntimeError as error:  # cuBLAS, cuDNN, NCCL and the compiler have no other type
            if isinstance(error, torch.OutOfMemoryError) or _OUT_OF_MEMORY.search(str(error)):
                raise CaseError("oom", f"out of memory: {gist(error)}") from error
            if _NO_KERNEL.search(str(error)):
                raise CaseError("unsupported", gist(error)) from error
            raise
