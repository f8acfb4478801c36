from typing import Literal

from gresbench.core.case import Options
from gresbench.keys.benchmark import BatchedBenchmark, Mode
from gresbench.suites.planning import Planning, case_from


class FakeBenchmark(BatchedBenchmark):
    suite: Literal["fake"] = "fake"
    model: str = "plain"
    mode: Mode = "training"
    train_dir: str | None = None


PLANNING = Planning(
    FakeBenchmark,
    lambda settings, devices: case_from(settings, devices, Options, unit="things/s", batch=4),
    one_node_only=lambda _settings: None,
)
