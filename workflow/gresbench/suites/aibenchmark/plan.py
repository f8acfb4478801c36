"""The ai-benchmark suite's config keys, and the cases that they stand for."""

import math
from typing import Annotated, Literal

from gresbench.core.case import Case
from gresbench.keys.benchmark import Benchmark, Mode
from gresbench.keys.section import Many
from gresbench.keys.values import Count, one_of
from gresbench.suites.aibenchmark import catalog
from gresbench.suites.aibenchmark.options import AiOptions
from gresbench.suites.planning import Planning, Settings

_MINUTES_PER_TEST = 4  # the original's rule starts no iteration after 100 s


AiModel = Annotated[str, one_of([section.model for section in catalog.SECTIONS])]
AiTest = Annotated[str, one_of(catalog.TESTS)]


class AiBenchmark(Benchmark):
    """AI-Benchmark's 42 tests. Leave every key out for an official score."""

    suite: Literal["ai-benchmark"]
    precision: Many[Literal["fp32", "tf32"]] = ["tf32"]  # type: ignore[assignment]
    """The original allows TF32."""
    model: Many[AiModel] | None = None
    """Only these sections. Omitted: all."""
    mode: Many[Mode] | None = None
    """Only the tests of this mode. Omitted: both."""
    test: Many[AiTest] | None = None
    """Only these tests, such as 8.2. Omitted: all."""
    batch_size: Count | None = None
    """Shrink every larger batch to this."""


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


PLANNING = Planning(
    AiBenchmark,
    _case,
    _spell_out,
    # One GPU, as in the original, and all of them at once.
    device_counts=lambda counts: sorted({1, max(counts)} & set(counts)),
    group=lambda _case: "",  # a score is made of tests that ran on the same devices
    minutes=lambda case: (
        _MINUTES_PER_TEST * math.ceil((AiOptions.of(case).steps or 1) / catalog.STEPS)
    ),
)
