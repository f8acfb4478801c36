"""What the figures would be without a slow node or GPU."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, replace

from gresbench.analysis import stats
from gresbench.analysis.acceptance import Unit
from gresbench.analysis.summary import Summary
from gresbench.analysis.wording import listed
from gresbench.results.measurement import Measurement


def ran_on(measurement: Measurement, unit: Unit) -> bool:
    """A job on several nodes waits for the slowest. One on several GPUs may use the slow one."""
    hosts = (measurement.on_node, measurement.host, *measurement.hosts)
    return (
        measurement.target == unit.target
        and unit.host in (host.partition(".")[0] for host in hosts if host)
        and (unit.device is None or measurement.on_device in (None, unit.device))
    )


def without(summaries: Iterable[Summary], slow: Collection[Unit]) -> list[Summary]:
    """A case that ran only on slow units is left out."""
    healthy = []
    for summary in summaries:
        repeats = [m for m in summary.repeats if not any(ran_on(m, unit) for unit in slow)]
        if len(repeats) == len(summary.repeats):
            healthy.append(summary)
        elif repeats:
            healthy.append(replace(summary, repeats=repeats))
    return healthy


def names(units: Iterable[Unit]) -> str:
    each = (("" if u.device is None else f"device {u.device} of ") + u.host for u in units)
    return listed(list(dict.fromkeys(each)))


@dataclass(frozen=True)
class SlowUnits:
    shortfalls: Mapping[Unit, float]  # against their peers, over all their cases

    def under(self, measurements: Collection[Measurement]) -> tuple[Unit, ...]:
        return tuple(u for u in self.shortfalls if any(ran_on(m, u) for m in measurements))

    def healthy(self, summary: Summary) -> Summary | None:
        return next(iter(without([summary], self.shortfalls)), None)

    def _speed(self, measurements: Collection[Measurement]) -> float:
        return 1 - max((self.shortfalls[unit] for unit in self.under(measurements)), default=0)

    def rate(self, summary: Summary) -> float:
        """On the other nodes, or if it ran on none, with the known shortfall taken out."""
        if healthy := self.healthy(summary):
            return healthy.sample().value
        return summary.sample().value / self._speed(summary.repeats)

    def explain_noise(self, summary: Summary, margin: float) -> bool:
        """The other nodes agree and are faster, or all agree once the shortfall is taken out."""
        jobs = list(zip(summary.jobs, summary.sample().jobs, strict=True))
        slow = [rate for job, rate in jobs if self.under(job)]
        others = [rate for job, rate in jobs if not self.under(job)]
        if slow and len(others) > 1:
            return stats.spread(others) <= margin and min(slow) < min(others)
        return stats.spread([rate / self._speed(job) for job, rate in jobs]) <= margin
