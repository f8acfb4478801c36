"""The floating-point operations of a sample, as a record has them."""

from collections.abc import Callable

from gresbench.core.errors import gist, tell


def per_sample(count: Callable[[], int | None], samples: int) -> dict[str, float | None]:
    """A model that cannot be counted must not cost its measurement."""
    try:
        total = count()
    except Exception as error:
        tell(f"the FLOPs could not be counted: {gist(error)}")
        total = None
    return {"flops_per_sample": total and total / samples}
