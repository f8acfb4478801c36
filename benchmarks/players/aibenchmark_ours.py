"""TEST: for each line of input, the milliseconds of one iteration of our runner."""

import sys

import ours

from gresbench.measure.harness import Harness
from gresbench.suites.aibenchmark.catalog import TESTS

case = TESTS[sys.argv[1]].case(steps=1000)
test = Harness(case, ours.open_session(case)).benchmark
for _, seconds in zip(sys.stdin, test.iterations(agree=bool), strict=False):
    print(1000 * seconds, flush=True)
