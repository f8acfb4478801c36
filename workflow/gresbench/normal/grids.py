"""normal.csv as a reader sees it, in the report and on the page of `accept`."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from gresbench.analysis.summary import summarise
from gresbench.analysis.wording import framework_title, percent, three_figures
from gresbench.machine.published import COLLECTIVES, FLOOR, Published
from gresbench.normal.rows import PEAK, table
from gresbench.results.measurement import Measurement
from gresbench.results.pooling import grouped
from gresbench.suites.naming import suite_label
from gresbench.views import grid
from gresbench.views.grid import Column, Entry, Grid, Heading
from gresbench.views.rows import Row, rows_of
from gresbench.views.tables import Tables

TITLE = "Is my number normal?"
INFORMS = (
    "For information only. No verdict depends on these figures. "
    "Each is a mean over its target's nodes."
)
_MOST_NAMED, _MOST_PRINTED = 5, 30
_ON_PUBLISHED = (
    "Similar work, in the same precision and on the same card. Read what differs before you judge "
    "a gap. 'Here' is this run, and 'there' is the source."
)
_ON_PEAKS = (
    "Peaks are without sparsity, so they may be half of what a data sheet shows. Most healthy "
    "cards stay below them, and a whole model stays far below."
)
_ON_SOURCES = (
    "A name such as owner/repository is on GitHub. The peaks are copied from other people's "
    "tables, and were not checked against the makers' data sheets."
)


def of_report(tables: Tables) -> list[Grid]:
    named = [grid.case(tables), grid.target(tables)]
    return list(_grids(rows_of(tables.normal), named, tables.summary["target"].unique()))


def of_run(measurements: Sequence[Measurement], of_the_site: Sequence[Published]) -> list[Grid]:
    """Short enough to print, and none if there is nothing to show."""
    summaries = summarise(measurements)
    cases = {summary.case.name: summary.case for summary in summaries}
    by_case = grouped(summaries, lambda summary: (summary.target, summary.case.id))

    def case(row: Row) -> Entry:
        label = suite_label(cases[row["case"]])
        framework = framework_title(cases[row["case"]].framework)
        return grid.workload(replace(label, framework=framework * (row["tool"] == "gresbench")))

    def target(row: Row) -> Entry:
        twins = by_case[row["target"], row["case_id"]]
        marks = (
            f"{noun} {row[key]}"
            for key, noun in (("environment_id", "environment"), ("data_fingerprint", "data"))
            if len({getattr(twin.first, key) for twin in twins}) > 1
        )
        return Entry(row["target"], ", ".join(marks))

    named: list[Column] = [(Heading("Case"), case), (Heading("Target"), target)]
    targets = dict.fromkeys(summary.target for summary in summaries)
    rows = rows_of(table(summaries, of_the_site))
    return list(map(_shortened, _grids(rows, named, targets))) if rows else []


def _shortened(full: Grid) -> Grid:
    if (more := len(full.lines) - _MOST_PRINTED) <= 0:
        return full
    remark = (
        f"{full.remark} These are the first {_MOST_PRINTED} rows. The run's report has {more} more."
    )
    return replace(full, lines=full.lines[:_MOST_PRINTED], remark=remark)


def _grids(every: list[Row], named: list[Column], targets: Iterable[str]) -> Iterator[Grid]:
    """The last may have only a remark, on what is beside nothing."""
    rows = [row for row in every if row["target"]]
    published = [row for row in rows if row["kind"] != PEAK]
    peaks = [row for row in rows if row["kind"] == PEAK]
    sources = list(dict.fromkeys(row["source"] for row in (*published, *peaks)))
    measured = (Heading("Measured", is_number=True), _measured)
    share = (Heading("Share", is_number=True), _share)

    def reference(heading: str) -> Column:
        return Heading(heading, is_number=True), _reference

    def source(row: Row) -> Entry:
        number = sources.index(row["source"]) + 1
        return Entry(f"[{number}]", row["site_row"] or "", number)

    cited = (Heading("Source"), source)
    if published:
        differs = (Heading("What differs"), _differences)
        columns = [*named, measured, reference("Published"), share, differs, cited]
        yield grid.grid(published, columns, "Beside published results", _ON_PUBLISHED)
    if peaks:
        note = (Heading("Note"), _differences)
        columns = [*named, measured, reference("Rated peak"), share, note, cited]
        yield grid.grid(peaks, columns, "Beside the card's rated peak", _ON_PEAKS)
    if sources:
        listed: list[Column] = [
            (Heading("No."), _source_number),
            grid.text("Source", "source"),
        ]
        numbered = ({"number": at, "source": text} for at, text in enumerate(sources, start=1))
        yield grid.grid(numbered, listed, "Sources", _ON_SOURCES)
    if gaps := " ".join(_gaps(every, targets)):
        yield Grid([], remark=gaps)


def _source_number(row: Row) -> Entry:
    return Entry(f"[{row['number']}]", order=row["number"])


def _measured(row: Row) -> Entry:
    said = [row["meaning"], "bus bandwidth" * (row["work"] in COLLECTIVES)]
    said.append("for each device" * (row["per_device"] and row["devices"] > 1))
    text = f"{three_figures(row['value'])} {row['unit']}"
    return Entry(text, "\n".join(filter(None, said)), row["value"])


def _reference(row: Row) -> Entry:
    said = [row["card"]]
    if row["kind"] == PEAK:
        said.append(row["precision"])
    elif row["reference"] != row["source_value"]:
        said.append(f"{three_figures(row['source_value'])} over {row['source_devices']} devices")
    text = three_figures(row["reference"]) + " (floor)" * (row["kind"] == FLOOR)
    return Entry(text, "\n".join(filter(None, said)), row["reference"])


def _share(row: Row) -> Entry:
    share = row["share"]
    is_just_under_a_floor = row["kind"] == FLOOR and 0.995 <= share < 1  # 100% would read as a pass
    return Entry(
        f"{min(share, 0.999):.1%}" if is_just_under_a_floor else percent(share), order=share
    )


def _differences(row: Row) -> Entry:
    return Entry(row["differences"] or "", row["settings"] or "", kind="prose")


def _gaps(rows: list[Row], targets: Iterable[str]) -> Iterator[str]:
    covered = {row["target"] for row in rows}
    if bare := [target for target in targets if target not in covered]:
        yield (
            f"Nothing to compare with on {_some(bare)}. A result needs a known GPU model, and a "
            "peak or a published result for its work. CPUs, MIG slices, mixed GPUs, smoke tests "
            "and imported tables are not compared."
        )
    if unused := [_site_row(row) for row in rows if not row["target"]]:
        yield (
            f"These rows of your own file are not shown: {_some(unused)}. Either no result "
            "matches them, or another row from the same source is closer. "
            "See 'What is compared' in docs/normal.md."
        )


def _site_row(row: Row) -> str:
    return f"{row['site_row']} ({row['work']} on {row['card']})"


def _some(names: list[str]) -> str:
    more = len(names) - _MOST_NAMED
    return ", ".join(names[:_MOST_NAMED]) + f" and {more} more" * (more > 0)
