"""What our players share: a case, and all of this process's CPUs as its one device."""

import os

from gresbench import frameworks, suites
from gresbench.core.interfaces import DeviceRequest
from gresbench.core.jobs import Target
from gresbench.planning.cases import expand
from gresbench.suites.planning import planning_of


def case_of(suite, **keys):
    (case,), _ = expand(planning_of(suite).keys(suite=suite, **keys), Target("here", "cpu", [1]))
    return case


def open_session(case):
    """This loads the framework with the suite's settings, so import it only afterwards."""
    settings = suites.get(case.suite).settings.get(case.framework, {})
    request = DeviceRequest("cpu", 1, cpus=[sorted(os.sched_getaffinity(0))], settings=settings)
    return frameworks.get(case.framework).open_session(case, request)
