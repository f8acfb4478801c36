"""SHARDS [scaled]: our training input; if `scaled`, with the step to -1..1 that a GPU takes."""

import os
import sys
from pathlib import Path

import serving

from gresbench.config.benchmarks import CnnBenchmark
from gresbench.core.jobs import Target
from gresbench.data.shards import open_split
from gresbench.frameworks.tensorflow import load_tensorflow
from gresbench.planning.cases import expand

load_tensorflow()
import tensorflow as tf  # noqa: E402

from gresbench.frameworks.tensorflow.devices import open_cpus  # noqa: E402
from gresbench.frameworks.tensorflow.pipeline import image_batches  # noqa: E402
from gresbench.suites.cnn.tensorflow.workload import images  # noqa: E402

open_cpus([sorted(os.sched_getaffinity(0))])
entry = CnnBenchmark(model="resnet50", batch_size=serving.BATCH)
(case,), _ = expand(entry, Target("here", "cpu", [1]))
batches = iter(image_batches(open_split(Path(sys.argv[1]), "train"), 224, case))
prepare = images(224, "float32")["prepare"] if sys.argv[2:] else tf.identity
serving.images(tf.function(lambda: prepare(next(batches)[0])))
