"""The nodes, GPUs and groups of nodes that a requirement is about, measured or not."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from gresbench.analysis.acceptance import unit_of
from gresbench.gates.runs import ok
from gresbench.results.measurement import Measurement
from gresbench.results.pooling import grouped


class Subject(NamedTuple):
    """A node, one of its GPUs, or the nodes that ran a case together."""

    target: str
    hosts: tuple[str, ...]  # empty if they are not known
    device: int | None = None


class Cell(NamedTuple):
    """A subject's measurements of one case."""

    subject: Subject
    case: str | None
    measurements: Sequence[Measurement] = ()


def _subject_of(measurement: Measurement) -> Subject:
    if measurement.case.nodes > 1:
        return Subject(measurement.target, measurement.hosts)
    target, host, device = unit_of(measurement)
    return Subject(target, (host,), device) if host else Subject(target, ())


def left_out(of_case: list[Measurement], of_target: list[Measurement]) -> set[Subject]:
    """The target's nodes that were in none of the sets that ran a case which spans nodes."""
    took_part = {host for measurement in of_case for host in measurement.hosts}
    met: set[str] = set()
    for m in of_target:
        # A set has SLURM's names for its nodes, which need not be their host names.
        if not (m.case.nodes == 1 and m.record and took_part.intersection(m.record.nodes)):
            met.update(_subject_of(m).hosts)
    return {Subject(of_case[0].target, (host,)) for host in met - took_part}


def cells_of(matched: list[Measurement], of_target: list[Measurement]) -> Iterator[Cell]:
    """Also an empty one for each node or GPU of the target that lacks a case."""
    met = set(map(_subject_of, of_target))
    nodes = {Subject(subject.target, (host,)) for subject in met for host in subject.hosts}
    gpus = {subject for subject in met if subject.device is not None}
    finest = gpus | (nodes - {gpu._replace(device=None) for gpu in gpus})
    if not matched:
        yield from (Cell(node, None) for node in sorted(nodes))
    for case, of_case in grouped(matched, lambda measurement: measurement.case.name).items():
        found = grouped(of_case, _subject_of)
        if of_case[0].case.nodes > 1:
            expected = left_out(of_case, of_target)
        else:
            expected = finest if any(subject.device is not None for subject in found) else nodes
        for subject in sorted(found.keys() | expected, key=lambda s: (s.hosts, s.device or 0)):
            # A job that never got a node says nothing more than that the nodes lack its case.
            if subject.hosts or ok(found[subject]) or not expected:
                yield Cell(subject, case, found.get(subject, ()))
