"""How both players of pytorch_input.py answer."""

import os
import sys
import time

import torch

BATCH, SIZE = 32, 224
WARM_UP, TIMED = 1, 7  # batches for each worker


def answer(start):
    """For each line, a number of workers, the seconds that an image takes.

    Each turn starts its own workers and ends them, so none works during the other player's turn.
    """
    torch.set_num_threads(1)
    cpus = sorted(os.sched_getaffinity(0))
    for seed, line in enumerate(sys.stdin):
        workers = int(line)
        os.sched_setaffinity(0, cpus[: workers or 1])
        print(_seconds_per_image(start(workers, seed), workers or 1), flush=True)


def _seconds_per_image(batches, processes):
    for _ in range(WARM_UP * processes):
        next(batches)
    start = time.perf_counter()
    for _ in range(TIMED * processes):
        images, _ = next(batches)
    seconds = time.perf_counter() - start
    assert (images.shape, images.dtype) == ((BATCH, SIZE, SIZE, 3), torch.uint8)
    return seconds / (TIMED * processes * BATCH)
