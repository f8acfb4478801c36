"""An entry of `benchmarks`: its `suite` decides which keys it may have."""

from typing import TYPE_CHECKING, Annotated, Any, Union

from pydantic import BeforeValidator, Discriminator, Tag

from gresbench import suites
from gresbench.core.errors import suggestion
from gresbench.keys.benchmark import Benchmark
from gresbench.suites.planning import planning_of

SUITES = Benchmark.by_suite = {name: planning_of(name).keys for name in suites.FOLDERS}


def _suite_of(entry: Any) -> Any:
    if isinstance(entry, dict):
        return entry.get("suite", suites.DEFAULT)
    return getattr(entry, "suite", suites.DEFAULT)


def _known_suite(entry: Any) -> Any:
    if not isinstance(suite := _suite_of(entry), str):
        raise ValueError(f"`suite` takes one name; choose from: {', '.join(SUITES)}")
    if suite not in SUITES:
        raise ValueError(f"no suite '{suite}'; {suggestion(suite, SUITES)}")
    return entry


if TYPE_CHECKING:
    AnyBenchmark = Benchmark
else:
    AnyBenchmark = Annotated[
        Union[*(Annotated[keys, Tag(name)] for name, keys in SUITES.items())],
        Discriminator(_suite_of),
        BeforeValidator(_known_suite),
    ]
