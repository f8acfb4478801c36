"""The page of `accept`: one file with no script, to print on A4 and sign."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from importlib import resources

import jinja2

from gresbench import __version__
from gresbench.analysis.acceptance import Standing
from gresbench.analysis.wording import status_in_words
from gresbench.gates import accept_entries, accept_gaps, accept_text, output, runs
from gresbench.gates.accept_findings import Acceptance
from gresbench.gates.requirement_findings import WORST_FINDING_FIRST, Finding, Outcome, figure
from gresbench.gates.runs import ok
from gresbench.gates.units import FAILING, WORST_FIRST, Verdict
from gresbench.results.measurement import Measurement
from gresbench.results.pooling import grouped, groups
from gresbench.slurm import hostlist
from gresbench.suites import reporting
from gresbench.views.grid import Grid

_COLUMNS = 6  # requirements that fit across the page


@dataclass(frozen=True)
class Node:
    """With its GPUs. It has the verdict of the worst."""

    units: Sequence[Verdict]

    @property
    def worst(self) -> Verdict:
        return min(self.units, key=lambda unit: WORST_FIRST.index(unit.verdict))

    @property
    def gpus(self) -> int:
        return len({gpu["uuid"] for unit in self.units for gpu in unit.gpus} - {None})

    def gap(self, against: str) -> str:
        """Of its slowest part, to `peers` or to `baseline`."""
        standings: list[Standing] = [s for unit in self.units if (s := getattr(unit, against))]
        return f"{-max(s.shortfall for s in standings):+z.1%}" if standings else ""

    def nearest(self, outcome: Outcome) -> Finding | None:
        """Its worst finding, over its GPUs and cases."""
        rule = outcome.requirement
        sign = 1 if rule.bound == "at_least" else -1
        own = (
            finding
            for unit in self.units
            for finding in unit.requirements
            if (finding.requirement, finding.bound) == (rule.number, rule.bound)
        )
        return min(
            own,
            key=lambda f: (WORST_FINDING_FIRST.index(f.verdict), sign * (f.value or 0)),
            default=None,
        )


def html(found: Acceptance, title: str | None, context: Sequence[Grid] = ()) -> str:
    measurements = found.run.measurements
    nodes = [Node(units) for units in groups(found.verdicts, lambda unit: unit.unit[:2])]
    on_nodes = [o for o in found.outcomes if any(len(f.hosts) == 1 for f in o.findings)]
    failing = [unit for unit in found.told if unit.verdict in FAILING]
    failing.sort(key=lambda unit: (unit.target, unit.host, unit.device is None))
    unsettled = [unit for unit in found.told if unit.verdict not in (*FAILING, "pass")]
    times = list(map(_with_zone, runs.times(measurements)))
    environment = jinja2.Environment(
        autoescape=True, trim_blocks=True, lstrip_blocks=True, undefined=jinja2.StrictUndefined
    )
    template = resources.files(__package__).joinpath("accept_page.html").read_text("utf-8")
    return environment.from_string(template).render(
        found=found,
        mark=output.PAGE_MARK,
        title=title,
        context=context,
        verdict="undecided" if found.damaged and found.verdict == "pass" else found.verdict,
        nodes=nodes,
        hosts_by_verdict=_hosts_by_verdict(found.verdicts),
        columns=[on_nodes[at : at + _COLUMNS] for at in range(0, len(on_nodes) or 1, _COLUMNS)],
        failing=accept_entries.entries(failing, found),
        unsettled=accept_entries.entries(unsettled, found),
        equipment=_equipment(measurements),
        measured=" to ".join(dict.fromkeys(times[:1] + times[-1:])) or "on an unknown date",
        counts=accept_text.tally(status_in_words(m.status) for m in measurements),
        digest=_digest(measurements),
        now=_with_zone(datetime.now().astimezone()),
        version=__version__,
        text=accept_text,
        entries=accept_entries,
        gaps=accept_gaps.unplaced(found, with_too_large=True),
        figure=figure,
        compress=hostlist.compress,
    )


def _with_zone(time: datetime) -> str:
    return f"{time:%Y-%m-%d %H:%M %Z}"


def _hosts_by_verdict(verdicts: Sequence[Verdict]) -> dict[str, list[str]]:
    """A node that is in several targets has the worst of their verdicts."""
    by_host = [Node(units).worst for units in groups(verdicts, lambda unit: unit.host)]
    found = grouped(by_host, lambda unit: unit.verdict)
    return {name: [unit.host for unit in found[name]] for name in WORST_FIRST if name in found}


def _equipment(measurements: Sequence[Measurement]) -> list[str]:
    def described(m: Measurement) -> str:
        driver = f", driver {m.driver}" if m.driver else ""
        source = f", imported from {m.tool}" if m.imported else ""
        return f"{m.target}: {m.device_name or 'unknown device'}{driver}{source}"

    return list(dict.fromkeys(map(described, ok(measurements))))


def _digest(measurements: Sequence[Measurement]) -> str:
    """Of what was judged. It tells whether a run's folder still gives a signed page's figures."""
    rows = (
        [m.target, m.case.id, m.repeat, m.hosts, m.on_node, m.on_device, m.status, m.started]
        + [(metric.name, metric.value) for metric in m.metrics.values()]
        + ([m.record.result, m.record.telemetry] if m.record and reporting.tests_nodes(m) else [])
        for m in measurements
    )
    return hashlib.sha256("\n".join(sorted(map(json.dumps, rows))).encode()).hexdigest()[:16]
