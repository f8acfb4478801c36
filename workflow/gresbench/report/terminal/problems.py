"""What is wrong, what a reader must know before trusting the figures, and what failed."""

from pathlib import Path

from rich.cells import cell_len

from gresbench.analysis.faults import FAULT, POSSIBLE_FAULT
from gresbench.analysis.finding import TITLES
from gresbench.analysis.wording import listed, status_in_words
from gresbench.core.plurals import counted, plural
from gresbench.core.record import TOO_LARGE
from gresbench.report import answers
from gresbench.report.terminal.screen import Block, Item, shortened, with_short_names, wrapped
from gresbench.results.pooling import grouped, groups
from gresbench.slurm import hostlist
from gresbench.views.rows import Row, rows_of
from gresbench.views.tables import Tables

_NO_CAUSE = "still queued, or killed unseen"
_ONE_CAUSE = ("oom", TOO_LARGE, "timeout")  # their messages differ only in their figures
_EXPECTED = ("oom", TOO_LARGE, "unsupported")  # they need no repair, so they come last
_NAMED, _NAME_WIDTH, _FINDING_LINES = 3, 24, 3


def findings(tables: Tables, width: int, *, is_brief: bool) -> Block:
    """That all repeats ran on one node is among the caveats."""
    rows = [row for row in rows_of(tables.findings) if row["kind"] != "one_node"]
    by_kind = grouped(rows, lambda row: row["kind"])
    if is_brief:  # a kind that many targets have must not push out all the others
        turn = {id(row): at for alike in by_kind.values() for at, row in enumerate(alike)}
        rows.sort(
            key=lambda row: 0 if row["hosts"] and row["kind"] != "throttling" else turn[id(row)]
        )
    targets, items, advised = set(tables.measurements["target"]), [], set()
    for row in rows:
        remedy = "" if is_brief and row["try"] in advised else row["try"]
        advised.add(row["try"])
        item = wrapped(f"{_finding(row, tables, with_case=True)} {remedy}", width, indent=2)
        if is_brief and len(item) > _FINDING_LINES:
            text = with_short_names(f"{_finding(row, tables, with_case=False)} {remedy}", targets)
            item = wrapped(text, width, indent=2, most=_FINDING_LINES + 1)
        items.append(item)

    def more(count: int) -> str:
        kinds = grouped(
            rows[-count:], lambda row: TITLES[row["kind"]].lower().replace("gpu", "GPU")
        )
        said = ", ".join(f"{title} ({len(alike)})" for title, alike in kinds.items())
        return wrapped(f"and {count:,} more: {said}", width, indent=2, most=1)[0]

    return Block(items, more, ["What is wrong"], share=3)


def _finding(row: Row, tables: Tables, *, with_case: bool) -> str:
    case = tables.readable_names[row["case"]] if with_case and row["case"] else ""
    if row["kind"] in (FAULT, POSSIBLE_FAULT, "slow_node"):  # the sentence says what it is
        doubt = "Possible fault, " * (row["kind"] == POSSIBLE_FAULT)
        return f"{doubt}{row['target']}: {row['finding']}" + (case and f" Slowest in {case}.")
    return f"{TITLES[row['kind']]}, {row['target']}{case and f' ({case})'}: {row['finding']}"


def caveats(tables: Tables, width: int, *, is_brief: bool) -> Block:
    general = tables.general_caveats()
    damage = [line for line in general if line.startswith("Left out as damaged")]
    smoke = [line for line in general if line.startswith("Smoke test")]
    others = [line for line in general if line not in (*damage, *smoke)]
    if is_brief and damage:
        files = counted(len(tables.damaged), "file")
        damage = [f"Left out as damaged: {files}, which tables/damaged.csv names."]
    never_cut = [*smoke, *_on_cpus(tables), *damage]
    if is_brief and not smoke and tables.summary["notes"].str.contains("smoke test").any():
        never_cut.append("Some cases are smoke tests, too small to compare hardware.")
    items = [wrapped(line, width, indent=2) for line in never_cut]
    for line in (*others, *tables.target_caveats()):
        items.append(wrapped(line, width, indent=2, most=2 if is_brief else None))
    return Block(items, lambda count: f"  and {count:,} more", ["Keep in mind"], len(never_cut))


def _on_cpus(tables: Tables) -> list[str]:
    targets = list(tables.summary.loc[tables.summary["device_kind"] == "cpu", "target"].unique())
    return [f"Measured on CPUs, not GPUs: {_a_few(targets)}."] if targets else []


def _a_few(names: list[str]) -> str:
    shown = _NAMED if len(names) <= _NAMED else _NAMED - 1
    more = [counted(len(names) - shown, "other")] * (len(names) > shown)
    return listed([*(shortened(name, _NAME_WIDTH) for name in names[:shown]), *more])


def failures(tables: Tables, run: Path | None, width: int, *, is_brief: bool) -> Block:
    """By cause. In brief a cause shows its first case, and otherwise each."""
    causes = groups(
        rows_of(tables.unmeasured),
        lambda row: (row["status"], (is_brief and row["status"] in _ONE_CAUSE) or row["message"]),
    )
    items = []
    for alike in sorted(causes, key=lambda rows: (rows[0]["status"] in _EXPECTED, -len(rows))):
        first, cases = alike[0], groups(alike, lambda row: (row["target"], row["case"]))
        such = ", such as" * (len({row["message"] for row in alike}) > 1)
        cause = f"{len(alike):,} {status_in_words(first['status'])}{such}"
        message = first["message"] or _NO_CAUSE * (first["status"] == "missing")
        most = 2 if is_brief else None
        item = wrapped(cause + (message and f": {message}"), width, indent=2, most=most)
        for of_case in cases[:1] if is_brief else cases:
            text = _case(of_case, tables)
            if is_brief and len(cases) > 1:
                text += f"; and {counted(len(cases) - 1, 'more case')}"
            item += wrapped(text, width, indent=4, most=most)
            item += _log(of_case[0], run, width)
        items.append(item)
    heading = wrapped(answers.on_failures(tables), width) if items else []
    return Block(items, lambda count: f"  and {counted(count, 'more cause')}", heading)


def _case(rows: list[Row], tables: Tables) -> str:
    nodes = hostlist.compress(row["on_node"] for row in rows if row["on_node"])
    nodes = nodes or "; ".join(dict.fromkeys(row["on_pair"] for row in rows if row["on_pair"]))
    repeats = list(dict.fromkeys(str(row["repeat"]) for row in rows))
    return (
        f"{rows[0]['target']}{nodes and f' ({nodes})'}: {tables.readable_names[rows[0]['case']]}, "
        f"{plural(len(repeats), 'repeat')} {', '.join(repeats)}"
    )


def _log(row: Row, run: Path | None, width: int) -> Item:
    """A path that stays on one line can be copied."""
    if row["log"]:
        line = f"    log: {(run or Path(row['run'])) / row['log']}"
        if run and cell_len(line) > width:
            line = f"    log, in the run's folder: {row['log']}"
        return wrapped(line, width, indent=4)
    source = row["imported_from"]
    return wrapped(f"imported from: {source}", width, indent=4, most=2) if source else []
