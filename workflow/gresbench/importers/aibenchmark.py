"""AI-Benchmark's log: a measurement for each test, and the scores that it printed."""

import re
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from gresbench.importers import crashes
from gresbench.importers.findings import LeftOut
from gresbench.importers.reading import Measurement, Reading, Spelling, safe_name
from gresbench.suites.aibenchmark import catalog

TOOL = "ai-benchmark"
_ORIGINAL = "0.1.2"
_BANNER = re.compile(r">>\s+AI-Benchmark\s?-\s?(?:v\.)?(\d[\w.]*)")
_FACT = re.compile(r"\*\s+(TF Version|Platform|CPU RAM|CPU|GPU/0):(.*)")
_SECTION = re.compile(r"(?<![\d/])(\d{1,2})/\d{1,2}\. ([A-Za-z].*)")
_TEST = re.compile(
    r"(?<!\d)(\d{1,2})\.\d - (inference|training)\s*\| batch=([1-9]\d{0,5}), size=(\d+x\d+):(.*)"
)
# The sign between the two figures is often mis-encoded.
_TIME = re.compile(r"\s*(\d{1,9}(?:\.\d+)?) (?:ms, std:|[^\d\s]{1,6}) (\d{1,9}(?:\.\d+)?) ms")
_FAILURE = re.compile(r"\s*(oom|diverged|unsupported|wrong_device|timeout|failed): (.*)")
_SCORE = re.compile(r"Device (Inference|Training|AI) Score: (\d{1,9})\b")
_LIKE_A_TEST = re.compile(r"\| batch=.{1,80}\d ms")
_DAMAGED = "an AI-Benchmark time that cannot be read; copy the log again, or remove the line"
_NO_HEADING = (
    "an AI-Benchmark time with no heading above it, such as '1/19. MobileNet-V2'; "
    "import the whole log"
)
_NO_TESTS = (
    "an AI-Benchmark score without its tests' times, from which scores are computed; "
    "import the whole log, or type the score into a table (see docs/importing.md)"
)
_END = "For more information and results"
_SCORE_TOLERANCE = 0.005  # the times are printed rounded
_ONE_SAMPLE_MS = 10_000  # with no spread at this length, there was no second iteration
_KNOWN = {
    (test.section.title, test.mode, "x".join(map(str, test.shape[:2]))): test
    for test in catalog.TESTS.values()
}


class _Line(NamedTuple):
    title: str | None
    mode: str
    batch_size: int
    size: str
    mean_ms: float | None
    std_ms: float | None
    failure: tuple[str, str] | None


@dataclass
class _Run:
    line: int
    version: str | None
    facts: dict[str, str] = field(default_factory=dict)
    tests: list[_Line] = field(default_factory=list)
    scores: dict[str, int] = field(default_factory=dict)
    errors: list[crashes.Error] = field(default_factory=list)
    ended: bool = False
    seen: set[tuple[object, ...]] = field(default_factory=set)  # its tests, without their times

    @property
    def fork(self) -> str | None:
        return None if self.version == _ORIGINAL else self.version


def parse(lines: list[str], left_out: list[LeftOut]) -> list[Reading]:
    return [_reading(run) for run in _split(lines, left_out)]


def _split(lines: list[str], left_out: list[LeftOut]) -> list[_Run]:
    runs: list[_Run] = []
    section = ("", "")
    for number, line in enumerate(lines, start=1):
        run = runs[-1] if runs else None
        if banner := _BANNER.search(line):
            runs.append(_Run(number, banner[1]))
        elif fact := _FACT.search(line):
            if fact[1] == "TF Version" and (run is None or run.facts or run.tests):
                runs.append(run := _Run(number, run.version if run else None))
            if run and not run.tests:
                run.facts[fact[1]] = fact[2].strip()
        elif found := _TEST.search(line):
            test = _test(found, section[1] if section[0] == found[1] else None)
            is_again = run and test.title and test[:4] in run.seen
            if run and is_again and run.tests[-1] == test:  # printed twice, by a logger
                continue
            if run is None or run.ended or is_again:
                runs.append(run := _Run(number, None))
            run.tests.append(test)
            run.seen.add(test[:4])
            if _is_unread(test) and (_TIME.match(found[5]) or " ms" in found[5]):
                left_out.append(LeftOut(number, _NO_HEADING if test.title is None else _DAMAGED))
            run.errors.clear()  # the run went on after those errors
        elif _LIKE_A_TEST.search(line):
            left_out.append(LeftOut(number, _DAMAGED))
        elif heading := _SECTION.search(line):
            section = (heading[1], heading[2].strip())
        elif score := _SCORE.search(line):
            key, value = f"{score[1].lower()}_score", int(score[2])
            if run is None or run.scores.setdefault(key, value) != value or not run.tests:
                left_out.append(LeftOut(number, _NO_TESTS))
            if run:
                run.ended = True
        elif run and _END in line:
            run.ended = True
        elif run and crashes.is_error(line):
            run.errors.append(crashes.Error(line, lines, number))
    return runs


def _test(found: re.Match[str], title: str | None) -> _Line:
    what = (title, found[2], int(found[3]), found[4])
    if failure := _FAILURE.match(found[5]):
        return _Line(*what, None, None, (failure[1], failure[2].strip()))
    time = _TIME.match(found[5])
    if not time or not float(time[1]) >= 0.01:
        return _Line(*what, None, None, ("incomplete", "its time cannot be read"))
    if title is None:
        return _Line(*what, None, None, ("incomplete", f"{time[1]} ms, but under no heading"))
    return _Line(*what, float(time[1]), float(time[2]), None)


def _reading(run: _Run) -> Reading:
    shared = {"suite": catalog.SUITE, "framework": "tensorflow", "unit": catalog.UNIT}
    common: dict[str, Any] = shared | _device(run.facts) | {"data": catalog.DATA}
    common |= {"devices": 1, "nodes": 1, "scaling": "independent"}
    measurements = [_measurement(test, common, run.fork) for test in run.tests]
    warnings = _score_warnings(run, measurements)
    for measurement in measurements:
        measurement.notes += warnings
    evidence: list[Any] = [[run.facts, run.tests[:1]], *run.tests[1:]]
    if run.ended and measurements:
        evidence.append("ended")
    else:
        status, message = crashes.ending(run.errors)
        outcome = {"status": status, "message": f"after {len(run.tests)} of its tests: {message}"}
        measurements.append(Measurement(common | outcome, {"fork": run.fork}))
        evidence += crashes.as_printed(run.errors)
    version = " ".join(filter(None, (run.facts.get("TF Version"), run.fork))) or None
    # A last line that was cut short reads differently once it is whole.
    evidence = [item for item in evidence if not _is_unread(item)]
    return Reading(TOOL, run.line, evidence, measurements, version, run.scores, grows=True)


def _is_unread(item: Any) -> bool:
    return isinstance(item, _Line) and item.failure is not None and item.failure[0] == "incomplete"


def _device(facts: dict[str, str]) -> dict[str, Any]:
    """With no GPU line it ran on the CPUs, whatever the host has."""
    if "GPU/0" not in facts and "CPU RAM" not in facts:
        return {}
    kind, name = ("gpu", facts["GPU/0"]) if "GPU/0" in facts else ("cpu", facts.get("CPU"))
    return {"device_kind": kind, "device_name": None if name in ("N/A", "") else name}


def _measurement(line: _Line, common: dict[str, Any], fork: str | None) -> Measurement:
    test = _KNOWN.get((line.title or "", line.mode, line.size))
    model = test.section.model if test else safe_name(line.title or "").lower() or None
    columns = common | {"model": model, "mode": line.mode, "test": test and test.id}
    columns |= {"batch_size": line.batch_size, "global_batch_size": line.batch_size}
    options = {"fork": fork} | ({"test": test.id} if test else {"size": line.size})
    measurement = Measurement(columns, options)
    if line.title and not test:
        measurement.spellings.append(Spelling("test", model or "", line.title))
    if line.mean_ms is None:
        assert line.failure is not None
        columns["status"], columns["message"] = line.failure
        return measurement
    columns |= {"status": "ok", "throughput": 1000 * line.batch_size / line.mean_ms}
    altered = [f"batch {line.batch_size}"] if test and line.batch_size != test.batch_size else []
    if line.std_ms == 0 and line.mean_ms >= _ONE_SAMPLE_MS:
        measurement.notes.append("suspect: probably a single iteration, with its compilation")
        measurement.options["one_iteration"] = True  # keeps it apart from true step times
        altered.append("one iteration")
    if test is None:
        measurement.notes.append("not one of AI-Benchmark's tests, so in no score")
        return measurement
    measurement.timing = {
        "mean_ms": line.mean_ms,
        "std_ms": line.std_ms,
        "reference_ms": test.reference_ms,
        "speed": catalog.speed(test, line.mean_ms, line.batch_size),
        "altered": ", ".join(altered),
    }
    return measurement


def _score_warnings(run: _Run, measurements: list[Measurement]) -> list[str]:
    warnings = []
    for mode in ("inference", "training"):
        printed = run.scores.get(f"{mode}_score")
        timings = [test.timing for test in measurements if test.columns["mode"] == mode]
        speeds = [timing["speed"] for timing in timings if timing]
        if printed is None or not speeds:
            continue
        computed = catalog.score(speeds)
        if printed == 0 < computed:
            warnings.append(f"suspect: the printed {mode} score is 0, though its tests ran")
        elif abs(printed - computed) > 1 + _SCORE_TOLERANCE * computed:
            warnings.append(f"the printed {mode} score is {printed}, but its times give {computed}")
        elif len(speeds) < len(catalog.tests_in(mode)):
            warnings.append(f"the printed {mode} score covers only {len(speeds)} tests")
    parts = [run.scores.get(f"{key}_score") for key in ("inference", "training", "ai")]
    if None not in parts and sum(filter(None, parts[:2])) != parts[2]:
        warnings.append("suspect: the printed AI score is not the sum of the other two")
    return warnings
