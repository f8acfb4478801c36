"""An entry of `benchmarks`: its `suite` decides which keys it may have."""

from typing import TYPE_CHECKING, Annotated, Any, Union

from pydantic import BeforeValidator, Discriminator, Tag

from gresbench import suites
from gresbench.core.errors import suggestion
from gresbench.keys.benchmark import Benchmark
from gresbench.keys.limits import shortened
from gresbench.suites.planning import planning_of

# Those that a config can name. The self-test plans its own cases.
SUITES = {name: planning_of(name).keys for name in suites.FOLDERS if suites.has_part(name, "plan")}


def _suite_of(entry: Any) -> Any:
    if isinstance(entry, dict):
        return entry.get("suite", suites.DEFAULT)
    return getattr(entry, "suite", suites.DEFAULT)


def _check_suite(entry: Any) -> Any:
    if not isinstance(suite := _suite_of(entry), str):
        raise ValueError(f"`suite` takes one name; choose from: {', '.join(SUITES)}")
    if suite not in SUITES:
        name = shortened(suite)
        raise ValueError(f"no suite '{name}'; {suggestion(name, SUITES)}")
    if isinstance(entry, dict):
        _refuse_key_of_other_suite(entry, suite)
    return entry


def _refuse_key_of_other_suite(entry: dict[Any, Any], suite: str) -> None:
    """A key that no suite has is left to `Section`, which suggests the nearest."""
    unknown = next((key for key in entry if key not in SUITES[suite].model_fields), None)
    if choices := [name for name, keys in SUITES.items() if unknown in keys.model_fields]:
        needed = " or ".join(f"`suite: {name}`" for name in choices)
        raise ValueError(f"unknown key '{unknown}'; it needs {needed}")


if TYPE_CHECKING:
    AnyBenchmark = Benchmark
else:
    AnyBenchmark = Annotated[
        Union[*(Annotated[keys, Tag(name)] for name, keys in SUITES.items())],
        Discriminator(_suite_of),
        BeforeValidator(_check_suite),
    ]
