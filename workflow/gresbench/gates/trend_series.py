"""Gathers one target's measurements into a history, and names what that history is made of."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from gresbench.analysis import trends
from gresbench.analysis.history import History
from gresbench.analysis.trends import Subject, Trends
from gresbench.gates import runs
from gresbench.results.measurement import Measurement
from gresbench.slurm import hostlist

Place = tuple[tuple[str, ...], int | None]  # the hosts, and the device under `each_device`


@dataclass(frozen=True)
class TargetTrends:
    target: str
    cases: list[Measurement]  # the newest of each
    places: list[Place]
    used: list[list[Measurement]]  # by run
    history: History
    trends: Trends

    def runs_with(self, case: int) -> int:
        return int(self.history.jobs[:, case].any(1).sum())

    def measurements(self, run: int, subjects: Sequence[Subject]) -> list[Measurement]:
        wanted = {
            (
                None if case is None else self.cases[case].case.id,
                None if place is None else self.places[place],
            )
            for case, place in subjects
        }
        return [
            m
            for m in self.used[run]
            if wanted & {(c, p) for c in (None, m.case.id) for p in (None, place_of(m))}
        ]

    def labels(self, subject: Subject) -> dict[str, str]:
        labels = {}
        if subject.case is not None:
            labels["case"] = self.cases[subject.case].case.name
        if subject.place is not None:
            labels |= place_labels(self.places[subject.place])
        return labels


def place_of(measurement: Measurement) -> Place:
    hosts = (measurement.on_node,) if measurement.on_node else measurement.hosts
    return hosts, measurement.on_device


def place_labels(place: Place) -> dict[str, str]:
    hosts, device = place
    labels = {"host": hostlist.compress(hosts) or "unknown host"}
    return labels if device is None else labels | {"device": str(device)}


def place_name(place: Place) -> str:
    return " device ".join(place_labels(place).values())


def unlike(old: Measurement, new: Measurement) -> str | None:
    """What keeps two figures of a case from being compared. Unknown data may be the same."""
    if len({old.data_fingerprint, new.data_fingerprint} - {None}) > 1:
        return "data"
    was, now = ((m.method, m.headline.name, m.headline.unit, m.headline.better) for m in (old, new))
    return None if was == now else "method of measuring"


def newest(by_run: Sequence[Sequence[Measurement]]) -> dict[str, Measurement]:
    """By case id, for the cases that were ever ok."""
    found: dict[str, Measurement] = {}
    for measurements in by_run:
        in_time = sorted(runs.ok(measurements), key=lambda m: m.started or "")
        found |= {m.case.id: m for m in in_time}
    return found


def of_target(
    target: str, by_run: Sequence[Sequence[Measurement]], margin: float
) -> TargetTrends | None:
    """Of the cases that its last measured run has, as far back as they are the same work."""
    latest = newest(by_run)
    current = next((ok for each in reversed(by_run) if (ok := runs.ok(each))), [])
    ids = dict.fromkeys(m.case.id for m in current if m.speed and not runs.unstated(m.case))
    if not ids:
        return None
    used = [
        [
            m
            for m in runs.ok(each)
            if m.case.id in ids and m.speed and not unlike(m, latest[m.case.id])
        ]
        for each in by_run
    ]
    kept = {m.case.id for each in used for m in each}
    cases = {case: at for at, case in enumerate(case for case in ids if case in kept)}
    if not cases:
        return None
    met = sorted(
        {place_of(m) for each in used for m in each}, key=lambda p: (p[0], p[1] or 0, str(p))
    )
    places = {place: at for at, place in enumerate(met)}
    sums = np.zeros((len(by_run), len(cases), len(places)))
    jobs = np.zeros(sums.shape, np.int32)
    for run, each in enumerate(used):
        for measurement in each:
            cell = run, cases[measurement.case.id], places[place_of(measurement)]
            sums[cell] += math.log(measurement.speed or 0)
            jobs[cell] += 1
    history = History.of(sums / np.maximum(jobs, 1), jobs)
    found = trends.of(history, margin)
    return TargetTrends(target, [latest[case] for case in cases], met, used, history, found)
