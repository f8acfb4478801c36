"""What both gates ask of a run."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import datetime
from pathlib import Path

from gresbench.analysis import methods
from gresbench.analysis.wording import listed, status_in_words
from gresbench.core.case import UNKNOWN, UNKNOWN_COUNT, Case
from gresbench.core.errors import DamagedFile, InputError
from gresbench.core.metric import THROUGHPUT
from gresbench.core.smoke import is_smoke_test
from gresbench.results import damage, run
from gresbench.results.measurement import WRONG_RESULTS, Measurement
from gresbench.results.run import Run

UNFINISHED = frozenset({"missing", "incomplete"})  # these say nothing about the hardware
CANNOT_RUN = frozenset({"oom", "unsupported"})


def read(folder: Path) -> Run:
    found = run.read(folder)
    for measurement in ok(found.measurements):
        rate = measurement.metrics.get(THROUGHPUT)
        if not (rate and 0 < rate.value < math.inf):
            raise InputError(
                f"{folder}: {measurement.case.name} on {measurement.target} is ok without a "
                "throughput above 0; move its record away"
            )
    return found


def read_both(baseline: Path, folder: Path) -> tuple[Run, Run]:
    both = read(baseline), read(folder)
    if baseline.samefile(folder):
        raise InputError(f"{folder} cannot be its own baseline; measure again under a new `name`")
    return both


@contextmanager
def naming(damaged: Sequence[DamagedFile]) -> Iterator[None]:
    """What a run seems to lack may be in these files."""
    try:
        yield
    except InputError:
        for error in damaged:
            damage.warn(error)
        raise


def unstated(case: Case) -> str | None:
    """Why two imported rows of this case may be of different work, or None."""
    if case.precision == UNKNOWN:
        return "the precision is not known; import it into a new run with --precision"
    if case.model == UNKNOWN or case.devices == UNKNOWN_COUNT:
        return "the model or the number of devices is not known; import the whole log"
    return None


def ok(measurements: Iterable[Measurement]) -> list[Measurement]:
    return [measurement for measurement in measurements if measurement.ok]


def times(measurements: Iterable[Measurement]) -> list[datetime]:
    """When each began, in local time, oldest first. Those that do not say are left out."""
    found = []
    for measurement in measurements:
        with suppress(ValueError):  # a public copy may have withheld it
            found.append(datetime.fromisoformat(measurement.started or "").astimezone())
    return sorted(found)


def newest_time(measurements: Iterable[Measurement]) -> datetime | None:
    return max(times(measurements), default=None)


def cause(measurement: Measurement) -> str:
    """What went wrong in one that is not ok, or that has wrong results."""
    if measurement.has_wrong_results:
        return wrong_values(measurement)
    return measurement.message or status_in_words(measurement.status)


def wrong_values(measurement: Measurement) -> str:
    if measurement.ok and (count := measurement.metrics.get(WRONG_RESULTS)):
        noun = "wrong value" if count.value == 1 else "wrong values"
        return f"computed {count.value:,.12g} {noun} in repeat {measurement.repeat}"
    return f"computed wrong values{detail([measurement])}"


def detail(measurements: Iterable[Measurement]) -> str:
    """The first message among them, in brackets."""
    return next((f" ({m.message})" for m in measurements if m.message), "")


def target_and_case(measurement: Measurement) -> tuple[str, str]:
    return measurement.target, measurement.case.id


def not_in(measurements: Iterable[Measurement], others: Iterable[Measurement]) -> list[Measurement]:
    """Without the ok measurements that `others` hold too, as a copied folder does."""

    def identity(measurement: Measurement) -> tuple[object, ...]:
        source = measurement.record.attempt if measurement.record else measurement.import_id
        return measurement.case.id, measurement.metrics[THROUGHPUT].value, source

    theirs = set(map(identity, ok(others)))
    return [m for m in measurements if not (m.ok and identity(m) in theirs)]


def statuses(measurements: Sequence[Measurement]) -> str:
    """Such as "ran out of memory in 2 of 3 measurements", for those that are not ok."""
    counts = Counter(status_in_words(m.status) for m in measurements if not m.ok)
    if len(measurements) == 1:
        return f"{''.join(counts)} in its only measurement"
    said = listed([f"{status} in {count:,}" for status, count in counts.items()])
    return f"{said} of {len(measurements):,} measurements"


def changed_methods(before: Sequence[Measurement], after: Sequence[Measurement]) -> list[str]:
    """Such as "cnn: method 1 -> methods 1 and 2", for the suites that both have."""
    old, new = methods.by_suite(before), methods.by_suite(after)
    return [
        f"{suite}: {methods.named(old[suite])} -> {methods.named(new[suite])}"
        for suite in old
        if suite in new and old[suite] != new[suite]
    ]


def on_methods(before: Sequence[Measurement], after: Sequence[Measurement]) -> list[str]:
    if not (changed := changed_methods(before, after)):
        return []
    return [
        f"The method of measuring changed since the baseline ({'; '.join(changed)}). "
        "Figures from two methods cannot be compared, so measure a new baseline."
    ]


def caveats(measurements: Sequence[Measurement]) -> list[str]:
    tiny = sorted({m.preset or "" for m in measurements if is_smoke_test(m.preset, m.device_kind)})
    said = {
        f"Smoke test (preset {', '.join(tiny)}): too small and short to judge hardware.": bool(
            tiny
        ),
        "Other jobs ran on the same node as some measurements; `exclusive: true` prevents it.": any(
            m.shared_node for m in measurements
        ),
        "Some measurements failed before they worked; see `attempts` in measurements.csv.": any(
            m.attempts > 1 for m in ok(measurements)
        ),
    }
    return [text for text, holds in said.items() if holds]
