"""Plans the ai-benchmark suite."""

import math

from gresbench.case import Case
from gresbench.planner.suites.suite import Settings, Suite
from gresbench.workloads.aibenchmark import catalog

_MINUTES_PER_TEST = 4  # the original's rule starts no iteration after 100 s


def _spell_out(settings: Settings) -> list[Settings]:
    return [
        settings | {"test": test.id}
        for test in catalog.TESTS.values()
        if settings["test"] in (None, test.id)
        and settings["model"] in (None, test.section.model)
        and settings["mode"] in (None, test.mode)
    ]


def _case(settings: Settings, devices: int) -> Case:
    keys = ("precision", "batch_size", "warmup_steps", "steps")
    return catalog.TESTS[settings["test"]].case(devices, **{key: settings[key] for key in keys})


SUITE = Suite(
    _case,
    _spell_out,
    # One GPU, as in the original, and all of them at once.
    device_counts=lambda counts: [count for count in counts if count in (1, max(counts))],
    group=lambda _case: "",  # a score is made of tests that ran on the same devices
    minutes=lambda case: _MINUTES_PER_TEST * math.ceil((case.options.steps or 1) / catalog.STEPS),
)
