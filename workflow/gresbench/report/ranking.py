"""Which target is fastest in one suite, in sentences. Never without saying how sure that is."""

from gresbench.analysis import stats
from gresbench.analysis.stats import Estimate, geometric_mean
from gresbench.analysis.wording import listed, times
from gresbench.core.case import Case
from gresbench.core.plurals import counted
from gresbench.results.pooling import groups
from gresbench.views.rows import Row, rows_of
from gresbench.views.tables import Tables

_MEANS_SHOWN, _CHANGES_SHOWN = 4, 2


def span(mean: Row) -> str:
    """The interval of a row of overall.csv, if it has one."""
    return "" if mean["ci_low"] is None else f"{times(mean['ci_low'])} to {times(mean['ci_high'])}"


def without_slow_nodes(mean: Row, tables: Tables) -> Row | None:
    """The same mean without them, if one of them contributed to it."""
    keys = ("suite", "framework", "target")
    alike = [r for r in rows_of(tables.without_slow_nodes) if all(r[k] == mean[k] for k in keys)]
    if len(alike) > 1:
        alike = [row for row in alike if row["environment_id"] == mean["environment_id"]]
    return next(iter(alike), None)


def sentences(means: list[Row], tables: Tables) -> str:
    """`means` are the rows of overall.csv for one suite and framework."""
    means = sorted(means, key=lambda row: -row["geometric_mean"])
    if (best := _leader(means, tables)) is None:
        return " ".join([_unranked(means, tables), *_on_slow_nodes(means, tables)])
    others = [row for row in means if row is not best]
    is_complete = best in _complete(means, tables)
    lead = _lead(best, others, tables) if is_complete else _partial_lead(best, means, tables)
    said = [lead, *_on_slow_nodes([best, *others], tables)]
    odd = "slower" if best["geometric_mean"] >= 1 else "faster"
    if best[odd]:
        workloads = counted(best["workloads"], "workload")
        said.append(
            f"{tables.name(best)} is {odd} than {tables.reference_name} "
            f"in {best[odd]} of {workloads}."
        )
    return " ".join(said)


def winner(means: list[Row], tables: Tables) -> Row | None:
    """The mean that ran every workload, and beats the reference and each of the others."""
    best = _leader(sorted(means, key=lambda row: -row["geometric_mean"]), tables)
    is_winner = best and best["geometric_mean"] >= 1 and best in _complete(means, tables)
    return best if is_winner else None


def _series(mean: Row, tables: Tables) -> set[str]:
    return {tables.cases[name].series for name in mean["cases"].split()}


def _every_series(means: list[Row], tables: Tables) -> set[str]:
    return {series for row in means for series in _series(row, tables)}


def _complete(means: list[Row], tables: Tables) -> list[Row]:
    every_series = _every_series(means, tables)
    return [row for row in means if _series(row, tables) == every_series]


def _evidence(mean: Row) -> str:
    interval = f"95% interval {span(mean)}" if span(mean) else "too few repeats for an interval"
    return f"({interval}, {counted(mean['workloads'], 'workload')})"


def _partial_lead(best: Row, means: list[Row], tables: Tables) -> str:
    """For a leader that lacks workloads. Those that ran all come first."""
    every = f"all {len(_every_series(means, tables))} workloads"
    if not (complete := _complete(means, tables)):
        first = f"only {tables.reference_name} ran {every}."
    else:
        leader = _leader(complete, tables)
        others = [row for row in complete if row is not leader]
        said = _lead(leader, others, tables) if leader else _unranked(complete, tables)
        first = f"among those that ran {every}, {said}"
    highest = " has the highest mean there," * (best["geometric_mean"] >= 1) or " is"
    return (
        f"{first} {tables.name(best)} ran only {len(_series(best, tables))} of the workloads, and"
        f"{highest} at {times(best['geometric_mean'])} the rate of {tables.reference_name} "
        f"{_evidence(best)}."
    )


def _lead(best: Row, others: list[Row], tables: Tables) -> str:
    name, reference, ratio = tables.name(best), tables.reference_name, times(best["geometric_mean"])
    evidence = _evidence(best)
    targets = len({tables.reference, best["target"], *(row["target"] for row in others)})
    among = " No other target is faster." * (targets > 2)
    if span(best):
        estimate = Estimate(best["geometric_mean"], best["ci_low"], best["ci_high"])
        if stats.verdict(estimate, tables.margin) == "equivalent":
            return (
                f"{name} is as fast as {reference}, within {100 * tables.margin:g}%: "
                f"{ratio} {evidence}.{among}"
            )
        if estimate.low <= 1 <= estimate.high:
            return (
                f"too noisy to rank {name} against {reference}: {ratio} {evidence}. "
                + ("Run more repeats." if not without_slow_nodes(best, tables) else "")
            ).rstrip()
    if not others:
        return f"{name} runs at {ratio} the rate of {reference} {evidence}."
    fastest = f"is the fastest of {counted(targets, 'target')}"
    if best["geometric_mean"] < 1:
        return f"{reference} {fastest}. {name} is next, at {ratio} its rate {evidence}."
    lead = f"{name} {fastest}, at {ratio} the rate of {reference} {evidence}."
    rivals = [r for r in others if span(r) and span(best) and r["ci_high"] >= best["ci_low"]]
    if rivals:
        more = [counted(len(rivals) - 1, "other")] * (len(rivals) > 1)
        lead += f" Too close to tell it from {listed([tables.name(rivals[0]), *more])}."
    return lead


def _unranked(means: list[Row], tables: Tables) -> str:
    each = [
        f"{tables.name(row)} is at {times(row['geometric_mean'])} "
        f"({', '.join(filter(None, (span(row), counted(row['workloads'], 'workload'))))})"
        for row in means[:_MEANS_SHOWN]
    ]
    more = [f"{len(means) - _MEANS_SHOWN} more are in overall.csv"] * (len(means) > _MEANS_SHOWN)
    return (
        "no ranking, because the targets ran different cases. "
        f"Against {tables.reference_name}, {listed([*each, *more])}."
    )


def _on_slow_nodes(means: list[Row], tables: Tables) -> list[str]:
    said = []
    for mean in means:
        other = without_slow_nodes(mean, tables)
        if other and times(other["geometric_mean"]) != times(mean["geometric_mean"]):
            fewer = counted(other["workloads"], "workload") * (other["cases"] != mean["cases"])
            evidence = ", ".join(filter(None, (span(other), fewer)))
            verb = "are" if " and " in other["left_out"] else "is"
            said.append(
                f"Without {other['left_out']}, which {verb} slow, {tables.name(mean)} is at "
                f"{times(other['geometric_mean'])}{evidence and f' ({evidence})'}, "
                f"not {times(mean['geometric_mean'])}."
            )
    if (more := len(said) - _CHANGES_SHOWN) > 0:
        said[_CHANGES_SHOWN:] = [f"without_slow_nodes.csv has {more} more."]
    return said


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
    covered = _every_series(means, tables)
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
