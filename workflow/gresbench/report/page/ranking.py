"""The targets in the order of their mean rate over the reference's."""

from collections import Counter
from dataclasses import replace

from gresbench.analysis.wording import times
from gresbench.core.case import Case
from gresbench.core.plurals import counted
from gresbench.report.answers import subject_of
from gresbench.report.page import blocks
from gresbench.report.page.blocks import Block
from gresbench.report.page.markup import Numbers
from gresbench.report.page.matrices import SIGNS
from gresbench.report.ranking import winner
from gresbench.results.pooling import grouped
from gresbench.views import grid
from gresbench.views.grid import Column, Entry, Grid, Heading
from gresbench.views.rows import Row, rows_of
from gresbench.views.tables import Tables

_CASES_SHOWN = 3


def rankings(tables: Tables) -> list[Grid]:
    """One for each suite and framework."""
    return [_ranking(subject, means, tables) for subject, means in _subjects(tables).items()]


def for_the_page(tables: Tables, numbers: Numbers) -> list[Block]:
    return [
        replace(
            blocks.of_grid(_ranking(subject, means, tables), numbers, "ranking"),
            sizes=grid.sizes((name for row in means for name in row["cases"].split()), tables),
        )
        for subject, means in _subjects(tables).items()
    ]


def words_of_mean(mean: Row, tables: Tables) -> str:
    """What finds a row of overall.csv in the ranking, so that it finds it in a download too."""
    return f"{_words(_cases(mean['cases'], tables), tables)}\n{_verdicts(mean)}"


def _verdicts(mean: Row) -> str:
    return ", ".join(f"{mean[word]} {word}" for word in SIGNS if mean.get(word))


def _subjects(tables: Tables) -> dict[str, list[Row]]:
    return grouped(rows_of(tables.overall), lambda row: subject_of(row, tables))


def _ranking(subject: str, means: list[Row], tables: Tables) -> Grid:
    reference = {"target": tables.reference, "suite": means[0]["suite"], "geometric_mean": 1.0}
    rows = sorted([reference, *means], key=lambda row: -row["geometric_mean"])
    # A target that failed the cases that it is worst at has a mean that flatters it.
    coverage = Counter(row["cases"] for row in means)
    usual = max(coverage, key=lambda cases: (coverage[cases], cases.count(" ")))
    ranked = [row["geometric_mean"] for row in rows if row.get("cases", usual) == usual]
    # The target that the headline calls the fastest comes first, whatever cases most ran.
    first = winner(means, tables)
    if first and first["cases"] == usual:
        first = None
    rows.sort(key=lambda row: row is not first)
    every_series = {case.series for cases in coverage for case in _cases(cases, tables)}
    covers = {cases: _covers(_cases(cases, tables), every_series, tables) for cases in coverage}
    every_case = [case for cases in coverage for case in _cases(cases, tables)]
    of_reference = Entry(words=_words(every_case, tables))
    # One very wide interval must not shrink all the bars.
    widest = max(row.get("ci_high") or row["geometric_mean"] for row in rows)
    axis = min(widest, 1.5 * max(row["geometric_mean"] for row in rows))

    devices = grid.devices_of(tables)

    def rank(row: Row) -> Entry:
        if row is first:
            return Entry("1", order=1)
        if row.get("cases", usual) != usual:
            return Entry("-")
        place = ranked.index(row["geometric_mean"]) + (2 if first else 1)
        return Entry(str(place), order=place)

    def target(row: Row) -> Entry:
        name = tables.reference_name if row is reference else tables.name(row)
        return Entry(name, devices.get(row["target"], ""), target=row["target"])

    def mean(row: Row) -> Entry:
        value = row["geometric_mean"]
        if row is reference or row["ci_low"] is None:
            said = "the reference" if row is reference else "too few repeats for an interval"
            return Entry(times(value), said, value, bar=value / axis)
        whisker = (row["ci_low"] / axis, min(row["ci_high"] / axis, 1))
        return Entry(
            times(value), grid.interval(row, times), value, bar=value / axis, whisker=whisker
        )

    def span(row: Row) -> Entry:
        if row is reference:
            return Entry()
        return Entry(f"{times(row['lowest'])} to {times(row['highest'])}", order=row["lowest"])

    columns: list[Column] = [
        (Heading("Rank", is_number=True), rank),
        (Heading("Target"), target),
        (Heading("Geometric mean", "and its 95% interval", is_number=True), mean),
        (Heading("Lowest to highest", is_number=True), span),
        (Heading("Verdicts", "by workload"), lambda row: Entry(_verdicts(row))),
        (Heading("Covers"), lambda row: covers.get(row.get("cases"), of_reference)),
    ]
    remark = (
        f"Each mean is over all the workloads that its target shares with {tables.reference_name}. "
        "Where two intervals overlap, the order is not certain."
    )
    if len(coverage) > 1:
        remark += " A mean that covers other cases than most has no rank; overall.csv names them."
    if first:
        remark += f" {tables.name(first)} is first, as it beats each on the cases that they share."
    return grid.grid(rows, columns, f"Ranking for {subject}", remark)


def _cases(names: str, tables: Tables) -> list[Case]:
    return [tables.cases[name] for name in names.split()]


def _covers(cases: list[Case], every_series: set[str], tables: Tables) -> Entry:
    lacking = sorted(every_series - {case.series for case in cases})
    named = (grid.workload(tables.labels[s], with_size=False) for s in lacking[:_CASES_SHOWN])
    shown = [f"{entry.text}, {entry.detail}" for entry in named]
    shown += [f"and {len(lacking) - len(shown)} more"] * (len(lacking) > len(shown))
    sizes = grid.sizes((case.name for case in cases), tables)
    which = counted(len(every_series), "workload")
    if lacking:
        which = f"{len(every_series) - len(lacking)} of {which}"
    elif len(every_series) > 1:
        which = f"All {which}"
    lacks = f"lacks {'; '.join(shown)}" if lacking else ""
    words = _words(cases, tables)
    return Entry(f"{which}, on {sizes}", lacks, kind="prose", words=words, is_detail_searched=False)


def _words(cases: list[Case], tables: Tables) -> str:
    """Each phrase of their names, once."""
    entries = (grid.workload(tables.labels[case.name]) for case in cases)
    phrases = (p for e in entries for p in f"{e.text}, {e.detail}, {e.words}".split(", "))
    return ", ".join(filter(None, dict.fromkeys(phrases)))
