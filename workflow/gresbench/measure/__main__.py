"""python -m gresbench.measure RUN PLAN TARGET JOB"""

import sys
from pathlib import Path

from gresbench.core.errors import exit_code_of
from gresbench.measure.job import run_job
from gresbench.results import plan


def main(run: str, plan_id: str, target: str, name: str) -> int:
    stored = plan.load(Path(run), plan_id)
    return 0 if run_job(Path(run), stored, stored.job(target, name)) else 1


sys.exit(exit_code_of(lambda: main(*sys.argv[1:])))
