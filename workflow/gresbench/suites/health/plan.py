"""The health suite's config keys. Each test's own plan.py turns them into cases."""

from typing import Annotated, Literal

from gresbench.keys.benchmark import Benchmark
from gresbench.keys.section import Many
from gresbench.keys.values import Count, one_of
from gresbench.suites.health import catalog
from gresbench.suites.planning import Planning

Test = Annotated[str, one_of(catalog.TESTS)]


class HealthBenchmark(Benchmark):
    """Whether each node is sound. A case takes all of a node's devices."""

    suite: Literal["health"]
    model: Many[Test] = list(catalog.TESTS)
    """What to test."""
    seconds: Count | None = None
    """How long each case is timed for. Omitted: the test's rule."""


_PLANS = {test: catalog.part(test, "plan") for test in catalog.TESTS}

PLANNING = Planning(
    HealthBenchmark,
    case=lambda settings, devices: _PLANS[settings["model"]].case(settings, devices),
    spell_out=lambda settings: _PLANS[settings["model"]].spell_out(settings),
    without_effect=lambda settings: _PLANS[settings["model"]].without_effect(settings),
    device_counts=lambda counts: [max(counts)],
    one_node_only=lambda _settings: None,
    group=lambda _case: "",
    minutes=lambda case: _PLANS[case.model].minutes(case),
    seconds=lambda case, _target, _slowness: _PLANS[case.model].seconds(case),
)
