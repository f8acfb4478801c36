"""The rnn suite's fused step."""

import os

import serving

from gresbench.config.benchmarks import RnnBenchmark
from gresbench.core.jobs import Target
from gresbench.frameworks.tensorflow import load_tensorflow
from gresbench.measure import runners
from gresbench.planning.cases import expand


def case_of(cell, mode, shape):
    entry = RnnBenchmark(suite="rnn", model=cell, shape=shape, mode=mode, fused=True)
    return expand(entry, Target("here", "cpu", [1]))[0][0]


load_tensorflow(case_of("lstm", "inference", "1x1x1x1"))
from gresbench.frameworks.tensorflow.devices import open_cpus  # noqa: E402

DEVICES = open_cpus([sorted(os.sched_getaffinity(0))])


def build(cell, training, *sizes):
    case = case_of(cell, "training" if training else "inference", "x".join(map(str, sizes)))
    return runners.build(case, DEVICES, None, bool).step


serving.passes(build)
