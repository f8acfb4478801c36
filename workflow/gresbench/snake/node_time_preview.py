"""What `gresbench plan` says of the time for which each node is held."""

from collections import Counter
from collections.abc import Iterator

from gresbench.core.jobs import Job
from gresbench.core.plurals import counted
from gresbench.planning.estimate import Part
from gresbench.results.plan import Plan


def lines(
    plan: Plan, jobs: list[Job], expected: dict[str, list[Part]], max_jobs: float
) -> Iterator[str]:
    """For the targets whose jobs have their nodes already. `jobs` are those that are left."""
    every_host: set[str] = set()
    for name, target in plan.targets.items():
        seconds, counts = Counter[str](), Counter[str]()
        for job in (job for job in jobs if job.target == name):
            times = [part.seconds for part in expected[job.id] if part.seconds is not None]
            if len(times) < len(expected[job.id]):
                seconds.clear()
                break
            for host in job.hosts if target.partition else ["here"]:
                seconds[host] += round(sum(times))
                counts[host] += 1
        if not seconds or (target.partition and not target.each_node):
            continue
        ((busiest, most),) = seconds.most_common(1)
        time = f"about {counted(max(round(most / 60), 1), 'minute')}"
        in_jobs = f"in {counted(counts[busiest], 'job')}"
        if target.partition:
            every_host |= seconds.keys()
            yield f"Time on {name}: {time} a node, {in_jobs}, on {counted(len(seconds), 'node')}"
        else:
            yield f"Time on {name}: {time}, {in_jobs}"
    if len(every_host) > max_jobs:
        yield (
            f"Only {max_jobs:,.0f} of {len(every_host):,} nodes are measured at once. "
            f"If the site allows more jobs, add `--jobs {len(every_host)}`."
        )
    if deadline := plan.config.get("deadline"):
        yield f"Deadline: jobs that have not started after {deadline:,} minutes are given up"
