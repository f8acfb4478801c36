"""SHARDS: our PyTorch training input."""

import sys
from dataclasses import replace
from pathlib import Path

import ours
from input_turns import BATCH, SIZE, answer

from gresbench.data.shards import open_split
from gresbench.frameworks.pytorch.pipeline import image_batches


def main(shards):
    split = open_split(Path(shards), "train")
    case = ours.case_of("cnn", model="resnet50", batch_size=BATCH)

    def start(workers, seed):
        return image_batches(split, SIZE, replace(case, options={"seed": seed}), 0, workers=workers)

    answer(start)


main(*sys.argv[1:])
