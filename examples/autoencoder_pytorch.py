"""A PyTorch model for the `custom` suite. docs/workloads.md explains what `build` may return."""

import torch
from torch import nn


def build():
    model = nn.Sequential(
        nn.Conv2d(3, 32, 3, stride=2, padding=1),
        nn.ReLU(),
        nn.Conv2d(32, 64, 3, stride=2, padding=1),
        nn.ReLU(),
        nn.ConvTranspose2d(64, 32, 4, stride=2, padding=1),
        nn.ReLU(),
        nn.ConvTranspose2d(32, 3, 4, stride=2, padding=1),
    )
    images = torch.rand(8, 3, 64, 64)
    return model, images, images
