"""TEST: for each line of input, the milliseconds of one iteration of the original runner.

The module that reports to a third party is replaced before the package is imported.
"""

import importlib
import os
import sys
import types
import warnings

import numpy as np

os.environ |= {"TF_USE_LEGACY_KERAS": "1", "NO_GCE_CHECK": "true"}
np.warnings = warnings  # NumPy has dropped it
sys.modules["ai_benchmark.update_utils"] = types.SimpleNamespace(update_info=lambda *_: None)
utils = importlib.import_module("ai_benchmark.utils")

number, place = map(int, sys.argv[1].split("."))
section = utils.TestConstructor().getTests()[number - 1]
is_inference = place <= len(section.inference)
section.inference = section.inference[place - 1 : place]
utils.TestConstructor.getTests = lambda _: [section]


def report(line):
    """In place of the runner's `print`, which it calls after each iteration."""
    if " Time: " in line:
        print(line.split()[-2], flush=True)
        input()


utils.print = report
input()
benchmark = sys.modules["ai_benchmark"].AIBenchmark(verbose_level=2)
(benchmark.run_inference if is_inference else benchmark.run_training)(precision="high")
