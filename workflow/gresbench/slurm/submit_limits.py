"""Tells a refusal that will pass, such as a full queue or a rate limit, from one that will not."""

import getpass
import re

from gresbench.slurm import commands, settings
from gresbench.slurm.commands import SlurmError
from gresbench.slurm.resources import Resources

# By SLURM's reason: sacctmgr's name for the limit.
_OF_A_QOS = {
    "QOSMaxSubmitJobPerUserLimit": "MaxSubmitJobsPerUser",
    "MaxSubmitJobsPerAccount": "MaxSubmitJobsPerAccount",
    "QOSGrpSubmitJobsLimit": "GrpSubmitJobs",
}
_OF_AN_ACCOUNT = {
    "AssocMaxSubmitJobLimit": "MaxSubmitJobs",
    "AssocGrpSubmitJobsLimit": "GrpSubmitJobs",
}
# Not "job submit limit", which SLURM says of every accounting limit, those on size too.
_TEMPORARY = (
    *_OF_A_QOS,
    *_OF_AN_ACCOUNT,
    r"MaxJobCount|job queue full|Unable to create job record|nodes are busy",
    r"Unable to contact slurm|Communication connection|Zero Bytes|standby mode|timed out|no answer",
    r"temporarily (unavailable|unable|disabled)|presently disabled",
    # The RPC rate limit, job_submit/throttle, and what sites write in their own filters.
    r"rate.?limit|submission (rate|limit)|throttl|slow down|too (fast|quickly|often|frequently)",
    r"(jobs|submissions) (per|an?|each|every) (\d+ )?(second|minute|hour|day)",
    r"(too many|maximum number of) (\w+ ){0,2}(jobs|submissions|requests)",
    r"(try again|retry|resubmit) (later|shortly|momentarily|in (\d|a )|after \d)",
)
# A filter may print its rules for every job, before the real cause.
_LASTING = (
    r"Invalid (account|qos|partition|generic|feature)|configuration is not available"
    r"|(QOS|Assoc)\w*(PerJob|PerNode|Min)"
)


def is_temporary(error: str) -> bool:
    """Whether SLURM may accept the same request later."""
    says_wait = re.search("|".join(_TEMPORARY), error, re.IGNORECASE)
    return bool(says_wait) and not re.search(_LASTING, error)


def set_to_zero(error: str, request: Resources) -> str | None:
    """Names the limit in the error if it is 0, which is how sites close an account or a QoS."""
    try:
        for reason, limit in _OF_A_QOS.items():
            if reason in error and (qos := _closed_qos(limit, request)):
                return f"QoS {qos} has {limit}=0, so it takes no job; name another `qos`"
        for reason, limit in _OF_AN_ACCOUNT.items():
            if reason in error and (account := _closed_account(limit, request)):
                return f"account {account} has {limit}=0, so it takes no job; name another one"
    except SlurmError:  # the job then waits, for `max_wait` at most
        return None
    return None


def _closed_qos(limit: str, request: Resources) -> str | None:
    _, default = _defaults(request)
    of_partition = settings.of_partitions().get(request.partition or "", {}).get("QoS")
    values = dict(_table("qos", columns=f"name,{limit}"))
    # The first that sets a limit decides.
    names = (name for name in (of_partition, request.qos or default) if values.get(name or ""))
    name = next(names, None)
    return name if name and values[name] == "0" else None


def _closed_account(limit: str, request: Resources) -> str | None:
    account, _ = _defaults(request)
    which = (f"cluster={_cluster_name()}", f"account={account}")
    rows = _table("association", *which, columns=f"user,partition,{limit}")
    # A user's row shows what it inherits, but a limit on the whole group is only in the account's.
    users = (getpass.getuser(), "") if limit.startswith("Grp") else (getpass.getuser(),)
    values = (value for user, at, value in rows if user in users and at in (request.partition, ""))
    return account if "0" in values else None


def _defaults(request: Resources) -> tuple[str, str]:
    """The job's account, and the user's default QoS under it."""
    columns = "defaultaccount,account,defaultqos,qos"
    rows = _table(
        "user", getpass.getuser(), "withassoc", f"cluster={_cluster_name()}", columns=columns
    )
    for default_account, account, default, allowed in rows:
        if account == (request.account or default_account).lower():
            return account, default or ("normal" if "," in allowed else allowed)
    raise SlurmError("sacctmgr shows no association")


def _cluster_name() -> str:
    """Several clusters may share the database."""
    return settings.of_cluster().get("ClusterName", "")


def _table(*query: str, columns: str) -> list[list[str]]:
    output = commands.run("sacctmgr", "-nP", "show", *query, f"format={columns}")
    rows = [line.split("|") for line in output.splitlines()]
    return [row for row in rows if len(row) == len(columns.split(","))]
