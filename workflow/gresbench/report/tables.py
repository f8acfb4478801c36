"""Builds a run's tables from its measurements, and writes them as CSV."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from gresbench import normal, suites
from gresbench.analysis import advice, batches, comparison, findings, frameworks, scaling
from gresbench.analysis.ceilings import Ceilings
from gresbench.analysis.comparison import Ratio
from gresbench.analysis.purchase.terms import Terms
from gresbench.analysis.summary import Summary, summarise
from gresbench.analysis.wording import framework_title
from gresbench.core import files
from gresbench.core.case import CEILING, DEFAULT_FRAMEWORK, Case
from gresbench.core.errors import InputError, suggestion
from gresbench.machine.published import Published
from gresbench.report import (
    columns,
    common_rows,
    methods,
    notes,
    provenance,
    purchase,
    runs,
    slow_nodes,
)
from gresbench.results.measurement import Measurement
from gresbench.suites import reporting
from gresbench.suites.naming import device_kinds, readable_names, suite_label
from gresbench.suites.reporting import sections_of
from gresbench.views import rows
from gresbench.views.common_faults import with_places
from gresbench.views.labels import Label, frameworks_of, size_of
from gresbench.views.rows import Row, frame
from gresbench.views.tables import Tables

_ALWAYS_WRITTEN = ("measurements", "metrics", "summary", "scaling", "comparison")


def build(
    *folders: Path,
    reference: str | None = None,
    margin: float | None = None,
    published: Sequence[Published] = (),
    terms: Terms | None = None,
) -> Tables:
    """Of one run, or of several joined. The two settings override the first run's config."""
    run = runs.joined(folders)
    margin, as_read = margin or run.margin, list(map(_with_details, run.measurements))
    measurements, measured = _in_table_order(as_read), [m for m in as_read if m.ok]
    every = summarise(measurements)
    reference = _reference(reference, run.reference, every)
    ceilings = _ceilings(every)
    every = [_against_the_ceiling(summary, ceilings) for summary in every]
    summaries = [summary for summary in every if not reporting.tests_nodes(summary.first)]
    node_tests = list(filter(reporting.tests_nodes, measurements))
    faults = with_places(reporting.faults(node_tests, margin), node_tests)

    curves = scaling.curves(summaries)
    pairs = comparison.with_references(summaries, reference)
    ratios = (Ratio.of(summary, base) for summary, base in pairs if base and base is not summary)
    gains = list(comparison.precision_gains(summaries))
    streaming = [name for name in suites.FOLDERS if suites.get(name).data_kind == "images"]
    slowdowns = comparison.real_over_synthetic(summaries, streaming)
    found = findings.find(
        summaries,
        curves,
        gains,
        slowdowns,
        ceilings,
        margin,
        _scaling_remedy,
        node_tests,
        faults,
        _has_peers,
    )

    slow = [unit for finding in found for unit in finding.slow_units]
    offers = purchase.gather(terms, measurements, summaries, reference, slow) if terms else None
    against = {"reference": reference}
    cases = {name: m.case for m in measurements for name in (m.case.name, m.case.series)}
    tables = Tables(
        measurements=_measurements(measurements),
        metrics=frame(common_rows.of_metrics(measurements), columns.METRICS, ["on_device"]),
        metric_summary=frame(
            (row for pair in pairs for row in common_rows.of_pooled_metrics(*pair, margin)),
            columns.METRIC_SUMMARY,
        ),
        summary=frame(map(rows.of_summary, every), columns.SUMMARY),
        scaling=frame((common_rows.of_point(p) for c in curves for p in c), columns.SCALING),
        comparison=frame(
            (common_rows.of_comparison(*pair, margin) | against for pair in pairs),
            columns.COMPARISON,
        ),
        overall=frame(
            (common_rows.of_overall(mean, margin) for mean in comparison.overall(ratios)),
            columns.OVERALL,
        ),
        precision=frame((rows.of_ratio(gain, margin) for gain in gains), columns.PRECISION),
        advice=frame(
            (common_rows.of_advice(a, margin) for a in advice.advise(summaries, curves, margin)),
            columns.ADVICE,
        ),
        batches=frame(
            (
                common_rows.of_batches(workload, margin) | against
                for workload in batches.compare(summaries, reference)
            ),
            columns.BATCHES,
        ),
        frameworks=frame(
            (common_rows.of_frameworks(ratio, margin) for ratio in frameworks.compare(summaries)),
            columns.FRAMEWORKS,
        ),
        findings=frame(map(common_rows.of_finding, found), columns.FINDINGS),
        findings_by_case=frame(
            (common_rows.of_finding(part) for each in found for part in each.parts or [each]),
            columns.FINDINGS,
        ),
        hardware=frame(provenance.hardware(measured), columns.HARDWARE, ["memory_bytes"]),
        gpus=frame(provenance.gpus(measured), columns.GPUS, ["memory_bytes", "peak_memory_bytes"]),
        damaged=frame(
            ({"file": str(error.path), "cause": error.cause} for error in run.damaged),
            ["file", "cause"],
        ),
        of_suites=_of_suites(as_read, every),
        normal=normal.table(every, [*run.published, *published]),
        without_slow_nodes=slow_nodes.overall_without(found, summaries, reference, margin),
        purchase=frame(purchase.rows(offers), columns.PURCHASE, ["rank", "budget_nodes"]),
        offers=offers,
        cases=cases,
        labels=_labels(measurements),
        readable_names=readable_names(measurements),
        measured_with=frameworks_of(measurements),
        reference=reference,
        margin=margin,
        current_methods=methods.current(),
    )
    apart = (sections_of(name).drawn_apart(tables) for name in suites.FOLDERS)
    return replace(tables, drawn_apart=frozenset().union(*apart))


def _with_details(measurement: Measurement) -> Measurement:
    sections, record = sections_of(measurement.case.suite), measurement.record
    if measurement.imported:  # a typed table has no mode for a ceiling, so its suite must tell
        as_ceiling = replace(measurement.case, mode=CEILING)
        return replace(measurement, case=as_ceiling) if sections.ceilings else measurement
    said = [*notes.of_record(record), *sections.notes(record)] if record and record.result else []
    return replace(measurement, notes=said, details=sections.columns(measurement))


def _in_table_order(measurements: Sequence[Measurement]) -> list[Measurement]:
    """Runs, targets and series stay in the order of the config. Frameworks stand side by side."""
    has_several = len(frameworks_of(measurements)) > 1
    workloads = {
        series: frameworks.workload_of(case).series if has_several else series
        for series, case in {m.case.series: m.case for m in measurements}.items()
    }
    places: dict[object, int] = {}
    for m in measurements:
        places.setdefault((m.run,), len(places))
        places.setdefault(m.target, len(places))
    # Imported tests have different message sizes, which read best in ascending order.
    for m in sorted(measurements, key=lambda m: (m.imported and m.details.get("size_bytes")) or 0):
        series = m.case.series
        for key in (m.run, series), (m.run, workloads[series], "workload"):
            places.setdefault(key, len(places))
    return sorted(
        measurements,
        key=lambda m: (
            *(places[m.run,], places[m.target]),
            places[m.run, workloads[m.case.series], "workload"],
            *(m.case.framework != DEFAULT_FRAMEWORK, places[m.run, m.case.series]),
            *(not m.case.devices, m.case.devices, m.repeat),
        ),
    )


def _labels(measurements: Sequence[Measurement]) -> dict[str, Label]:
    """By each case's name, and by its series."""
    has_several = len(frameworks_of(measurements)) > 1
    by_name = {name: m for m in measurements for name in (m.case.name, m.case.series)}
    kinds, labels = device_kinds(measurements), {}
    for name, m in by_name.items():
        title = framework_title(m.case.framework) if has_several and not m.imported else ""
        size = size_of(m.case, "gpu" if kinds[m.case.name] == "gpu" else None)
        labels[name] = replace(suite_label(m.case), framework=title, size=size)
    return labels


def _measurements(measurements: Sequence[Measurement]) -> pd.DataFrame:
    of_suites = (key for m in measurements if not m.imported for key in m.details)
    every = list(dict.fromkeys([*columns.MEASUREMENTS, *of_suites]))
    return frame(map(rows.of_measurement, measurements), every, columns.WHOLE_NUMBERS)


def _reference(chosen: str | None, configured: str | None, summaries: list[Summary]) -> str | None:
    # A target that has only ceilings can rank no other, so it comes last.
    in_order = sorted(summaries, key=lambda summary: summary.case.is_ceiling)
    measured = list(dict.fromkeys(summary.target for summary in in_order))
    if chosen and chosen not in measured:
        hint = suggestion(chosen, measured)
        raise InputError(f"--reference: no target '{chosen}' has a figure; {hint}")
    return chosen or (configured if configured in measured else next(iter(measured), None))


def _ceilings(summaries: Sequence[Summary]) -> Ceilings:
    for name in suites.FOLDERS:
        if make := sections_of(name).ceilings:
            of_suite = [summary for summary in summaries if summary.case.suite == name]
            return methods.CeilingsByMethod(make, of_suite)
    return Ceilings()


def _against_the_ceiling(summary: Summary, ceilings: Ceilings) -> Summary:
    if reporting.tests_nodes(summary.first):
        return summary
    case, is_counted = summary.case, summary.first.flops_per_sample and not summary.first.imported
    needed = sections_of(case.suite).needed_flops(case) if is_counted else None
    return replace(summary, ceiling_gflops=ceilings.gflops(summary), needed_flops=needed)


def _scaling_remedy(case: Case) -> str | None:
    return sections_of(case.suite).scaling_remedy(case)


def _has_peers(case: Case) -> bool:
    return sections_of(case.suite).has_peers(case)


def _of_suites(
    measurements: Sequence[Measurement], summaries: Sequence[Summary]
) -> dict[str, pd.DataFrame]:
    tables: dict[str, pd.DataFrame] = {}
    for name in suites.FOLDERS:
        sections = sections_of(name)
        of_suite = [measurement for measurement in measurements if measurement.case.suite == name]
        pooled = [summary for summary in summaries if summary.case.suite == name]
        tables |= sections.tables([m for m in of_suite if m.ok], pooled)
        if sections.answers:
            tables |= sections.answers.tables(of_suite, pooled)
    return tables


def other_metrics(tables: Tables) -> list[Row]:
    """The rows of metric_summary.csv, without those that their suite's own tables show."""
    every = rows.rows_of(tables.metric_summary)
    return [row for row in every if row["metric"] not in sections_of(row["suite"]).shown_metrics]


def _as_text(value: Any) -> Any:
    """Keep a spreadsheet from running a cell as a formula."""
    return (
        f"'{value}"
        if isinstance(value, str) and value.lstrip(" ").startswith(tuple("=+-@\t\r"))
        else value
    )


def as_csv(table: pd.DataFrame) -> str:
    text = table.select_dtypes(exclude="number")
    safe = table.assign(**{str(column): text[column].map(_as_text) for column in text})
    # With this ending, a cell that holds either half of it is quoted, and cannot start a new row.
    return safe.to_csv(index=False, float_format="%.9g", lineterminator="\r\n").replace(
        "\r\n", "\n"
    )


def written(tables: Tables) -> dict[str, pd.DataFrame]:
    return {
        name: table
        for name, table in tables.by_name().items()
        if len(table) or name in _ALWAYS_WRITTEN
    }


def write(tables: Tables, output: Path) -> None:
    for name, table in written(tables).items():
        files.write_text(output / "tables" / f"{name}.csv", as_csv(table))
    for name in tables.by_name().keys() - written(tables):  # or another run's would pass for ours
        (output / "tables" / f"{name}.csv").unlink(missing_ok=True)
    used = tables.measurements.dropna(subset="data_fingerprint")
    sets = dict.fromkeys(
        zip(used["data"], used["data_fingerprint"], used["data_images"], strict=True)
    )
    lines = (f"{name} {fingerprint} {count}\n" for name, fingerprint, count in sets)
    files.write_text(
        output / "fingerprints.txt", "".join(["# data set, fingerprint, size\n", *lines])
    )
