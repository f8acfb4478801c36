"""The commands that take failed nodes out of service. They are printed, and never run."""

import re
import shlex
from collections.abc import Mapping, Sequence

from gresbench.analysis.acceptance import Unit
from gresbench.gates.units import FAILING, Verdict
from gresbench.results.measurement import Measurement
from gresbench.results.pooling import grouped
from gresbench.slurm import hostlist

_ONE_NODE = re.compile(r"(?!all$)\w[\w.-]*", re.ASCII | re.IGNORECASE)  # ALL is every node


def commands(
    run: str, verdicts: Sequence[Verdict], by_unit: Mapping[Unit, Sequence[Measurement]]
) -> list[str]:
    """One for all the nodes of a cluster that have the same reason."""
    faults: dict[tuple[str | None, str], list[Verdict]] = {}
    for unit in verdicts:
        if unit.verdict in FAILING and (node := _in_slurm(by_unit.get(unit.unit, ()))):
            faults.setdefault(node, []).append(unit)
    alike = grouped(faults, lambda node: (node[0], _reason(run, faults[node])))
    return [
        " ".join(
            [
                "scontrol",
                *([f"--clusters={shlex.quote(cluster)}"] if cluster else []),
                f"update nodename={shlex.quote(hostlist.compress(name for _, name in nodes))}",
                f"state=drain reason={shlex.quote(reason)}",
            ]
        )
        for (cluster, reason), nodes in alike.items()
    ]


def _in_slurm(measurements: Sequence[Measurement]) -> tuple[str | None, str] | None:
    """Its cluster, and SLURM's name for it, which need not be its host name."""
    for record in filter(None, (measurement.record for measurement in measurements)):
        name = record.on_node or record.nodes[0]
        if record.target.partition and _ONE_NODE.fullmatch(name):
            return record.target.cluster, name
    return None


def _reason(run: str, units: Sequence[Verdict]) -> str:
    """The cause comes first, since `sinfo -R` shows only the start."""
    missed = {f.requirement for unit in units for f in unit.requirements if f.verdict == "fail"}
    if missed:
        cause = f"missed requirement {','.join(map(str, sorted(missed)))}"
    else:
        cause = "failed a case" if any(unit.verdict == "failed" for unit in units) else "slow"
    if devices := sorted({unit.device for unit in units if unit.device is not None}):
        cause += f" on device {','.join(map(str, devices))}"
    return f"{cause} (gresbench accept {''.join(filter(str.isprintable, run))})"
