"""The analysis's results as rows of the common tables."""

from collections.abc import Iterable, Iterator

from gresbench.analysis import frameworks, stats
from gresbench.analysis.advice import Advice
from gresbench.analysis.batches import Batches
from gresbench.analysis.comparison import Overall, Ratio
from gresbench.analysis.findings import Finding
from gresbench.analysis.scaling import Point
from gresbench.analysis.stats import Estimate
from gresbench.analysis.summary import Summary
from gresbench.core.metric import THROUGHPUT
from gresbench.report.columns import AT_A_BATCH
from gresbench.results.measurement import Measurement
from gresbench.views.rows import METRIC_COLUMNS, Row, of_ratio, of_summary, with_interval

VERDICTS = ("faster", "equivalent", "slower", "inconclusive")


def of_metrics(measurements: Iterable[Measurement]) -> Iterator[Row]:
    for measurement in measurements:
        which = vars(measurement) | {"case": measurement.case.name, "case_id": measurement.case.id}
        for metric in measurement.metrics.values():
            yield which | vars(metric) | {"metric": metric.name}


def of_pooled_metrics(summary: Summary, reference: Summary | None, margin: float) -> Iterator[Row]:
    """Those that no other table shows, and any headline besides throughput."""
    if summary.first.imported and summary.case.is_ceiling:
        return  # nccl-tests: its bus bandwidth is its throughput, and metrics.csv has the rest
    for name in summary.metric_names:
        if name == THROUGHPUT or (name in METRIC_COLUMNS and name != summary.metric_names[0]):
            continue
        metric = summary.first.metrics[name]
        row = of_summary(summary) | vars(metric) | {"metric": name}
        row |= with_interval("value", stats.estimate(summary.sample(name)), prefix="")
        if reference and reference is not summary and name in reference.metric_names:
            ratio = Ratio.of(summary, reference, name).estimate
            words = ("better", "worse") if metric.better == "higher" else ("worse", "better")
            verdict = stats.verdict(ratio, margin)
            renamed = dict(zip(("faster", "slower"), words, strict=True))
            row |= with_interval("ratio", ratio) | {"reference": reference.target}
            row["verdict"] = renamed.get(verdict or "", verdict)
        yield row


def of_point(point: Point) -> Row:
    return {
        **of_summary(point.summary),
        **with_interval("speedup", point.speedup),
        **with_interval("efficiency", point.efficiency),
        "baseline_devices": point.baseline.case.devices,
    }


def _against(summary: Summary, reference: Summary | None, margin: float) -> Row:
    """The reference itself has no ratio, nor has a case that it lacks."""
    if reference is None or reference is summary:
        return of_summary(summary) | dict.fromkeys(("ratio", "ci_low", "ci_high", "verdict"))
    return of_ratio(Ratio.of(summary, reference), margin)


def of_comparison(summary: Summary, reference: Summary | None, margin: float) -> Row:
    row = _against(summary, reference, margin) | with_interval("throughput", summary.throughput)
    if reference is summary:
        row |= {"ratio": 1.0, "reference_throughput": summary.throughput.value}
    return row


def of_frameworks(ratio: Ratio, margin: float) -> Row:
    base = ratio.reference.case
    return of_ratio(ratio, margin) | {
        "framework": ratio.summary.case.framework,
        "reference_framework": base.framework,
        "reference_case": base.name,
        "reference_case_id": base.id,
        "differences": "; ".join(frameworks.differences(ratio.summary, ratio.reference)) or None,
    }


def of_overall(overall: Overall, margin: float) -> Row:
    stated = (ratio.summary.first.framework for ratio in overall.ratios)
    values = [ratio.estimate.value for ratio in overall.ratios]
    verdicts = [stats.verdict(ratio.estimate, margin) for ratio in overall.ratios]
    return {
        **of_ratio(overall.ratios[0], margin),
        **{word: verdicts.count(word) for word in VERDICTS},
        **with_interval("geometric_mean", overall.estimate, prefix=""),
        "lowest": min(values),
        "highest": max(values),
        "workloads": len(values),
        "framework": next(filter(None, stated), None),
        "cases": " ".join(sorted(ratio.summary.case.name for ratio in overall.ratios)),
    }


def of_advice(advice: Advice, margin: float) -> Row:
    lead = advice.lead.estimate if advice.lead else Estimate(float("nan"))
    return {
        **of_summary(advice.summary),
        **with_interval("lead", lead),
        "fastest": advice.lead and True,
        "runner_up": advice.lead and advice.lead.reference.target,
        "lead_verdict": stats.verdict(lead, margin),
        "cheapest": advice.cheapest or None,
        "least_energy": advice.least_energy or None,
        "most_devices": advice.most_devices,
        "most_devices_measured": advice.most_devices_measured,
    }


def of_batches(batches: Batches, margin: float) -> Row:
    row = of_summary(batches.largest)
    row |= {f"largest_{key}": row[key] for key in ("batch_size", "throughput")}
    for view, pair in (("common", batches.common), ("best", batches.best)):
        if pair:
            figures = _against(*pair, margin)
            row |= {f"{view}_{key}": figures[key] for key in AT_A_BATCH}
            row[f"{view}_reference_throughput"] = figures.get("reference_throughput")
    return row


def of_finding(finding: Finding) -> Row:
    return vars(finding) | {"finding": finding.sentence, "try": finding.remedy}
