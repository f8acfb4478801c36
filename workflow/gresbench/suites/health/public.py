"""What `report --public` may show of this suite. Each test's folder lists its own."""

from collections.abc import Iterable, Mapping

from gresbench.suites.health import catalog, gpu_errors
from gresbench.suites.vocabulary import Allows, Vocabulary, is_number


def _joined(lists: Iterable[Mapping[str, Allows]]) -> dict[str, Allows]:
    """Two tests may use one key, each with values of its own."""
    by_key: dict[str, list[Allows]] = {}
    for listed in lists:
        for key, allows in listed.items():
            by_key.setdefault(key, []).append(allows)
    return {key: _any_of(rules) for key, rules in by_key.items()}


def _any_of(rules: list[Allows]) -> Allows:
    return lambda value: any(allows(value) for allows in rules)


_PARTS: list[Vocabulary] = [catalog.part(test, "public").VOCABULARY for test in catalog.TESTS]

VOCABULARY = Vocabulary(
    models=catalog.TESTS,
    options=_joined([{"seconds": is_number}, *(part.options for part in _PARTS)]),
    metrics={name for part in _PARTS for name in part.metrics},
    numbers={key for part in _PARTS for key in part.numbers},
    texts=_joined(part.texts for part in _PARTS),
    kernels=_any_of([part.kernels for part in _PARTS]),
    causes={
        **gpu_errors.CAUSES,
        **{phrase: pattern for part in _PARTS for phrase, pattern in part.causes.items()},
    },
)
