"""CELL SHAPE: for each line of input, the mean time of three passes of the rnn suite's step."""

import os
import sys
import timeit

from gresbench.config.benchmarks import RnnBenchmark
from gresbench.engine import load_tensorflow
from gresbench.measure import runners
from gresbench.planner.cases import expand

entry = RnnBenchmark(
    suite="rnn", model=sys.argv[1], shape=sys.argv[2], mode="inference", fused=True
)
(case,), _ = expand(entry, [1])
load_tensorflow(case)
from gresbench.engine.devices import open_cpus  # noqa: E402

run = runners.build(case, open_cpus([sorted(os.sched_getaffinity(0))]), None, bool)
for _ in sys.stdin:
    run.step()  # fills the caches, which the other player has emptied
    print(timeit.timeit(run.step, number=3) / 3, flush=True)
