"""A step that runs out of memory."""

from gresbench.core.timing import Step
from gresbench.suites.selftest.probe import Probe

# More than a process can address, so it is refused at once. To fill a device bit by bit would
# endanger the host, where the two share their memory or Linux overcommits it.
_PEBIBYTE = 2**50


class Exhaustion(Probe):
    samples_per_step = 1

    def step(self) -> Step:
        self.kernels.allocate(_PEBIBYTE)
        return Step()
