"""Whether other jobs run on this job's nodes."""

import functools
import math
import time

from gresbench.slurm import commands, hostlist, settings
from gresbench.slurm.allocation import Allocation
from gresbench.slurm.commands import SlurmError

_SECONDS_BETWEEN_LOOKS = 60
_FRESH_SECONDS = 15  # for which one look stands for the start or the end of a case
_SECONDS_TO_ANSWER = 5  # short, since a finished record waits for it


class Neighbours:
    """Looks at the start of each case, at intervals, and at its end."""

    def __init__(self, granted: Allocation | None) -> None:
        self._granted, self._looked_at = granted, -math.inf
        self._answer: bool | None = None
        self._hides_nodes = False  # remembered, since slurmctld logs each denial
        self._seen: set[bool | None] = set()  # during this case

    def look(self) -> None:
        self._look(_SECONDS_BETWEEN_LOOKS if self._seen else _FRESH_SECONDS)

    def verdict(self, *, look_again: bool) -> bool | None:
        """Ends a case. None if it is not known."""
        if look_again:
            self._look(_FRESH_SECONDS)
        seen, self._seen = self._seen, set()
        return True if True in seen else False if seen == {False} else None

    def _look(self, oldest: float) -> None:
        if self._granted and True not in self._seen:
            if time.monotonic() - self._looked_at >= oldest:
                self._answer, self._looked_at = self._ask(self._granted), time.monotonic()
            self._seen.add(self._answer)

    def _ask(self, granted: Allocation) -> bool | None:
        by_cpus = None if self._hides_nodes else self._has_other_cpus_in_use(granted)
        if by_cpus or not granted.is_oversubscribed:
            return by_cpus
        # Another job may be on our own CPUs, which sinfo counts once.
        nodes = f"--nodelist={hostlist.compress(granted.nodes)}"
        try:
            jobs = _run("squeue", "-a", "-h", "--states=RUNNING", nodes, "-o", "%A").split()
            if set(jobs) - {granted.id}:
                return True
            return None if self._hides_jobs else False
        except SlurmError:
            return None

    @functools.cached_property
    def _hides_jobs(self) -> bool:
        return "jobs" in settings.of_cluster(_SECONDS_TO_ANSWER).get("PrivateData", "").lower()

    def _has_other_cpus_in_use(self, granted: Allocation) -> bool | None:
        """Counts CPUs, since a site may hide other users' jobs.

        Not with --nodes: asked about one node, SLURM gives the count that it last worked out.
        """
        where = f"--partition={granted.partition}"
        try:
            lines = _run("sinfo", "-h", "-N", where, "-o", "%N/%C").split()
            counts = (line.split("/") for line in lines)
            in_use = {name: int(used) for name, used, *_ in counts if name in granted.nodes}
        except (SlurmError, ValueError) as error:
            self._hides_nodes = "permission denied" in str(error)
            return None
        return sum(in_use.values()) > granted.cpus if len(in_use) == len(granted.nodes) else None


def _run(*command: str) -> str:
    return commands.run(*command, seconds=_SECONDS_TO_ANSWER)
