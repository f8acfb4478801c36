"""Our jobs in SLURM's queue. A job's name says whose it is, so a later invocation can find it."""

import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from gresbench.core.case import short_hash
from gresbench.slurm import commands, hostlist
from gresbench.slurm.commands import SlurmError

ENDINGS = {
    "COMPLETED": "ended",
    "BOOT_FAIL": "could not boot its node",
    "CANCELLED": "was cancelled",
    "DEADLINE": "missed its deadline",
    "FAILED": "failed or was killed",
    "NODE_FAIL": "lost its node",
    "OUT_OF_MEMORY": "ran out of host memory; raise `mem_per_device`",
    "PREEMPTED": "was preempted",
    "REVOKED": "was revoked",
    "SPECIAL_EXIT": "was held after a failure",
    "TIMEOUT": "ran out of time; raise its `time_limit`",
}
# Reasons for waiting that only a change to the job or to the cluster would remove. Not
# InvalidAccount, which SLURM 23.11 and later may show for a valid job if there is no accounting.
_BLOCKED = re.compile(
    r"Partition(Down|Inactive|TimeLimit|NodeLimit|Config)|BadConstraints|InvalidQOS|NotAllowed"
    r"|not permitted|PerJob|PerNode|QOSMin|launch failed"
)


@dataclass(frozen=True)
class Queued:
    id: str
    state: str
    nodes: frozenset[str]
    excluded: frozenset[str]
    reason: str
    owner: str  # the run's tag
    plan: str
    job: str

    @property
    def has_ended(self) -> bool:
        return self.state in ENDINGS

    @property
    def is_waiting(self) -> bool:
        return self.state == "PENDING" or "HOLD" in self.state

    @property
    def is_blocked(self) -> bool:
        return self.is_waiting and _BLOCKED.search(self.reason) is not None


def tag_of(run: Path) -> str:
    """Two working folders can hold runs of one name."""
    return f"{run.name}.{short_hash(str(run.resolve()))[:6]}"


def job_name(run: Path, plan_id: str, job_id: str) -> str:
    return f"gresbench:{tag_of(run)}:{plan_id}:{job_id}"


def read() -> dict[str, Queued]:
    """This user's gresbench jobs, of any run, until SLURM forgets them."""
    output = commands.run("squeue", "--me", "-a", "-h", "--states=all", "-o", "%i|%T|%N|%x|%r|%j")
    found = {}
    for line in output.splitlines():
        if ours := re.fullmatch(
            r"(\d+)\|(\w+)\|(.*?)\|(.*?)\|(.*)\|gresbench:(.+):(.+):(.+)", line
        ):
            number, state, nodes, excluded, *rest = ours.groups()
            found[number] = Queued(number, state, _nodes(nodes), _nodes(excluded), *rest)
    return found


def _nodes(text: str) -> frozenset[str]:
    return frozenset(hostlist.expand(text.replace("(null)", "").replace("n/a", "")))


def cancel(*ids: str) -> None:
    """If scancel fails, the next invocation finds the jobs."""
    with suppress(SlurmError):
        if ids:
            commands.run("scancel", *ids)


def exclude(job: str, nodes: set[str]) -> bool:
    """Replace a queued job's excluded nodes. SLURM refuses if it has started meanwhile."""
    excluded = f"ExcNodeList={hostlist.compress(nodes)}"
    try:
        commands.run("scontrol", "update", f"JobId={job}", excluded)
    except SlurmError:
        return False
    return True
