"""The output of nccl-tests and rccl-tests. Each test is a run, and each message size a case."""

import math
from dataclasses import asdict
from typing import Any, NamedTuple

from gresbench.core.case import CEILING, SYNTHETIC, UNKNOWN, short_hash
from gresbench.core.metric import Metric
from gresbench.core.plurals import plural
from gresbench.importers import crashes, nccl_collectives, nccl_commands, nccl_log
from gresbench.importers.findings import LeftOut
from gresbench.importers.nccl_collectives import COLLECTIVES, Signs
from gresbench.importers.nccl_log import Columns, Row, Test
from gresbench.importers.reading import Measurement, Reading
from gresbench.suites.hardware import catalog as hardware

TOOL = "nccl-tests"
UNIT = "GB/s"
_PLACEMENTS = ("out_of_place", "in_place")
_BELOW_MINIMUM = "the test failed its own limit for the mean bandwidth, NCCL_TESTS_MIN_BW"
_COARSE = 1.0  # GB/s. Below it, the two printed decimals are off by more than 0.5%


class _Timing(NamedTuple):
    """One half of a row: out-of-place or in-place."""

    seconds: float | None  # None where the table has the CPU's time instead
    algbw: float
    busbw: float
    checked: bool
    wrong: int


class _Result(NamedTuple):
    row: Row
    root: int
    timings: list[_Timing]  # empty if the row is not whole

    @property
    def best(self) -> _Timing:
        return max(self.timings, key=lambda timing: (timing.busbw, -(timing.seconds or 0)))


class _Setup(NamedTuple):
    """What all rows of a test share."""

    columns: dict[str, Any]
    options: dict[str, Any]
    environment: dict[str, str]
    notes: list[str]
    factor: float | None  # bytes on the bus for each byte of the message


def parse(lines: list[str], left_out: list[LeftOut]) -> list[Reading]:
    tests = nccl_log.tests(lines, left_out)
    nccl_commands.settle(tests, lines)
    return [_reading(test) for test in tests]


def _reading(test: Test) -> Reading:
    results = [_result(row, test.columns) for row in test.rows if test.columns]
    whole = [result for result in results if result.timings]
    printed = [[r.row.size, r.row.type, r.row.op, *r.row.cells] for r in whole]
    evidence: list[Any] = [[test.program, test.command, test.ranks, printed[:1]], *printed[1:]]
    if test.failed_checks is not None:
        evidence.append(test.failed_checks)
    remarks: list[str] = []
    setup = _setup(test, whole, short_hash(evidence[0]), remarks)
    measurements = _measurements(test, setup, results, remarks)
    remarks = [f"line {test.line}: {remark}" for remark in remarks] + test.remarks
    return Reading(
        TOOL,
        test.line,
        evidence,
        measurements,
        test.version,
        printed={"rows": printed},
        grows=True,
        remarks=remarks,
    )


def _result(row: Row, columns: Columns) -> _Result:
    root = int(row.cells[0]) if columns.has_root and row.cells and row.cells[0].isdecimal() else -1
    if len(row.cells) < columns.cells:
        return _Result(row, root, [])
    timings = []
    for start in range(columns.has_root, columns.cells, len(columns.timed)):
        cells = {
            heading: math.nan if cell.upper() == "N/A" else float(cell)
            for heading, cell in zip(columns.timed, row.cells[start:], strict=False)
        }
        if not (0 <= cells["algbw"] < math.inf and 0 <= cells["busbw"] < math.inf):
            continue
        time, wrong = cells.get("time", math.nan), cells.get("#wrong", math.nan)
        # The older columns hold the largest rounding difference. The foot says if it is too large.
        error = cells.get("error", cells.get("res", wrong))
        timings.append(
            _Timing(
                time * columns.seconds_in_unit if 0 < time < math.inf else None,
                cells["algbw"],
                cells["busbw"],
                checked=not math.isnan(error),
                wrong=int(wrong) if 0 < wrong < math.inf else 0,
            )
        )
    return _Result(row, root, timings)


def _signs(test: Test, whole: list[_Result]) -> Signs | None:
    if not (whole and test.columns):
        return None
    peak = max(whole, key=lambda result: (result.best.algbw, result.row.size))
    shows_checks = "#wrong" in test.columns.timed and peak.timings[0].checked
    checks_in_place = peak.timings[-1].checked if shows_checks else None
    if "#wrong" not in test.columns.timed and peak.row.op:
        checks_in_place = True  # in these releases, only a real reduction prints its operation
    return Signs(
        peak.best.algbw,
        peak.best.busbw,
        reduces=peak.row.op is not None,
        rooted=peak.root >= 0,
        split=peak.row.count * nccl_log.TYPE_BYTES[peak.row.type] < peak.row.size,
        checks_in_place=checks_in_place,
    )


def _collectives(test: Test, signs: Signs | None, ranks: int | None) -> list[str]:
    """The one that ran, or else those that it could be."""
    if test.program:
        return [test.program]
    possible = nccl_collectives.candidates(signs, ranks) if signs else list(COLLECTIVES)
    return [test.command] if test.command in possible else possible


def _setup(test: Test, whole: list[_Result], test_id: str, remarks: list[str]) -> _Setup:
    signs, groups = _signs(test, whole), len({rank.group for rank in test.ranks})
    is_listed = test.ranks and sorted(r.number for r in test.ranks) == list(range(len(test.ranks)))
    ranks = len(test.ranks) // groups if is_listed else None  # that exchange with one another
    names = _collectives(test, signs, ranks)
    known = [name for name in names if name in COLLECTIVES]
    if signs and ranks and known and not nccl_collectives.fits(known[0], signs, ranks):
        ranks = None  # the end of the list was cut out
    options = {**test.settings, "groups": groups if groups > 1 else None}
    notes = [f"{(test.library or '').upper()} {test.version}"] if test.version else []
    hosts = list(dict.fromkeys(rank.host for rank in test.ranks))
    columns = {
        "suite": hardware.SUITE,
        "model": names[0] if len(names) == 1 else UNKNOWN,
        "mode": CEILING,
        "precision": hardware.ANY_PRECISION,
        "data": SYNTHETIC,
        "data_kind": SYNTHETIC,
        "batch_size": 1,
        "scaling": "independent",
        "unit": UNIT,
        "device_kind": "gpu",
        "device_name": " + ".join(sorted({rank.device_name for rank in test.ranks})) or None,
    }
    if ranks:
        columns |= {"devices": len(test.ranks), "nodes": len(hosts), "host": hosts[0]}
        columns["host_list"] = ",".join(hosts)
    elif whole:
        remarks.append(
            "the list of ranks is missing or not whole, so devices and nodes are not known and "
            "the test is pooled with no other; import the whole log"
        )
    if len(names) > 1 and whole:
        notes.append(f"the collective could be {' or '.join(names)}")
        remarks.append(
            f"{notes[-1]}, so the test is pooled with no other; to name it, put a line such as "
            f"'{names[0]}_perf' before the test"
        )
    if whole and (len(names) > 1 or not ranks):
        options["test"] = test_id
    if signs and not any(timing.checked for result in whole for timing in result.timings):
        notes.append("the test did not check its values")
    if test.below_minimum:
        remarks.append(_BELOW_MINIMUM)
        notes.append(_BELOW_MINIMUM)
    factors = {COLLECTIVES[name].factor(ranks) for name in known} if ranks else set()
    environment = dict(test.adapters)
    if test.networks:
        environment["network"] = " and ".join(sorted(test.networks))
        notes.append(f"the network is {environment['network']}")
    notes += [f"{name} is {value}" for name, value in test.adapters.items()]
    factor = factors.pop() if len(factors) == 1 else None
    return _Setup(columns, options, environment, notes, factor)


def _measurements(
    test: Test, setup: _Setup, results: list[_Result], remarks: list[str]
) -> list[Measurement]:
    if setup.columns.get("devices") == 1 and test.failed_checks == 0:
        remarks.append(
            "a test with one rank sends nothing between GPUs; "
            "use -g, or build nccl-tests with MPI=1 and start it with mpirun"
        )
        return [_not_ok(setup, None, "unsupported", remarks[-1])]
    whole = [result for result in results if result.timings]
    broken = [result for result in results if not result.timings]
    if fault := _wrong_values(test, whole):
        remarks.append(fault)
        sized: list[_Result | None] = [result for result in whole if result.row.size]
        found = [_not_ok(setup, result, "failed", fault) for result in sized or [None]]
        for measurement in found:
            measurement.columns["has_wrong_results"] = True
    else:
        found = [row for result in whole if (row := _ok(test, setup, result))]
        if left_out := len(whole) - len(found):
            remarks.append(f"left out {left_out} of {len(whole)} rows, whose bandwidth is 0")
        if test.below_minimum:  # its figures are right, but no gate may pass it
            found.append(_not_ok(setup, whole[-1] if whole else None, "failed", _BELOW_MINIMUM))
    if test.failed_checks is None:
        status, cause = _ending(test)
        remarks.append(f"the test did not finish: {cause}")
        for measurement in found:
            measurement.notes.append("the test did not finish")
        # At the size that it reached, which a gate's baseline has too.
        broken = [result for result in broken if result is not results[-1]]
        found.append(_not_ok(setup, results[-1] if results else None, status, cause))
    for result in broken:
        message = f"the row at line {result.row.line} is damaged"
        remarks.append(message)
        found.append(_not_ok(setup, result, "incomplete", message))
    return found or [_not_ok(setup, None, "incomplete", "the test has no bandwidth above 0")]


def _wrong_values(test: Test, whole: list[_Result]) -> str | None:
    if wrong := sum(timing.wrong for result in whole for timing in result.timings):
        fault = f"the test found {wrong} {plural(wrong, 'wrong value')}"
    elif test.failed_checks:
        fault = f"the test found wrong values in {test.failed_checks} of its checks"
    else:
        return None
    peak = max((result.best.busbw for result in whole), default=0)
    return f"{fault}, so its peak bus bandwidth of {peak:g} {UNIT} does not count"


def _ending(test: Test) -> tuple[str, str]:
    if test.failure:
        status = "oom" if "out of memory" in test.failure else "failed"
        return "timeout" if test.failure.startswith("Test timeout") else status, test.failure
    return crashes.ending(test.errors)


def _ok(test: Test, setup: _Setup, result: _Result) -> Measurement | None:
    best = result.best
    throughput = _bandwidth(best, result.row.size, setup.factor)
    if not (throughput and result.row.size):
        return None
    metrics = [Metric("bus_bandwidth", best.busbw or throughput, UNIT, "higher")]
    if len(result.timings) == len(_PLACEMENTS):
        for placement, timing in zip(_PLACEMENTS, result.timings, strict=True):
            if value := timing.busbw or _bandwidth(timing, result.row.size, setup.factor):
                metrics.append(Metric(f"bus_bandwidth_{placement}", value, UNIT, "higher"))
    if best.seconds:
        metrics.append(Metric("time_us", round(best.seconds * 1e6, 3), "us", "lower"))
    is_counted = test.failed_checks == 0 or (test.columns and "#wrong" in test.columns.timed)
    if is_counted and any(timing.checked for timing in result.timings):
        metrics.append(Metric("wrong_results", 0, "values", "lower"))
    outcome = {"status": "ok", "throughput": throughput, "metrics": list(map(asdict, metrics))}
    return _measurement(setup, result, outcome)


def _bandwidth(timing: _Timing, size: int, factor: float | None) -> float:
    """As printed. For a small message, such as one that shows 0.00, the time has more digits."""
    if timing.busbw < _COARSE and timing.seconds and factor:
        exact = size * factor / timing.seconds / 1e9
        if abs(exact - timing.busbw) <= 0.006:
            return float(f"{exact:.4g}")
    return timing.busbw


def _not_ok(setup: _Setup, result: _Result | None, status: str, message: str) -> Measurement:
    measurement = _measurement(setup, result, {"status": status, "message": message})
    if result and result.timings:
        wrong = sum(timing.wrong for timing in result.timings)
        figures = f"the log gives {result.best.busbw:g} {UNIT} at this size"
        measurement.notes.append(figures + f", with {wrong} wrong" * bool(wrong))
    return measurement


def _measurement(setup: _Setup, result: _Result | None, outcome: dict[str, Any]) -> Measurement:
    columns, options = setup.columns | outcome, dict(setup.options)
    if result:
        row = result.row
        columns["size_bytes"] = row.size
        options |= {
            "size": _size_name(row.size),
            "type": None if row.type == "float" else row.type,
            "op": None if row.op == "sum" else row.op,
            "root": result.root if result.root > 0 else None,
        }
    return Measurement(columns, options, list(setup.notes), setup.environment)


def _size_name(size: int) -> str:
    """As the hardware suite names it, such as 16M."""
    for prefix, multiple in reversed(hardware.PREFIXES.items()):
        if size and size % multiple == 0:
            return f"{size // multiple}{prefix}"
    return str(size)
