"""All that `accept` found, from which its text, its files and its page are made."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from gresbench.analysis.faults import Fault
from gresbench.config.contract import Contract
from gresbench.core.errors import DamagedFile
from gresbench.core.metric import THROUGHPUT
from gresbench.gates import runs
from gresbench.gates.requirement_findings import Finding, Outcome
from gresbench.gates.units import FAILING, Verdict
from gresbench.results.measurement import Measurement
from gresbench.results.run import Run


@dataclass(frozen=True, kw_only=True)
class Acceptance:
    folder: Path
    run: Run
    baseline: Path | None
    margin: float
    contract: Contract | None
    outcomes: list[Outcome]
    verdicts: list[Verdict]
    paths: list[Fault]  # between nodes, which are not blamed for them
    gaps: list[Measurement]  # that went wrong, and belong to no one node
    lost: int  # measurements, of any node, that could have given a figure and did not
    notes: list[str]
    drain: list[str]
    damaged: list[DamagedFile]

    @property
    def verdict(self) -> str:
        """By the records that are sound."""
        units = {verdict.verdict for verdict in self.verdicts}
        units |= {path.verdict for path in self.paths}
        required = {outcome.verdict for outcome in self.outcomes}
        if units & set(FAILING) or "fail" in required or self.wrong_values:
            return "fail"
        return "pass" if units == {"pass"} and required <= units and not self.gaps else "undecided"

    @property
    def told(self) -> list[Verdict]:
        """Without the nodes that only repeat the verdict of their GPUs."""
        return [verdict for verdict in self.verdicts if not verdict.follows_devices]

    @property
    def unplaced(self) -> Counter[tuple[str, str, str]]:
        """By target, case and status."""
        return Counter((gap.target, gap.case.name, gap.status) for gap in self.gaps if not gap.ok)

    @property
    def wrong_values(self) -> list[str]:
        wrong = (gap for gap in self.gaps if gap.has_wrong_results)
        said = (f"{gap.host_list or gap.target} {runs.wrong_values(gap)}" for gap in wrong)
        return list(dict.fromkeys(said))

    @property
    def findings(self) -> list[Finding]:
        return [finding for outcome in self.outcomes for finding in outcome.findings]

    @property
    def of_groups(self) -> list[Finding]:
        return [finding for finding in self.findings if len(finding.hosts) != 1]

    def wanted(self, outcome: Outcome) -> str:
        """Without a figure, the cases give the unit. But a program's headline may be any metric."""
        if outcome.metrics or outcome.requirement.metric not in (None, THROUGHPUT):
            return outcome.wanted
        cases = (m.case for m in self.run.measurements if m.case.name in outcome.cases)
        units = {"" if case.program else case.unit for case in cases}
        unit = units.pop() if len(units) == 1 else ""
        return f"{outcome.wanted.removeprefix('the headline ')} {unit}".strip()

    @property
    def repeats_needed(self) -> int | None:
        return max(filter(None, (f.repeats_needed for f in self.findings)), default=None)
