"""The command suite across two nodes of a real SLURM."""

import pytest

from clusters import SNAKEMAKE, on_cpus
from helpers import run, table, write_config

pytestmark = [pytest.mark.slurm, pytest.mark.slow]
_PLACE = (
    "echo $(hostname) $RANK $LOCAL_RANK $WORLD_SIZE $LOCAL_WORLD_SIZE $NODE_RANK $MASTER_ADDR "
    "$MASTER_PORT >seen-$0-$RANK; "
)


def test_the_three_launches_span_two_nodes(cluster, folder):
    def entry(launch, script, **more):
        command = ["sh", "-c", _PLACE + script, launch]
        reading = {"metric": r"rate: (\d+)", "unit": "it/s"}
        return {"suite": "command", "model": "m", "command": command, "launch": launch} | (
            reading | more
        )

    benchmarks = [
        entry("once", "srun sh -c 'hostname >task-$SLURM_PROCID; echo rate: 5'", match="sum"),
        entry("per_node", "echo rate: $((7 + RANK))", combine="min"),
        entry("per_device", "echo rate: $((1 + SLURM_PROCID))", combine="sum"),
    ]
    target = on_cpus("v100", devices_per_node=2, cpus_per_device=1, nodes=[2], time_limit=3)
    write_config(folder, name="x", repeats=1, targets={"t": target}, benchmarks=benchmarks)
    run(folder, *SNAKEMAKE, env=cluster.env)

    rows = table(folder / "results/x", "measurements")
    assert [(row["throughput"], row["host_list"]) for row in rows] == [
        (rate, "v100-01,v100-02") for rate in ("20", "7", "10")
    ]
    tasks = [path.read_text().strip() for path in sorted(folder.glob("task-*"))]
    assert tasks == ["v100-01", "v100-01", "v100-02", "v100-02"]
    seen = {path.name[5:]: path.read_text().rsplit(maxsplit=1) for path in folder.glob("seen-*")}
    assert {name: place for name, (place, _) in seen.items()} == {
        "once-0": "v100-01 0 0 1 1 0 v100-01",
        "per_node-0": "v100-01 0 0 2 1 0 v100-01",
        "per_node-1": "v100-02 1 0 2 1 1 v100-01",
        "per_device-0": "v100-01 0 0 4 2 0 v100-01",
        "per_device-1": "v100-01 1 1 4 2 0 v100-01",
        "per_device-2": "v100-02 2 0 4 2 1 v100-01",
        "per_device-3": "v100-02 3 1 4 2 1 v100-01",
    }
    assert len({port for name, (_, port) in seen.items() if "device" in name}) == 1
    assert (folder / "results/x/report.html").exists()
