"""Gives a test cluster's fake GPUs something to measure. gpu_site.py puts it into every job.

Only the framework and the arithmetic are replaced. The job, its workers, the timer and the records
are the real ones.
"""

import os
import sys
from pathlib import Path

TESTS = Path(__file__).parent.parent


def simulate(_worker):
    import simulation

    from gresbench import frameworks, suites

    real_part = suites.part
    frameworks.get = lambda _name: simulation
    suites.part = lambda suite, part: (
        simulation if part in frameworks.FOLDERS else real_part(suite, part)
    )
    # A node has the CPUs that slurm.conf gives it, however few this machine has.
    os.sched_getaffinity = lambda _pid: set(range(int(os.environ["SLURM_CPUS_ON_NODE"])))
    os.sched_setaffinity = lambda _pid, _cpus: None


sys.path += [str(TESTS), str(TESTS / "health_faults")]
from injection import after_import  # noqa: E402

after_import("gresbench.measure.worker", simulate)
