"""What a buyer must know of the figures, whatever the prices and shares."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence

from gresbench.analysis.purchase.terms import Power, Terms
from gresbench.analysis.summary import Summary
from gresbench.analysis.wording import listed, status_in_words
from gresbench.core.plurals import counted
from gresbench.core.smoke import is_smoke_test
from gresbench.results.measurement import Measurement
from gresbench.results.pooling import grouped

_NAMED = 4
_SOURCES = {
    "given": "as given",
    "measured": "GPUs only, as measured,",
    "rated": "GPUs only, as rated (TDP),",
}


def _few(names: Sequence[str]) -> str:
    more = len(names) - _NAMED
    return listed([*names[:_NAMED], f"{more} more"] if more > 1 else names)


def on_figures(used: Mapping[str, Sequence[Summary]], every: Sequence[Summary]) -> Iterator[str]:
    def where(test: Callable[[Summary], bool]) -> str:
        return _few([target for target, summaries in used.items() if any(map(test, summaries))])

    if names := where(lambda s: is_smoke_test(s.first.preset, s.first.device_kind)):
        yield f"Do not buy on this: the figures of {names} are from a smoke test."
    if names := where(lambda s: s.first.device_kind == "cpu"):
        yield f"The figures of {names} were measured on CPUs, and say nothing of GPUs."
    if names := where(lambda s: s.first.imported):
        yield f"The figures of {names} include another tool's, which gresbench cannot check."
    if names := where(lambda s: s.case.nodes > 1):
        yield (
            f"Some work ran only on several nodes of {names}. "
            "A node's rate is then the job's rate divided by its nodes."
        )
    versions = Counter((s.target, s.case.id, s.work) for s in every)
    if names := where(lambda s: versions[s.target, s.case.id, s.work] > 1):
        yield f"Cases of {names} ran in several environments. The one with the most jobs counts."


def on_failures(
    used: Mapping[str, Sequence[Summary]], measurements: Sequence[Measurement]
) -> Iterator[str]:
    cases = {(s.target, s.case.id) for summaries in used.values() for s in summaries}
    failed = [m for m in measurements if m.status != "ok" and (m.target, m.case.id) in cases]
    said = [
        f"{len(alike):,} of {target} {status_in_words(status)}"
        for (target, status), alike in grouped(failed, lambda m: (m.target, m.status)).items()
    ]
    if said:
        yield f"Some repeats gave no figure: {_few(said)}. Only those that finished count."


def on_sizes(terms: Terms, extrapolated: Mapping[str, Sequence[int]]) -> Iterator[str]:
    offers = (offer for offer in terms.offers if offer.target in extrapolated)
    alike = grouped(offers, lambda offer: (tuple(extrapolated[offer.target]), offer.devices))
    steps = [
        f"{_few([o.target for o in group])} from {' or '.join(map(str, counts))} to "
        + counted(devices, "device")
        for (counts, devices), group in alike.items()
    ]
    if steps:
        yield (
            f"Extrapolated as if scaling were perfect: {'; '.join(steps)}. "
            "Measure a whole node before you buy."
        )


def on_left_out(names: Sequence[str], why: str) -> Iterator[str]:
    if names:
        example = f"{', such as' if len(names) > 1 else ':'} {names[0]}"
        yield f"Left out {counted(len(names), 'workload')} {why}{example}."


def on_power(power: Mapping[str, Power | None]) -> str:
    if unknown := [target for target, each in power.items() if not each]:
        return f"No offer's energy is counted: the power of {_few(unknown)} is unknown. Give watts."
    by_source = grouped(power, lambda target: (each := power[target]) and each.source)
    said = (f"{_SOURCES[str(source)]} for {_few(names)}" for source, names in by_source.items())
    advice = "" if set(by_source) == {"given"} else " Give watts to count the whole node."
    if "given" in by_source and len(by_source) > 1:
        advice = " That favours the offers whose GPUs alone count. Give watts for every offer."
    return f"Power: {'; '.join(said)}.{advice}"
