"""The commands that take failed nodes out of service. They are printed, and never run."""

import re
import shlex
from collections.abc import Sequence

from gresbench.analysis.acceptance import unit_of
from gresbench.gates.units import FAILING, Verdict
from gresbench.results.measurement import Measurement
from gresbench.results.pooling import grouped
from gresbench.slurm import hostlist
from gresbench.views.faults import identity, spelled

_ONE_NODE = re.compile(r"(?!all$)\w[\w.-]*", re.ASCII | re.IGNORECASE)  # ALL is every node


def commands(
    run: str, verdicts: Sequence[Verdict], measurements: Sequence[Measurement]
) -> list[str]:
    """One for all the nodes of a cluster that have the same reason."""
    faults: dict[tuple[str | None, str], list[Verdict]] = {}
    for unit in verdicts:
        if unit.verdict in FAILING and (node := _in_slurm(unit, measurements)):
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


def _in_slurm(unit: Verdict, measurements: Sequence[Measurement]) -> tuple[str | None, str] | None:
    """Its cluster, and SLURM's name for it, which need not be its host name."""
    for measurement in measurements:
        if not (record := measurement.record) or measurement.target != unit.target:
            continue
        if unit_of(measurement).host == unit.host:
            name = record.on_node or record.nodes[0]
        elif measurement.case.nodes > 1 and unit.host in record.nodes:
            name = unit.host
        else:
            continue
        if record.target.partition and _ONE_NODE.fullmatch(name):
            return record.target.cluster, name
    return None


def _reason(run: str, units: Sequence[Verdict]) -> str:
    """The cause comes first, since `sinfo -R` shows only the start."""
    missed = {f.requirement for unit in units for f in unit.requirements if f.verdict == "fail"}
    if named := [_faults(unit) for unit in units if any(f.is_certain for f in unit.faults)]:
        return _signed("; ".join(named), run)
    if missed:
        cause = f"missed requirement {','.join(map(str, sorted(missed)))}"
    else:
        cause = "failed a case" if any(unit.verdict == "failed" for unit in units) else "slow"
    if devices := sorted({unit.device for unit in units if unit.device is not None}):
        cause += f" on device {','.join(map(str, devices))}"
    return _signed(cause, run)


def _faults(unit: Verdict) -> str:
    kinds = dict.fromkeys(f.kind.replace("_", " ") for f in unit.faults if f.is_certain)
    if unit.device is None:
        return ", ".join(kinds)
    gpu = spelled(identity(unit.gpus))
    return f"{', '.join(kinds)}: device {unit.device}" + (f", {gpu}" if gpu else "")


def _signed(cause: str, run: str) -> str:
    return "".join(filter(str.isprintable, f"{cause} (gresbench accept {run})"))
