"""A report's tables, and how it names their targets and cases."""

import functools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import pandas as pd

from gresbench.analysis import methods
from gresbench.analysis.purchase.terms import Purchase
from gresbench.analysis.stats import FEWEST_FOR_AN_INTERVAL
from gresbench.analysis.wording import framework_title
from gresbench.core.case import DEFAULT_FRAMEWORK, Case
from gresbench.core.smoke import is_smoke_test
from gresbench.views import theme
from gresbench.views.labels import Label
from gresbench.views.rows import rows_of

SETTING = ["target", "environment_id", "data_fingerprint"]  # the columns of pooling.Setting
_DAMAGED_NAMED = 5


@dataclass(frozen=True)
class Tables:
    """report/columns.py declares the columns of the common ones."""

    measurements: pd.DataFrame
    summary: pd.DataFrame
    scaling: pd.DataFrame
    comparison: pd.DataFrame
    overall: pd.DataFrame
    precision: pd.DataFrame
    advice: pd.DataFrame
    findings: pd.DataFrame  # one for each cause, as people read them
    findings_by_case: pd.DataFrame  # as findings.csv has them, where scripts look up a case
    hardware: pd.DataFrame
    gpus: pd.DataFrame  # empty in a run without any
    batches: pd.DataFrame  # empty without `batch_size: max`
    frameworks: pd.DataFrame  # empty unless two measured the same workload on one target
    metrics: pd.DataFrame
    metric_summary: pd.DataFrame
    damaged: pd.DataFrame  # the files of records/ that were left out
    cases: Mapping[str, Case]  # by name, and by series
    labels: Mapping[str, Label]  # likewise
    readable_names: Mapping[str, str]  # by a case's name
    measured_with: Sequence[str]  # the frameworks, without those of imported rows
    of_suites: Mapping[str, pd.DataFrame]  # the suites' tables, empty in a run without that suite
    reference: str | None  # the target that ratios are against
    margin: float
    current_methods: Mapping[str, int]  # this release's, by suite
    drawn_apart: frozenset[str] = frozenset()  # ids of the cases in a suite's own figures
    # Each result beside its rated peak and published results. Empty without a known GPU.
    normal: pd.DataFrame = field(default_factory=pd.DataFrame)
    without_slow_nodes: pd.DataFrame = field(default_factory=pd.DataFrame)  # like `overall`
    # With --purchase: the table, and what it was computed from.
    purchase: pd.DataFrame = field(default_factory=pd.DataFrame)
    offers: Purchase | None = None

    def by_name(self) -> dict[str, pd.DataFrame]:
        """Every table, under the name of its CSV file."""
        common = {name: t for name, t in vars(self).items() if isinstance(t, pd.DataFrame)}
        common["findings"] = common.pop("findings_by_case")
        return {**common, **self.of_suites}

    @property
    def title(self) -> str:
        return f"Deep-learning benchmarks: {self.runs}"

    @functools.cached_property
    def runs(self) -> str:
        return ", ".join(self.measurements["run"].unique())

    @functools.cached_property
    def looks(self) -> dict[str, theme.Look]:
        return theme.of_targets(self.measurements["target"].unique())

    def only(self, suite: str) -> "Tables":
        """For the caveats and the failures that concern this suite."""
        measurements, summary = (
            table[table["suite"] == suite] for table in (self.measurements, self.summary)
        )
        return replace(self, measurements=measurements, summary=summary)

    @property
    def unmeasured(self) -> pd.DataFrame:
        return self.measurements[self.measurements["status"] != "ok"]

    @functools.cached_property
    def _environments(self) -> dict[Any, int]:
        """By target, the most that a suite ran in with one framework.

        Each framework has an environment of its own, and suites may differ in how they set oneDNN.
        """
        rows = self.summary.assign(asked=[self.cases[c].framework for c in self.summary["case"]])
        counts = rows.groupby(["target", "suite", "tool", "asked"])["environment_id"].nunique()
        return counts.groupby("target").max().to_dict()

    @functools.cached_property
    def _versions(self) -> dict[Any, int]:
        """Of each data set, by target and name."""
        return self.summary.groupby(["target", "data"])["data_fingerprint"].nunique().to_dict()

    @functools.cached_property
    def _tools(self) -> dict[Any, str]:
        """Of the environments that are other tools'."""
        rows = self.measurements[self.measurements["tool"] != "gresbench"]
        return dict(zip(rows["environment_id"], rows["tool"], strict=True))

    @functools.cached_property
    def _is_all_imported(self) -> bool:
        return not (self.summary["tool"] == "gresbench").any()

    @functools.cached_property
    def _framework_titles(self) -> dict[Any, str]:
        """By environment. The default framework goes without saying, if it is the only one."""
        if list(self.measured_with) == [DEFAULT_FRAMEWORK]:
            return {}
        rows = self.summary[self.summary["tool"] == "gresbench"]
        titles = (framework_title(self.cases[name].framework) for name in rows["case"])
        return dict(zip(rows["environment_id"], titles, strict=True))

    @functools.cached_property
    def _on_cpus(self) -> set[str]:
        return set(self.summary.loc[self.summary["device_kind"] == "cpu", "environment_id"])

    @functools.cached_property
    def _measured_twice(self) -> dict[str, set[str]]:
        """The targets that have one case in several environments, or on several sets of data."""
        by_case = self.summary.groupby(["target", "case_id"])
        counts = {key: by_case[key].nunique() for key in ("environment_id", "data_fingerprint")}
        return {key: set(n[n > 1].index.get_level_values(0)) for key, n in counts.items()}

    def name(self, row: Any) -> str:
        """A row's target, as briefly as keeps it apart from others with the same case."""
        target = row["target"]
        marks = [row.get(key) for key, targets in self._measured_twice.items() if target in targets]
        tool = self._tools.get(row.get("environment_id"), row.get("tool"))
        if not self._is_all_imported and tool not in (None, "gresbench"):
            marks.append("another tool's figures")
        if row.get("environment_id") in self._on_cpus and "cpu" not in target.lower():
            marks.append("CPU")
        return f"{target} ({said})" if (said := ", ".join(filter(None, marks))) else str(target)

    @functools.cached_property
    def reference_name(self) -> str:
        rows = self.summary[self.summary["target"] == self.reference].head(1)
        return next(map(self.name, rows_of(rows)), "")

    def label(self, row: Any, *, with_framework: bool = True) -> str:
        """A row's target and device, with whatever keeps it apart from the target's other rows."""
        known = [row[key] for key in ("device_kind", "device_name") if pd.notna(row[key])]
        label = f"{row['target']} ({': '.join(known) or 'device unknown'})"
        if tool := self._tools.get(row["environment_id"]):
            label += f", imported from {tool}"
        if with_framework and (title := self._framework_titles.get(row["environment_id"])):
            label += f", {title}"
        if self._environments[row["target"]] > 1:
            label += f", environment {row['environment_id']}"
        if self._versions.get((row["target"], row.get("data")), 0) > 1:
            label += f", data {row['data_fingerprint']}"
        return label

    def caveats(self) -> list[str]:
        """What a reader must know before trusting the figures. Every view of them shows these."""
        return [*self.general_caveats(), *self.target_caveats()]

    def general_caveats(self) -> list[str]:
        rows, lines = self.summary, self.on_damage()
        if len(rows) and self._is_all_imported:
            lines.append("All figures are from other tools' output. gresbench measured none.")
        kinds = zip(rows["preset"], rows["device_kind"], strict=True)
        for preset in sorted({preset for preset, kind in kinds if is_smoke_test(preset, kind)}):
            lines.append(f"Smoke test (preset {preset}): too small and short to compare hardware.")
        if (rows["data_kind"] == "generated").any():
            lines.append("The images of the data set sample are generated, not photographs.")
        if rows["precision"].isna().any():
            lines.append("Some imported logs state no precision, so unlike runs may be compared.")
        if (rows["repeats"] < FEWEST_FOR_AN_INTERVAL).any():
            lines.append(f"Fewer than {FEWEST_FOR_AN_INTERVAL} repeats give no interval.")
        measured = rows.dropna(subset="method")
        figures = zip(
            measured["suite"], measured["target"], map(int, measured["method"]), strict=True
        )
        return [*lines, *methods.caveats(figures, self.current_methods)]

    def on_damage(self) -> list[str]:
        named = rows_of(self.damaged.head(_DAMAGED_NAMED))
        lines = [f"Left out as damaged: {row['file']} ({row['cause']})." for row in named]
        if more := len(self.damaged) - len(named):
            lines.append(f"Left out as damaged: {more} more, which tables/damaged.csv names.")
        return lines

    def target_caveats(self) -> list[str]:
        lines = []
        for target, rows in self.summary.groupby("target", sort=False):
            notes = rows["notes"].str.split("; ").explode()
            counts = notes[notes != ""].value_counts(sort=False)
            said = [
                n if c == len(rows) else f"{n} ({c} of {len(rows)} cases)"
                for n, c in counts.items()
            ]
            if (environments := self._environments[target]) > 1:
                said.append(
                    f"{environments} environments (device, driver, libraries or method), kept apart"
                )
            for data, images in rows.groupby("data")["data_fingerprint"].nunique().items():
                if images > 1:
                    said.append(f"{images} different sets of data as {data}, kept apart")
            if said:
                lines.append(f"{target}: {'; '.join(map(str, said))}.")
        return lines
