"""What training asks of a node's storage. It informs, and never gates."""

from collections.abc import Iterable
from typing import NamedTuple

from gresbench.analysis.wording import three_figures
from gresbench.core.plurals import counted
from gresbench.views.rows import Row

# Both from mlcommons/storage, configs/dlio/training/resnet50_h100.yaml.
IMAGE_BYTES = 114_660
_IMAGES_PER_SECOND = 400 / 0.224  # a batch, over the seconds that one H100 takes for it
# 8 billion parameters in bf16, each with an fp32 copy and Adam's two moments.
CHECKPOINT_GIGABYTES = 8 * (2 + 4 + 4 + 4)


class Need(NamedTuple):
    images_per_second: float  # of a node
    source: str


def of_training(summary: Iterable[Row], target: str, devices: int) -> Need:
    """Of ResNet-50 on a node with so many devices. `summary` has the rows of summary.csv."""
    measured = [
        row
        for row in summary
        if (row["target"], row["model"], row["mode"]) == (target, "resnet50", "training")
        and (row["tool"], row["unit"], row["nodes"]) == ("gresbench", "images/s", 1)
    ]
    if not measured:
        each = f"{three_figures(_IMAGES_PER_SECOND)} images/s"
        source = f"not measured here: {devices} x {each}, MLPerf Storage's rate for an H100"
        return Need(devices * _IMAGES_PER_SECOND, source)
    best = max(measured, key=lambda row: (row["devices"], row["throughput"]))
    source = f"measured: {three_figures(best['throughput'])} images/s"
    source += f" on {counted(best['devices'], 'device')}"
    scaled = f", scaled to {devices}" * (best["devices"] != devices)
    return Need(best["throughput"] * devices / best["devices"], source + scaled)
