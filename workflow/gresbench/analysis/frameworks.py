"""Holds one framework against another, on the same target and workload."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from gresbench.analysis.comparison import Ratio
from gresbench.analysis.summary import Summary
from gresbench.analysis.wording import framework_title
from gresbench.core.case import DEFAULT_FRAMEWORK, Case
from gresbench.core.step_options import COMPILER_OPTIONS, TENSORFLOW_EXCHANGE_OPTIONS
from gresbench.results.pooling import groups


def workload_of(case: Case) -> Case:
    """The case without its framework, and without the options that only one framework has."""
    neutral = replace(case, framework=DEFAULT_FRAMEWORK)
    return neutral.without(*COMPILER_OPTIONS.values(), *TENSORFLOW_EXCHANGE_OPTIONS)


def compare(summaries: Sequence[Summary]) -> Iterator[Ratio]:
    """Each other framework over the default one. Imported rows take no part.

    Every case meets the most similar one of the other side. So with all four measured, `compile`
    meets `xla`, and the two cases that are not compiled meet each other.
    """
    measured = [summary for summary in summaries if not summary.first.imported]
    if len({summary.case.framework for summary in measured}) < 2:
        return
    for alike in groups(measured, lambda s: (s.target, workload_of(s.case).id, s.work)):
        bases = [summary for summary in alike if summary.case.framework == DEFAULT_FRAMEWORK]
        rest = (summary for summary in alike if bases and summary not in bases)
        for others in groups(rest, lambda summary: summary.case.framework):
            pairs = [(other, _most_similar(other, bases)) for other in others]
            pairs += [(_most_similar(base, others), base) for base in bases]
            yield from (Ratio.of(*pair) for pair in dict.fromkeys(pairs))


def _most_similar(summary: Summary, candidates: Sequence[Summary]) -> Summary:
    """The same hardware counts most, and then the same settings."""
    return min(
        candidates,
        key=lambda other: (
            other.first.device_name != summary.first.device_name,
            other.first.driver != summary.first.driver,
            len(differences(summary, other)),
            -len(other.jobs),
        ),
    )


def differences(one: Summary, other: Summary) -> list[str]:
    """What sets the two apart besides their framework, as phrases."""
    titles = [framework_title(summary.case.framework) for summary in (one, other)]
    said = []
    for title, case, rival in zip(
        titles, (one.case, other.case), (other.case, one.case), strict=True
    ):
        if (option := _compiled_by(case)) and not _compiled_by(rival):
            said.append(f"only {title} is compiled ({option})")
        given = (key for key in TENSORFLOW_EXCHANGE_OPTIONS if key in case.options)
        said += [f"{title} has {key}={case.options[key]}" for key in given]
    for what, ours, theirs in (
        ("device", one.first.device_name, other.first.device_name),
        ("driver", one.first.driver, other.first.driver),
        ("precision", one.first.computed_precision, other.first.computed_precision),
        ("batch", one.case.batch_size, other.case.batch_size),
    ):
        if ours and theirs and ours != theirs:
            said.append(f"{what} {ours} in {titles[0]}, {theirs} in {titles[1]}")
    return said


def _compiled_by(case: Case) -> str | None:
    return next((option for option in COMPILER_OPTIONS.values() if case.options.get(option)), None)
