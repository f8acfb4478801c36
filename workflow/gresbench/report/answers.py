"""The few sentences that open the page, the Markdown summary and the terminal's."""

from collections import Counter

from gresbench import suites
from gresbench.analysis.findings import TITLES
from gresbench.analysis.stats import geometric_mean
from gresbench.analysis.wording import counted, framework_title, percent, three_figures, times
from gresbench.core.case import Case
from gresbench.report.common_rows import VERDICTS
from gresbench.results.pooling import grouped, groups
from gresbench.suites.reporting import sections_of
from gresbench.views.rows import Row, rows_of
from gresbench.views.tables import Tables

_MEANS_SHOWN = 4


def headline(tables: Tables) -> list[str]:
    if tables.summary.empty:
        return ["Nothing was measured.", *of_suites(tables)]
    advice = rows_of(tables.advice)
    subjects = grouped(rows_of(tables.overall), lambda row: subject_of(row, tables))
    lines = [f"{subject}: {_ranking(means, tables)}" for subject, means in subjects.items()]
    if tables.comparison.empty:  # only nodes were tested
        return of_suites(tables)
    if tables.advice.empty:
        lines = ["Only ceilings were measured, so no target is ranked."]
    elif not lines:
        lines = _without_a_mean(tables)
    elif unranked := _unranked(tables):
        lines.append(
            f"Not ranked, for lack of cases shared with {tables.reference_name}: {unranked}."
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
        return ["No workload has a figure in two frameworks on one target, so none is compared."]
    every = rows_of(tables.frameworks)
    workloads = [row for row in every if not tables.cases[row["case"]].is_ceiling]
    lines = []
    for rows in groups(workloads or every, lambda row: row["framework"]):
        other, base = (framework_title(rows[0][f"{key}framework"]) for key in ("", "reference_"))
        ends = dict.fromkeys(times(end(row["ratio"] for row in rows)) for end in (min, max))
        counts = Counter(row["verdict"] for row in rows)
        verdicts = ", ".join(f"{word} in {counts[word]}" for word in VERDICTS if counts[word])
        line = (
            f"{other} runs at {' to '.join(ends)} the rate of {base} on the same target, in "
            f"{counted(len(rows), 'comparison')}: {verdicts or 'too few repeats for a verdict'}."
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


def _ranking(means: list[Row], tables: Tables) -> str:
    """Never a winner without saying how sure that is."""
    means = sorted(means, key=lambda row: -row["geometric_mean"])
    reference = tables.reference_name
    if (best := _leader(means, tables)) is None:
        each = [
            f"{tables.name(row)} at {times(row['geometric_mean'])} over "
            + counted(row["workloads"], "workload")
            for row in means[:_MEANS_SHOWN]
        ]
        return (
            f"against {reference}, {'; '.join(each)}"
            f"{'; and others' * (len(means) > _MEANS_SHOWN)}. These means cover different cases, "
            "so they do not rank the targets."
        )
    name, ratio, count = tables.name(best), times(best["geometric_mean"]), best["workloads"]
    targets = len({tables.reference, *(row["target"] for row in means)})
    highest = f"has the highest rate of {counted(targets, 'target')}"
    if len(means) == 1:
        lead = f"{name} runs at {ratio} the rate of {reference}"
    elif best["geometric_mean"] >= 1:
        lead = f"{name} {highest}, {ratio} that of {reference}"
    else:
        lead = f"{reference} {highest}, and {name} is next at {ratio}"
    over = f"the geometric mean of {count} shared workloads"
    verdicts = ", ".join(f"{word} in {best[word]}" for word in VERDICTS if best[word])
    sure = f"Against {reference}, {name} is {verdicts}."
    return f"{lead}, by {over if count > 1 else 'the one shared workload'}. " + (
        sure if verdicts else "There are too few repeats for a verdict."
    )


def _leader(means: list[Row], tables: Tables) -> Row | None:
    """The mean of the target that beats every other on the workloads that those two share.

    `means` are sorted, highest first. The highest is not always it: a target that failed the
    cases that it is worst at has a mean that flatters it.
    """
    if len({row["cases"] for row in means}) == 1:
        return means[0]
    if len({row["target"] for row in means}) < len(means):  # a target has several environments
        return None
    compared = tables.comparison.dropna(subset="ratio").sort_values("devices", kind="stable")
    ratios: dict[str, dict[Case, float]] = {row["target"]: {} for row in means}
    covered = {tables.cases[name].series for row in means for name in row["cases"].split()}
    for row in rows_of(compared[compared["series"].isin(covered)]):
        if row["target"] in ratios and not (case := tables.cases[row["case"]]).largest_batch:
            ratios[row["target"]][case] = row["ratio"]

    def beats(one: Row, other: Row) -> bool:
        ours, theirs = ratios[one["target"]], ratios[other["target"]]
        workloads = groups((case for case in ours if case in theirs), lambda case: case.series)
        each = [ours[fewest] / theirs[fewest] for fewest, *_ in workloads]
        return bool(each) and geometric_mean(each) >= 1

    best = next((one for one in means if all(beats(one, other) for other in means)), None)
    # If it is behind the reference, then the reference must also be ahead of all the others.
    return (
        best if best and (best["geometric_mean"] >= 1 or means[0]["geometric_mean"] < 1) else None
    )


def _without_a_mean(tables: Tables) -> list[str]:
    targets = tables.summary["target"].nunique()
    if targets > 1:
        return [f"There is no ranking against {tables.reference_name}: too few cases are shared."]
    first = next(row for row in rows_of(tables.summary) if not tables.cases[row["case"]].is_ceiling)
    rate = f"{three_figures(first['throughput'])} {first['unit']}"
    place, name = tables.label(first, with_framework=False), tables.readable_names[first["case"]]
    lines = [f"One target was measured, {place}."]
    if not sections_of(first["suite"]).answers:
        lines[0] += f" It runs {name} at {rate}."
    for within, rows in _by_framework(rows_of(tables.scaling), tables).items():
        most = max(row["devices"] for row in rows)
        last = [row["efficiency"] for row in rows if row["devices"] == most]
        span = " to ".join(dict.fromkeys(percent(end(last)) for end in (min, max)))
        lines.append(f"On {most} devices its efficiency{within} is {span}.")
    return lines
