"""The probes that need only `Kernels`, by the case's model."""

from gresbench.suites.selftest import catalog
from gresbench.suites.selftest.exhaustion import Exhaustion
from gresbench.suites.selftest.load import Load
from gresbench.suites.selftest.probe import Probe
from gresbench.suites.selftest.rounding import Rounding

PROBES: dict[str, type[Probe]] = {
    catalog.LOAD: Load,
    catalog.ROUNDING: Rounding,
    catalog.EXHAUSTION: Exhaustion,
}
