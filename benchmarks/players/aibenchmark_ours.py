"""TEST: for each line of input, the milliseconds of one iteration of our runner."""

import os
import sys

from gresbench.frameworks.tensorflow import load_tensorflow
from gresbench.measure import runners
from gresbench.suites.aibenchmark.catalog import TESTS

case = TESTS[sys.argv[1]].case(steps=1000)
load_tensorflow(case)
from gresbench.frameworks.tensorflow.devices import open_cpus  # noqa: E402

run = runners.build(case, open_cpus([sorted(os.sched_getaffinity(0))]), None, bool)
for _, seconds in zip(sys.stdin, run.iterations(), strict=False):
    print(1000 * seconds, flush=True)
