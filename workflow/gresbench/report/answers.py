"""The few sentences that open the page, the Markdown summary and the terminal's."""

from collections import Counter

from gresbench.analysis.findings import TITLES
from gresbench.analysis.summary import Row, grouped, rows_of
from gresbench.analysis.wording import counted, percent, three_figures, times
from gresbench.report.tables import Tables
from gresbench.suites.hardware.catalog import SUITE as HARDWARE


def headline(tables: Tables) -> list[str]:
    if tables.summary.empty:
        return ["Nothing was measured."]
    advice = rows_of(tables.advice)
    lines = [
        _of_suite(own, tables) for own in grouped(rows_of(tables.overall), lambda r: r["suite"])
    ]
    if tables.advice.empty:
        lines = ["Only ceilings were measured, so no target is ranked."]
    elif not lines:
        lines = _without_a_mean(tables)
    elif unranked := _unranked(tables):
        lines.append(f"Not ranked, for lack of cases shared with the others: {unranked}.")
    cheapest = grouped((row for row in advice if row["cheapest"]), lambda row: row["cost_unit"])
    lines += [_most_often(own, "Lowest cost", tables) for own in cheapest]
    if frugal := [row for row in advice if row["least_energy"]]:
        lines.append(_most_often(frugal, "Least energy", tables))
    return lines


def _unranked(tables: Tables) -> str:
    ranked = {tables.reference, *tables.overall["target"]}
    firsts = rows_of(tables.summary.drop_duplicates("target"))
    return ", ".join(tables.name(row) for row in firsts if row["target"] not in ranked)


def _most_often(winners: list[Row], title: str, tables: Tables) -> str:
    wins = Counter(map(tables.name, winners))
    most, total = max(wins.values()), len({row["series"] for row in winners})
    names = " and ".join(name for name, count in wins.items() if count == most)
    ties = f", counting ties within {100 * tables.margin:g}%" if len(winners) > total else ""
    return f"{title}: {names}, for {most} of {counted(total, 'workload')}{ties}."


def troubles(tables: Tables) -> list[str]:
    lines = []
    if failed := len(tables.unmeasured):
        statuses = tables.unmeasured["status"].value_counts().items()
        kinds = ", ".join(f"{count} {status}" for status, count in statuses)
        total = counted(len(tables.measurements), "measurement")
        lines.append(f"{failed} of {total} gave no figure: {kinds}.")
    if kinds_found := Counter(tables.findings["kind"]):
        found = ", ".join(
            f"{TITLES[kind].lower().replace('gpu', 'GPU')} ({n})" for kind, n in kinds_found.items()
        )
        lines.append(f"Findings: {found}.")
    return lines


def _of_suite(rows: list[Row], tables: Tables) -> str:
    """Never a winner without saying how sure that is."""
    best = max(rows, key=lambda row: row["geometric_mean"])
    count, reference = best["workloads"], tables.reference_name
    over = (
        f"the geometric mean of {count} shared workloads"
        if count > 1
        else "the one shared workload"
    )
    verdicts = [
        f"{word} in {best[word]}"
        for word in ("faster", "equivalent", "slower", "inconclusive")
        if best[word]
    ]
    sure = (
        f"Against {reference}, {tables.name(best)} is {', '.join(verdicts)}."
        if verdicts
        else "There are too few repeats for a verdict."
    )
    name, ratio = tables.name(best), times(best["geometric_mean"])
    targets = len({tables.reference, *(row["target"] for row in rows)})
    highest = f"has the highest rate of {counted(targets, 'target')}"
    if len(rows) == 1:
        lead = f"{name} runs at {ratio} the rate of {reference}"
    elif best["geometric_mean"] >= 1:
        lead = f"{name} {highest}, {ratio} that of {reference}"
    else:
        lead = f"{reference} {highest}, and {name} is next at {ratio}"
    return f"{best['suite']}: {lead}, by {over}. {sure}"


def _without_a_mean(tables: Tables) -> list[str]:
    targets = tables.summary["target"].nunique()
    if targets > 1:
        return [f"There is no ranking against {tables.reference_name}: too few cases are shared."]
    first = rows_of(tables.summary[tables.summary["suite"] != HARDWARE].head(1))[0]
    rate = f"{three_figures(first['throughput'])} {first['unit']}"
    lines = [f"One target was measured, {tables.label(first)}. It runs {first['case']} at {rate}."]
    if len(tables.scaling):
        last = rows_of(tables.scaling.nlargest(1, "devices", keep="all"))
        low, high = (percent(end(row["efficiency"] for row in last)) for end in (min, max))
        span = low if low == high else f"{low} to {high}"
        lines.append(f"On {last[0]['devices']} devices its efficiency is {span}.")
    return lines
