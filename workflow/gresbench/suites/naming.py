"""A case in one phrase, such as "ResNet-50 training, fp16, batch 128, 1 GPU"."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from gresbench import suites
from gresbench.analysis.wording import framework_title
from gresbench.core.case import DEFAULT_FRAMEWORK, SYNTHETIC, UNKNOWN, Case
from gresbench.results.measurement import Measurement
from gresbench.results.pooling import grouped
from gresbench.views.labels import Label, frameworks_of, label_of, size_of
from gresbench.views.option_words import option_in_words

_ORIGINS = ("tool", "source", "command")  # options that matter only to tell two cases apart


def suite_label(case: Case) -> Label:
    """From its suite's labels.py, which must load no pandas: `gresbench status` waits for it."""
    if not suites.has_part(case.suite, "labels"):
        return label_of(case)
    label: Label = suites.part(case.suite, "labels").label(case)
    return label


def case_in_words(
    case: Case, device_kind: str | None = None, *, with_size: bool = True, with_origin: bool = False
) -> str:
    """Without its framework, and without what an imported log does not say."""
    label = suite_label(case)
    if label.data == label_of(case).data:  # some suites say something else in its place
        is_plain = case.data in (SYNTHETIC, UNKNOWN) or case.bundled_data
        label = replace(label, data="" if is_plain else f"{case.data} data")
    origins = [option_in_words(key, case.options[key]) for key in _ORIGINS if key in case.options]
    phrases = [
        label.work,
        label.precision * (case.precision != UNKNOWN),
        label.data,
        label.batch * bool(case.batch_size or case.largest_batch),
        size_of(case, device_kind) * bool(with_size and case.devices),
        *(option for option in label.options if with_origin or option not in origins),
    ]
    return ", ".join(filter(None, phrases))


def device_kinds(measurements: Sequence[Measurement]) -> dict[str, str | None]:
    """By each case's name: gpu or cpu, if its devices are that on every target with the case.

    A target that gave no figure has the kind that its jobs asked for.
    """
    kinds_on: dict[str, set[str | None]] = {}
    for target, each in grouped(measurements, lambda m: m.target).items():
        kinds_on[target] = {m.device_kind for m in each if m.ok} or {
            m.record.target.device_kind for m in each if m.record
        }
    found = {}
    for name, alike in grouped(measurements, lambda m: m.case.name).items():
        kinds = {kind for m in alike for kind in ({m.device_kind} if m.ok else kinds_on[m.target])}
        found[name] = kinds.pop() if len(kinds) == 1 else None
    return found


def readable_names(measurements: Sequence[Measurement]) -> dict[str, str]:
    """By each case's name. No two cases get the same words."""
    says_framework = frameworks_of(measurements) != [DEFAULT_FRAMEWORK]
    kinds, choices = device_kinds(measurements), {}
    for name, alike in grouped(measurements, lambda m: m.case.name).items():
        case, kind = alike[0].case, kinds[name]
        framework = framework_title(case.framework) * (says_framework and not alike[0].imported)
        short, full = (
            ", ".join(filter(None, (case_in_words(case, kind, with_origin=origin), framework)))
            for origin in (False, True)
        )
        choices[name] = [short, full, f"{full} ({case.suite} suite)", f"{full} ({name})"]
    return _first_unique(choices)


def _first_unique(choices: dict[str, list[str]]) -> dict[str, str]:
    """Each list ends with words that no other has."""
    while True:
        uses = Counter(each[0] for each in choices.values())
        shared = [each for each in choices.values() if uses[each[0]] > 1 and len(each) > 1]
        if not shared:
            return {name: each[0] for name, each in choices.items()}
        for each in shared:
            del each[0]
