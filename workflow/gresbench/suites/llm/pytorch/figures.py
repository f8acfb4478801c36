"""What training and generation both record: rates for each device, rated peaks and memory."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import torch

from gresbench.core.case import Case
from gresbench.core.metric import Metric
from gresbench.frameworks.pytorch import distributed
from gresbench.frameworks.pytorch.session import Session
from gresbench.machine import rated_peaks
from gresbench.suites.llm import memory
from gresbench.suites.llm.options import LlmOptions, shape_of


@dataclass(frozen=True)
class Peaks:
    """Of one device. None on a CPU, on a MIG slice, and where the table has no figure."""

    tflops: float | None = None
    gb_per_s: float | None = None

    @classmethod
    def of(cls, session: Session, precision: str) -> Self:
        """`precision` is the one that was observed."""
        is_whole_card = session.kind == "gpu" and not rated_peaks.is_slice(session.model)
        rating = rated_peaks.find(session.model) if is_whole_card else None
        return cls(rating.tflops.get(precision), rating.memory_gb_per_s) if rating else cls()


@dataclass(frozen=True)
class MemoryUse:
    """Each figure is that of the worst device."""

    peak_bytes: int = 0
    retries: int = 0  # of allocations, in the window

    @classmethod
    def of(cls, session: Session, earlier_retries: int) -> Self:
        """Every rank must call it, and outside the window."""
        own = (session.peak_memory_bytes(), session.allocation_retries() - earlier_retries)
        worst = torch.tensor(own, device=session.device)
        if session.total > 1:
            torch.distributed.all_reduce(worst, torch.distributed.ReduceOp.MAX)
        return cls(*worst.tolist())


def observed(
    case: Case, session: Session, *, precision: str, replicas_in_sync: int, kernel: str | None
) -> dict[str, Any]:
    exchanges = replicas_in_sync > 1 or LlmOptions.of(case).tensor_parallel > 1
    return {
        "precision": precision,
        "devices": session.total,
        "replicas_in_sync": replicas_in_sync,
        "exchange": distributed.backend() if exchanges else "none",
        "parameters": shape_of(case).parameters,
        "kernel": kernel,
    }


def details(
    case: Case, peaks: Peaks, used: MemoryUse, flops_per_token: float | None
) -> dict[str, Any]:
    return {
        "flops_per_sample": flops_per_token,
        "peak_tflops": peaks.tflops,
        "peak_gb_per_s": peaks.gb_per_s,
        "estimated_memory_bytes": memory.bytes_per_device(case),
        "used_memory_bytes": used.peak_bytes,
        "allocation_retries": used.retries,
    }


def metrics(
    throughput: Metric, session: Session, of_the_mode: Sequence[Metric], used: MemoryUse
) -> list[Metric]:
    """All of a case's metrics, in the suite's order."""
    return [
        throughput,
        Metric("tokens_per_device", throughput.value / session.total, throughput.unit, "higher"),
        *of_the_mode,
        Metric("peak_memory", used.peak_bytes / 2**30, "GiB", "lower"),
    ]


def share(name: str, achieved: float, peak: float | None) -> list[Metric]:
    """Of one device's peak, and in the same unit as that. Empty if the peak is not known."""
    return [Metric(name, achieved / peak, "fraction", "higher")] if peak else []
