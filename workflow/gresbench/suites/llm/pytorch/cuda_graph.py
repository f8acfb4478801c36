"""Launches all the kernels of a decode step with one call."""

from collections.abc import Callable

import torch


class Replayed:
    """Each call does the work of `step` once. From the second on, a CUDA graph does it.

    A graph keeps addresses, so `step` must leave its results in tensors that outlive it.
    torch.compile's own graphs would go without an error if a step did not suit them. This fails.
    """

    def __init__(self, step: Callable[[], None]) -> None:
        self._step = step
        self._graph: torch.cuda.CUDAGraph | None = None

    def __call__(self) -> None:
        if self._graph is None:
            self._graph = self._run_and_capture()
        else:
            self._graph.replay()

    def _run_and_capture(self) -> torch.cuda.CUDAGraph:
        graph, stream = torch.cuda.CUDAGraph(), torch.cuda.Stream()
        torch.cuda.synchronize()
        with torch.cuda.stream(stream):
            self._step()  # compiles, tunes, and starts cuBLAS and NCCL, which a capture forbids
        # It waits for that step, and then runs nothing. Other threads, such as NCCL's, may go on.
        with torch.cuda.graph(graph, stream=stream, capture_error_mode="thread_local"):
            self._step()
        return graph
