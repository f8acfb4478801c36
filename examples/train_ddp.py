"""A data-parallel training script, which docs/command.md runs with torchrun."""

import argparse
import os
import time

import torch
from torch import distributed, nn

parser = argparse.ArgumentParser()
parser.add_argument("--device", choices=["gpu", "cpu"], default="gpu")
parser.add_argument("--batch-size", type=int, default=256, help="for each device")
parser.add_argument("--width", type=int, default=4096)
parser.add_argument("--steps", type=int, default=2000)
given = parser.parse_args()

on_gpu = given.device == "gpu"
device = torch.device("cuda", int(os.environ["LOCAL_RANK"])) if on_gpu else torch.device("cpu")
if on_gpu:
    torch.cuda.set_device(device)
distributed.init_process_group("nccl" if on_gpu else "gloo")

layers = [nn.Linear(given.width, given.width), nn.ReLU(), nn.Linear(given.width, 1)]
model = nn.parallel.DistributedDataParallel(nn.Sequential(*layers).to(device))
optimizer = torch.optim.SGD(model.parameters(), lr=1e-4)
inputs = torch.randn(given.batch_size, given.width, device=device)


def train(steps):
    """Returns the time at which every rank's device has finished."""
    for _ in range(steps):
        optimizer.zero_grad()
        model(inputs).square().mean().backward()
        optimizer.step()
    if on_gpu:
        torch.cuda.synchronize()
    distributed.barrier()
    return time.perf_counter()


start = train(10)
seconds = train(given.steps) - start
if distributed.get_rank() == 0:
    ranks = distributed.get_world_size()
    print(f"samples/s: {given.steps * given.batch_size * ranks / seconds:.1f} on {ranks} devices")
distributed.destroy_process_group()
