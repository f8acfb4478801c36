"""FOLDER: a plain DataLoader over class folders, with the usual random resized crop and flip."""

import math
import random
import sys
from pathlib import Path

import numpy as np
import torch
from input_turns import BATCH, SIZE, answer
from PIL import Image
from torch.utils.data import DataLoader, Dataset, RandomSampler


def crop_box(width, height):
    """From 8% to all of the area, with an aspect ratio from 3/4 to 4/3."""
    for _ in range(10):
        area = width * height * random.uniform(0.08, 1)
        ratio = math.exp(random.uniform(math.log(3 / 4), math.log(4 / 3)))
        columns, rows = round(math.sqrt(area * ratio)), round(math.sqrt(area / ratio))
        if 0 < columns <= width and 0 < rows <= height:
            left, top = random.randint(0, width - columns), random.randint(0, height - rows)
            return left, top, left + columns, top + rows
    side = min(width, height)
    return (width - side) // 2, (height - side) // 2, (width + side) // 2, (height + side) // 2


class Photos(Dataset):
    def __init__(self, folder):
        classes = enumerate(sorted(folder.iterdir()))
        self.files = [(path, label) for label, below in classes for path in below.iterdir()]

    def __len__(self):
        return len(self.files)

    def __getitem__(self, index):
        path, label = self.files[index]
        with Image.open(path) as opened:
            image = opened.convert("RGB")
        image = image.crop(crop_box(*image.size)).resize((SIZE, SIZE), Image.Resampling.BILINEAR)
        if random.random() < 0.5:
            image = image.transpose(Image.Transpose.FLIP_LEFT_RIGHT)
        return torch.from_numpy(np.array(image)), label


def main(folder):
    photos = Photos(Path(folder))

    def start(workers, seed):
        random.seed(seed)
        torch.manual_seed(seed)
        sampler = RandomSampler(photos, num_samples=10**6)  # so that no epoch ends during a turn
        return iter(DataLoader(photos, BATCH, sampler=sampler, num_workers=workers))

    answer(start)


main(*sys.argv[1:])
