"""The two short tables: the targets in order, and a run's rates."""

from rich.cells import cell_len

from gresbench.analysis.wording import three_figures, times
from gresbench.core.plurals import counted
from gresbench.report import answers
from gresbench.report.terminal.screen import Block, aligned, shortened, with_short_names, wrapped
from gresbench.results.pooling import grouped
from gresbench.suites.reporting import sections_of
from gresbench.views.listing import interval
from gresbench.views.rows import Row, rows_of
from gresbench.views.tables import Tables

_DEVICE_WIDTH, _COLUMN_WIDTH, _TARGETS_SIDE_BY_SIDE = 26, 14, 3


def ranking(tables: Tables, width: int) -> Block:
    """A column for each suite that fits, in the order of the one that has most targets."""
    subjects = grouped(rows_of(tables.overall), lambda row: answers.subject_of(row, tables))
    if not subjects:
        return Block([], str)
    columns = dict(sorted(subjects.items(), key=lambda pair: -len(pair[1])))
    order = {(tables.reference_name, 0): 1.0}
    cells: dict[str, dict[tuple[str, int], str]] = {}
    for subject, means in columns.items():
        cells[subject] = {(tables.reference_name, 0): "reference"}
        cases = {name for row in means for name in _workloads(row, tables)}
        for name, alike in grouped(means, tables.name).items():
            for at, mean in enumerate(alike):
                cells[subject][name, at] = _ratio(mean, _workloads(mean, tables) != cases)
                is_first = len(cells) == 1
                order.setdefault((name, at), mean["geometric_mean"] if is_first else 0)
    keys = sorted(order, key=lambda key: -order[key])
    targets = set(tables.summary["target"])
    table = [["target", *(with_short_names(name, targets) for name, _ in keys)]]
    for subject, column in cells.items():
        added = [subject, *(column.get(key, "-") for key in keys)]
        if len(table) == 1 or _width([*table, added]) <= width:
            table.append(added)
    hidden = len(cells) - (len(table) - 1)
    known = {tables.name(row): row["device_name"] or "" for row in rows_of(tables.summary)}
    devices = ["device", *(shortened(known.get(name, ""), _DEVICE_WIDTH) for name, _ in keys)]
    if has_devices := any(devices[1:]) and _width([*table, devices]) <= width:
        table.insert(1, devices)
    title = "Rate against the reference (95% interval)."
    if any(cell.endswith("*") for column in table[1 + has_devices :] for cell in column):
        title += " * lacks some workloads."
    if hidden:
        title += f" overall.csv has {counted(hidden, 'more suite')}."
    header, *rows = aligned(list(zip(*table, strict=True)), width, texts=len(table))
    return Block(
        rows,
        lambda count: f"  and {counted(count, 'more target')}",
        [*wrapped(title, width), *header],
        share=4,
    )


def _workloads(mean: Row, tables: Tables) -> set[str]:
    return {tables.cases[name].series for name in mean["cases"].split()}


def _ratio(mean: Row, lacks_some: bool) -> str:
    ends = (mean["ci_low"], mean["ci_high"])
    span = "" if None in ends else f" ({'-'.join(times(end)[:-1] for end in ends)})"
    return times(mean["geometric_mean"]) + span + "*" * lacks_some


def _width(columns: list[list[str]]) -> int:
    return sum(2 + max(map(cell_len, column)) for column in columns)


def rates(tables: Tables, width: int) -> Block:
    """Of a few targets, side by side. A lone target's have their intervals."""
    rows = [row for row in rows_of(tables.summary) if not sections_of(row["suite"]).tests_nodes]
    targets = list(dict.fromkeys(map(tables.name, rows)))
    if not 0 < len(targets) <= _TARGETS_SIDE_BY_SIDE:
        return Block([], str)
    is_alone = len(targets) == 1
    names = [
        shortened(name, _COLUMN_WIDTH * _TARGETS_SIDE_BY_SIDE // len(targets)) for name in targets
    ]
    if len(set(names)) < len(names):
        return Block([], str)
    table = [["case", "unit", *(["rate", "95% interval"] if is_alone else names)]]
    for case, alike in grouped(rows, lambda row: row["case"]).items():
        by_target = {tables.name(row): three_figures(row["throughput"]) for row in alike}
        figures = [by_target.get(name, "-") for name in targets]
        figures += interval(alike[0]).values() if is_alone else ()
        unit = shortened(alike[0]["unit"], _COLUMN_WIDTH + 3)
        table.append([tables.readable_names[case], unit, *figures])
    header, *items = aligned(table, width, texts=2)
    return Block(items, lambda count: f"  and {counted(count, 'more case')}", header)
