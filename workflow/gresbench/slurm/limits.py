"""The limits of partitions and QoS. sbatch accepts a job beyond them, which then never starts."""

import functools
import getpass
import re
from dataclasses import dataclass

from gresbench.slurm import commands, settings
from gresbench.slurm.cluster import minutes_in
from gresbench.slurm.commands import SlurmError

_MEGABYTES = {"M": 1, "G": 2**10, "T": 2**20, "P": 2**30}
_UNITS = {"cpu": "CPUs", "mem": "MB", "node": "nodes", "gres/gpu": "GPUs", "time": "minutes"}
_CONFIG_KEYS = {
    "cpu": "cpus_per_device",
    "mem": "mem_per_device",
    "node": "nodes",
    "time": "time_limit",
}

Amounts = dict[str, float]  # by SLURM's name for a resource; `time` is in minutes


@dataclass(frozen=True)
class _Qos:
    title: str
    per_job: Amounts
    per_user: Amounts
    flags: str = ""


class Limits:
    """Asks SLURM once for each table. Without accounting, only the limits of partitions apply."""

    def excess(
        self,
        asked: Amounts,
        partition: str,
        qos: str | None,
        account: str | None,
        *,
        whole_nodes: bool = False,
    ) -> str:
        """The first limit that a job exceeds by itself, and how to fix it. Empty if none."""
        keys = self._partitions.get(partition, {})
        default, association = self._association(account, partition)
        of_job = self._qos.get(qos or default or "")
        of_partition = self._qos.get(keys.get("QoS", ""))
        flags = of_job.flags if of_job else ""
        order = [of_job, of_partition] if "OverPartQOS" in flags else [of_partition, of_job]
        layers = [layer for layer in (*order, association) if layer]
        hard = _Qos(f"partition {partition}", {}, {})
        if "PartitionTimeLimit" not in flags:
            hard.per_job["time"] = minutes_in(keys.get("MaxTime", ""))
        if "PartitionMaxNodes" not in flags and keys.get("MaxNodes", "").isdecimal():
            hard.per_job["node"] = int(keys["MaxNodes"])
        for resource, amount in asked.items():
            # Of each kind of limit, the first layer that sets it decides.
            for limits in (
                [(hard, hard.per_job)],
                [(layer, layer.per_job) for layer in layers],
                [(layer, layer.per_user) for layer in layers],
            ):
                stated = ((layer, caps[resource]) for layer, caps in limits if resource in caps)
                layer, most = next(stated, (hard, amount))
                if amount > most:
                    advice = f"lower `{_CONFIG_KEYS.get(resource, 'devices_per_node')}`"
                    if whole_nodes and resource == "cpu":
                        advice = "it holds whole nodes, so use fewer or smaller ones"
                    return (
                        f"a job needs {amount:,.0f} {_UNITS.get(resource, resource)}, and "
                        f"{layer.title} allows {most:,.0f}; {advice}"
                        + ("" if layer is hard else ", or name another `qos`")
                    )
        return ""

    @functools.cached_property
    def _partitions(self) -> dict[str, settings.Settings]:
        return settings.of_partitions()

    @functools.cached_property
    def _config(self) -> settings.Settings:
        return settings.of_cluster()

    def _table(self, *query: str, columns: str) -> list[list[str]]:
        """Empty if slurmdbd does not answer, since jobs can run without it."""
        if not re.search("limits|safe", self._config.get("AccountingStorageEnforce", "")):
            return []
        try:
            output = commands.run("sacctmgr", "-nP", "show", *query, f"format={columns}")
        except SlurmError:
            return []
        rows = [line.split("|") for line in output.splitlines()]
        return [row for row in rows if len(row) == len(columns.split(","))]

    @functools.cached_property
    def _qos(self) -> dict[str, _Qos]:
        rows = self._table("qos", columns="name,maxwall,maxtres,maxtrespu,flags")
        return {
            name: _Qos(f"QoS {name}", _amounts(job, wall), _amounts(user), flags)
            for name, wall, job, user, flags in rows
        }

    @functools.cached_property
    def _associations(self) -> list[list[str]]:
        """Of this cluster. sacctmgr lists those of every cluster that shares the database."""
        columns = "cluster,defaultaccount,account,partition,defaultqos,qos,maxwall,maxtres"
        rows = self._table("user", getpass.getuser(), "withassoc", columns=columns)
        return [row[1:] for row in rows if row[0] == self._config["ClusterName"].lower()]

    def _association(self, account: str | None, partition: str) -> tuple[str | None, _Qos | None]:
        """The user's default QoS under an account, and the account's limits."""
        rows = [
            row
            for row in self._associations
            if row[1] == (account or row[0]).lower() and row[2] in (partition, "")
        ]
        if not rows:
            return None, None
        _, name, _, default, allowed, wall, job = max(rows, key=lambda row: row[2])
        default = default or ("normal" if "," in allowed else allowed)
        return default, _Qos(f"account {name}", _amounts(job, wall), {})


def _amounts(resources: str, wall: str = "") -> Amounts:
    found = re.findall(r"([^=,]+)=([\d.]+)([MGTP]?)", resources)
    amounts = {name: float(number) * _MEGABYTES.get(unit, 1) for name, number, unit in found}
    return amounts | ({"time": minutes_in(wall)} if wall else {})
