"""python -m gresbench.data.stage RUN PLAN NAME, which the rules of release 0.1.0 run."""

import runpy
import sys

if __name__ == "__main__":
    sys.argv.insert(1, "stage")
    runpy.run_module("gresbench.steps", run_name="__main__")
