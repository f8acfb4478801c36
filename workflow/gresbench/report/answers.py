"""The few sentences that open the page, the Markdown summary and the terminal's."""

from collections import Counter

from gresbench import suites
from gresbench.analysis.findings import TITLES
from gresbench.analysis.wording import (
    framework_title,
    listed,
    percent,
    status_in_words,
    three_figures,
    times,
)
from gresbench.core.plurals import counted
from gresbench.report import ranking
from gresbench.report.common_rows import VERDICTS
from gresbench.results.pooling import grouped, groups
from gresbench.suites.reporting import sections_of
from gresbench.views.rows import Row, rows_of
from gresbench.views.tables import Tables

_VERDICTS = {
    "faster": "faster",
    "equivalent": "as fast",
    "slower": "slower",
    "inconclusive": "too noisy to rank",
}
_WINNERS_NAMED = 3


def headline(tables: Tables) -> list[str]:
    if tables.summary.empty:
        return ["Nothing was measured.", *of_suites(tables)]
    advice = rows_of(tables.advice)
    subjects = grouped(rows_of(tables.overall), lambda row: subject_of(row, tables))
    lines = [
        f"{subject}: {ranking.sentences(means, tables)}" for subject, means in subjects.items()
    ]
    if tables.comparison.empty:  # only nodes were tested
        return of_suites(tables)
    if tables.advice.empty:
        lines = ["Only ceilings were measured, so no target is ranked."]
    elif not lines:
        lines = _without_a_mean(tables)
    elif unranked := _unranked(tables):
        lines.append(
            f"Not ranked, because they share no case with {tables.reference_name}: {unranked}."
        )
    lines += on_frameworks(tables)
    for within, rows in _by_framework(advice, tables).items():
        cheapest = groups((row for row in rows if row["cheapest"]), lambda row: row["cost_unit"])
        lines += [_most_often(each, f"Lowest cost{within}", tables) for each in cheapest]
        if frugal := [row for row in rows if row["least_energy"]]:
            lines.append(_most_often(frugal, f"Least energy{within}", tables))
    return lines + of_suites(tables)


def of_suites(tables: Tables) -> list[str]:
    each = (sections_of(name).answers for name in suites.FOLDERS)
    return [line for answers in each if answers for line in answers.sentences(tables)]


def subject_of(mean: Row, tables: Tables) -> str:
    """What a row of overall.csv is a mean over: "cnn", or among several "cnn in PyTorch"."""
    of_suite = tables.overall[tables.overall["suite"] == mean["suite"]]
    is_named = mean["framework"] and framework_title(mean["framework"])
    if is_named and (len(tables.measured_with) > 1 or of_suite["framework"].nunique() > 1):
        return f"{mean['suite']} in {framework_title(mean['framework'])}"
    return str(mean["suite"])


def on_frameworks(tables: Tables) -> list[str]:
    """A range and not a mean, since the cases differ in target, size and settings."""
    used = {c.framework for c in tables.cases.values() if not sections_of(c.suite).tests_nodes}
    if len(used.intersection(tables.measured_with)) < 2:
        return []
    if tables.frameworks.empty:
        return ["The frameworks are not compared, because no target ran one workload in both."]
    every = rows_of(tables.frameworks)
    workloads = [row for row in every if not tables.cases[row["case"]].is_ceiling]
    lines = []
    for rows in groups(workloads or every, lambda row: row["framework"]):
        other, base = (framework_title(rows[0][f"{key}framework"]) for key in ("", "reference_"))
        ends = dict.fromkeys(times(end(row["ratio"] for row in rows)) for end in (min, max))
        counts = Counter(row["verdict"] for row in rows)
        verdicts = listed(
            [f"{_VERDICTS[word]} in {counts[word]}" for word in VERDICTS if counts[word]]
        )
        line = (
            f"{other} runs at {' to '.join(ends)} the rate of {base} on the same target "
            f"({counted(len(rows), 'comparison')}). "
            + (f"It is {verdicts}." if verdicts else "Run at least 3 repeats for a verdict.")
        )
        if unlike := Counter(row["differences"] for row in rows if row["differences"]):
            what = next(iter(unlike)) if len(unlike) == 1 else "more than the framework differs"
            which = (
                ""
                if unlike.total() == len(rows)
                else f"in {counted(unlike.total(), 'comparison')} "
            )
            line += f" Note that {which}{what}."
        lines.append(line)
    return lines


def _by_framework(rows: list[Row], tables: Tables) -> dict[str, list[Row]]:
    """Under " in PyTorch" and the like, or under "" if the run has one framework."""
    found = grouped(rows, lambda row: tables.labels[row["case"]].framework)
    return {title and f" in {title}": each for title, each in found.items()}


def _unranked(tables: Tables) -> str:
    ranked = {tables.reference, *tables.overall["target"]}
    firsts = rows_of(tables.summary.drop_duplicates("target"))
    return ", ".join(tables.name(row) for row in firsts if row["target"] not in ranked)


def _most_often(winners: list[Row], title: str, tables: Tables) -> str:
    wins = Counter(map(tables.name, winners))
    most, total = max(wins.values()), len({row["series"] for row in winners})
    tied = [name for name, count in wins.items() if count == most]
    if len(tied) > _WINNERS_NAMED + 1:
        tied[_WINNERS_NAMED:] = [counted(len(tied) - _WINNERS_NAMED, "other")]
    share = f", {'each ' * (len(tied) > 1)}in {most} of {total:,} workloads" * (total > 1)
    ties = f" Within {100 * tables.margin:g}% counts as a tie." * (len(winners) > total)
    return f"{title}: {listed(tied)}{share}.{ties}"


def on_failures(tables: Tables) -> str:
    statuses = tables.unmeasured["status"].value_counts().items()
    causes = listed([f"{count:,} {status_in_words(str(status))}" for status, count in statuses])
    total = counted(len(tables.measurements), "measurement")
    return f"{len(tables.unmeasured):,} of {total} gave no figure: {causes}."


def troubles(tables: Tables) -> list[str]:
    lines = [on_failures(tables)] if len(tables.unmeasured) else []
    if kinds_found := Counter(tables.findings["kind"]):
        found = ", ".join(
            f"{TITLES[kind].lower().replace('gpu', 'GPU')} ({n})" for kind, n in kinds_found.items()
        )
        lines.append(f"Findings: {found}.")
    return lines


def _without_a_mean(tables: Tables) -> list[str]:
    targets = tables.summary["target"].nunique()
    if targets > 1:
        return [
            f"No ranking, because no other target shares a case with {tables.reference_name}. "
            "Run the same cases on each, or choose another with `report --reference`."
        ]
    first = next(row for row in rows_of(tables.summary) if not tables.cases[row["case"]].is_ceiling)
    rate = f"{three_figures(first['throughput'])} {first['unit']}"
    place, name = tables.label(first, with_framework=False), tables.readable_names[first["case"]]
    lines = [f"One target was measured: {place}."]
    if not sections_of(first["suite"]).answers:
        lines[0] += f" It reaches {rate} in {name}."
    for within, rows in _by_framework(rows_of(tables.scaling), tables).items():
        most = max(row["devices"] for row in rows)
        last = [row["efficiency"] for row in rows if row["devices"] == most]
        span = " to ".join(dict.fromkeys(percent(end(last)) for end in (min, max)))
        lines.append(f"On {most} devices, its scaling efficiency{within} is {span}.")
    return lines
