"""Pools a case's repeats into its figures."""

import functools
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from statistics import fmean

from gresbench.analysis import stats
from gresbench.analysis.stats import Estimate, Sample
from gresbench.core.case import Case
from gresbench.core.metric import THROUGHPUT
from gresbench.results import pooling
from gresbench.results.measurement import Measurement
from gresbench.results.pooling import Setting

_GIGA = 1e9


@dataclass(frozen=True, eq=False)
class Summary:
    """The measurements of one case that may be pooled. Make them with `summarise`."""

    repeats: Sequence[Measurement]
    ceiling_gflops: float | None = None  # of one device, in the precision that it computed in
    needed_flops: float | None = None  # for a sample, where fewer than its record counts will do

    @property
    def first(self) -> Measurement:
        """Stands for all the repeats in what they share."""
        return self.repeats[0]

    @functools.cached_property
    def case(self) -> Case:
        """If the repeats found different largest batches, it has the smallest."""
        return min((repeat.case for repeat in self.repeats), key=lambda case: case.batch_size)

    @property
    def target(self) -> str:
        return self.first.target

    @property
    def setting(self) -> Setting:
        return pooling.setting_of(self.first)

    @property
    def work(self) -> tuple[str | None, int | None]:
        """Besides the case, what must agree before two targets or two runs are compared."""
        return self.first.data_fingerprint, self.first.method

    @functools.cached_property
    def jobs(self) -> list[list[Measurement]]:
        """With `each_device` a job has several measurements, which are not independent."""
        return pooling.groups(self.repeats, lambda m: (m.repeat, m.on_node, m.on_pair))

    @functools.cached_property
    def hosts(self) -> list[str]:
        lists = (repeat.host_list for repeat in self.repeats)
        return list(dict.fromkeys(host for hosts in lists if hosts for host in hosts.split(",")))

    @functools.cached_property
    def metric_names(self) -> list[str]:
        """Those that every repeat has, with the headline first."""
        return [name for name in self.first.metrics if all(name in r.metrics for r in self.repeats)]

    def sample(self, metric: str = THROUGHPUT) -> Sample:
        mean: stats.Mean = stats.harmonic_mean if self.first.metrics[metric].is_rate else fmean
        values = [mean([repeat.metrics[metric].value for repeat in job]) for job in self.jobs]
        return Sample.of(values, [job[0].hosts or None for job in self.jobs], mean)

    def figure(self, metric: str) -> float | None:
        return self.sample(metric).value if metric in self.metric_names else None

    @functools.cached_property
    def throughput(self) -> Estimate:
        return stats.estimate(self.sample())

    @functools.cached_property
    def interval_units(self) -> int | None:
        """How many jobs or nodes the interval rests on."""
        sample = self.sample()
        return len(sample.units) if sample.allows_an_interval else None

    @property
    def is_per_second(self) -> bool:
        """False for a program's score, or a latency."""
        result = self.first.record.result if self.first.record else None
        return not result or bool(result.get("is_per_second", True))

    @property
    def cost(self) -> Estimate | None:
        """Of a million samples."""
        price = self.first.cost_per_device_hour
        if price is None or self.case.is_ceiling or not self.is_per_second:
            return None
        value, low, high = self.throughput
        return Estimate(*(1e6 * price * self.case.devices / (3600 * r) for r in (value, high, low)))

    @property
    def cost_per_million(self) -> float | None:
        return cost.value if (cost := self.cost) else None

    @property
    def gflops_per_device(self) -> float | None:
        if not (flops := self.needed_flops or self.first.flops_per_sample):
            return None
        return self.throughput.value * flops / self.case.devices / _GIGA

    @property
    def share_of_ceiling(self) -> float | None:
        rate = self.gflops_per_device
        return rate / self.ceiling_gflops if rate and self.ceiling_gflops else None

    @property
    def input_wait_share(self) -> float | None:
        shares = [r.input_wait_share for r in self.repeats if r.input_wait_share is not None]
        return fmean(shares) if shares else None

    @property
    def notes(self) -> list[str]:
        notes = list(dict.fromkeys(note for repeat in self.repeats for note in repeat.notes))
        if len(self.hosts) == self.case.nodes and all(r.host_list for r in self.repeats):
            plural = "s" * (len(self.hosts) > 1)
            notes.append(f"describes the node{plural} {', '.join(self.hosts)} only")
        if (most := max(r.case.batch_size for r in self.repeats)) > self.case.batch_size:
            notes.append(f"the largest batch was {self.case.batch_size} to {most}")
        return notes


def summarise(measurements: Iterable[Measurement]) -> list[Summary]:
    return list(map(Summary, pooling.pools(measurements)))
