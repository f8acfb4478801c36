"""The targets in the order of their mean rate over the reference's."""

from collections import Counter

from gresbench.analysis.wording import times
from gresbench.core.case import Case
from gresbench.report.answers import subject_of
from gresbench.report.page.matrices import SIGNS
from gresbench.results.pooling import grouped
from gresbench.views import grid
from gresbench.views.grid import Column, Entry, Grid, Heading
from gresbench.views.rows import Row, rows_of
from gresbench.views.tables import Tables

_CASES_SHOWN = 3


def rankings(tables: Tables) -> list[Grid]:
    """One for each suite and framework."""
    subjects = grouped(rows_of(tables.overall), lambda row: subject_of(row, tables))
    return [_ranking(subject, means, tables) for subject, means in subjects.items()]


def _ranking(subject: str, means: list[Row], tables: Tables) -> Grid:
    reference = {"target": tables.reference, "suite": means[0]["suite"], "geometric_mean": 1.0}
    rows = sorted([reference, *means], key=lambda row: -row["geometric_mean"])
    # A target that failed the cases that it is worst at has a mean that flatters it.
    coverage = Counter(row["cases"] for row in means)
    usual = max(coverage, key=lambda cases: (coverage[cases], cases.count(" ")))
    ranked = [row["geometric_mean"] for row in rows if row.get("cases", usual) == usual]
    every_series = {case.series for cases in coverage for case in _cases(cases, tables)}
    covers = {cases: _covers(_cases(cases, tables), every_series, tables) for cases in coverage}
    # One very wide interval must not shrink all the bars.
    widest = max(row.get("ci_high") or row["geometric_mean"] for row in rows)
    axis = min(widest, 1.5 * rows[0]["geometric_mean"])

    devices = grid.devices_of(tables)

    def rank(row: Row) -> Entry:
        if row.get("cases", usual) != usual:
            return Entry("-")
        place = ranked.index(row["geometric_mean"]) + 1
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

    def verdicts(row: Row) -> Entry:
        return Entry(", ".join(f"{row[word]} {word}" for word in SIGNS if row.get(word)))

    columns: list[Column] = [
        (Heading("Rank", is_number=True), rank),
        (Heading("Target"), target),
        (Heading("Geometric mean", "and its 95% interval", is_number=True), mean),
        (Heading("Lowest to highest", is_number=True), span),
        (Heading("Verdicts", "by workload"), verdicts),
        (Heading("Covers"), lambda row: covers.get(row.get("cases"), Entry())),
    ]
    remark = (
        f"Each mean is over all the workloads that its target shares with {tables.reference_name}. "
        "Where two intervals overlap, the order is not certain."
    )
    if len(coverage) > 1:
        remark += " A mean that covers other cases than most has no rank; overall.csv names them."
    return grid.grid(rows, columns, f"Ranking for {subject}", remark)


def _cases(names: str, tables: Tables) -> list[Case]:
    return [tables.cases[name] for name in names.split()]


def _covers(cases: list[Case], every_series: set[str], tables: Tables) -> Entry:
    lacking = sorted(every_series - {case.series for case in cases})
    named = (grid.workload(tables.labels[s], with_size=False) for s in lacking[:_CASES_SHOWN])
    shown = [f"{entry.text}, {entry.detail}" for entry in named]
    shown += [f"and {len(lacking) - len(shown)} more"] * (len(lacking) > len(shown))
    sizes = " or ".join(sorted({tables.labels[case.name].size for case in cases}))
    which = f"All but {len(lacking)}" if lacking else f"All {len(every_series)}"
    return Entry(f"{which}, on {sizes}", "; ".join(shown), kind="prose")
