"""A test cluster whose GPUs are simulated, so that commands for GPU nodes can run to their end."""

import json
import shlex
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import clusters

SIMULATION = Path(__file__).with_name("simulated_gpus")
# By node: its partition, its kind of GPU, their number and their speed.
NODES = {
    **dict.fromkeys(("a1", "a2", "a3"), ("gpu", "A100", 2, 1.0)),
    **dict.fromkeys(("h1", "h2", "h3"), ("new", "H100", 4, 2.0)),
}


@dataclass(frozen=True)
class Site:
    cluster: clusters.Cluster
    gpus: Path

    def change(self, host, **facts):
        """For the jobs that start from now on."""
        by_host = json.loads(self.gpus.read_text())
        self.gpus.write_text(json.dumps(by_host | {host: by_host[host] | facts}))


@contextmanager
def started(home):
    """The simulation reaches jobs through SLURM's TaskProlog, so the user's shell is untouched."""
    gpus, lines = home / "gpus.json", ["c1 - 4 16000 none"]
    partitions = {"cpu": ["c1"]}
    by_host = {}
    for host, (partition, name, count, speed) in NODES.items():
        lines.append(f"{host} {name}:{count} {8 * count} {64000 * count} ib")
        partitions.setdefault(partition, []).append(host)
        by_host[host] = {"name": name, "driver": "580.1", "speed": speed}
    gpus.write_text(json.dumps(by_host))
    exports = f"export PYTHONPATH={SIMULATION}\nexport SIMULATED_GPUS={gpus}"
    prolog = clusters.write_script(home / "prolog", f"echo {shlex.quote(exports)}")
    with clusters.started(
        accounting=False,
        NODES="\n".join(lines),
        PARTITIONS="\n".join(
            f"PartitionName={name} Nodes={','.join(hosts)}" for name, hosts in partitions.items()
        ),
        EXTRA_CONF=f"TaskProlog={prolog}",
    ) as cluster:
        yield Site(cluster, gpus)
