"""SHARDS [scaled]: our training input; if `scaled`, with the step to -1..1 that a GPU takes."""

import sys
from pathlib import Path

import ours
import serving

from gresbench.data.shards import open_split


def main(shards, scaled=None):
    case = ours.case_of("cnn", model="resnet50", batch_size=serving.BATCH)
    ours.open_session(case)
    import tensorflow as tf

    from gresbench.frameworks.tensorflow.pipeline import image_batches
    from gresbench.frameworks.tensorflow.workload import image_input

    batches = iter(image_batches(open_split(Path(shards), "train"), 224, case))
    prepare = image_input(224, "float32")["prepare"] if scaled else tf.identity
    serving.images(tf.function(lambda: prepare(next(batches)[0])))


main(*sys.argv[1:])
