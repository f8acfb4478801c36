"""The keys of config.yaml. workflow/schemas/config.schema.yaml is generated from these."""

from typing import TYPE_CHECKING, Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from gresbench.config import values
from gresbench.config.benchmarks import AnyBenchmark
from gresbench.config.presets import PRESETS
from gresbench.config.section import Many, Section
from gresbench.config.values import Count, Name, SlurmName

if TYPE_CHECKING:
    PresetName = str
else:
    PresetName = Literal[tuple(PRESETS)]

_SLURM_ONLY = ("gpu_type", "mem_per_device", "account", "qos", "constraint", "reservation")


class TargetConfig(Section):
    """Where to measure: one GPU type in one SLURM partition, or this machine."""

    partition: SlurmName | None = None
    """The SLURM partition. Omitted: this machine."""
    device_kind: Literal["gpu", "cpu"] | None = None
    """With cpu, replicas run on CPU cores. Omitted: gpu, except on a machine that has none."""
    gpu_type: values.GpuType | None = None
    """The GRES type, such as A100 in gpu:A100:4. Omitted: any."""
    devices_per_node: Many[Count] | None = None
    """Device counts to measure. Omitted: 1 on SLURM; here 1, 2, 4... GPUs, or 1 and 2 on CPU."""
    cpus_per_device: Count | None = None
    """Omitted: on SLURM, 4 for a GPU and 1 for a CPU device; here, all CPUs are used."""
    mem_per_device: values.Megabytes | None = None
    """Host memory, such as 64G. Omitted: 16000M."""
    time_limit: values.Minutes | None = None
    """For each job, as sbatch takes it, or as 2h. Omitted: on SLURM, enough for the job's cases."""
    account: SlurmName | None = None
    """For sbatch --account."""
    qos: SlurmName | None = None
    """For sbatch --qos."""
    constraint: values.Constraint | None = None
    """For sbatch --constraint."""
    reservation: SlurmName | None = None
    """For sbatch --reservation."""

    @model_validator(mode="after")
    def _every_key_has_an_effect(self) -> Self:
        for key in _SLURM_ONLY:
            if self.partition is None and getattr(self, key) is not None:
                raise ValueError(f"`{key}` is for SLURM, so the target needs a `partition`")
        if self.gpu_type and self.device_kind == "cpu":
            raise ValueError("`gpu_type` contradicts `device_kind: cpu`")
        return self


class DatasetConfig(Section):
    """Where a data set comes from."""

    source: values.Source | None = None
    """A folder, a file or a URL: ImageNet's tars, class folders, MNIST's files, a text..."""
    checksums: dict[str, values.Checksum] = {}
    """The SHA-256 or MD5 of each downloaded file, by name. The published ones are built in."""


def _not_a_lone_entry(given: Any) -> Any:
    if not isinstance(given, list):
        raise ValueError("must be a preset's name, or a list whose entries start with '- '")
    return given


Benchmarks = Annotated[
    list[AnyBenchmark],
    Field(min_length=1),
    BeforeValidator(_not_a_lone_entry, json_schema_input_type=PresetName | list[AnyBenchmark]),
]


class Config(Section):
    """The configuration of gresbench."""

    name: Name = "default"
    """The run's folder is results/<name>/."""
    repeats: Count = 3
    """Jobs for each case. Fewer than 3 give no interval."""
    data_dir: values.PathText = "data"
    """Where downloads and converted data go."""
    only: values.Pattern | None = None
    """Keep only the cases whose name this regular expression is found in."""
    targets: dict[Name, TargetConfig] | None = None
    """Where to measure, by a name of your choice. Omitted: this machine."""
    datasets: dict[Name, DatasetConfig] | None = None
    """Sources of data, by the name that `data` uses."""
    benchmarks: Benchmarks = Field(default_factory=list)
    """A list, or a preset: quick (the default), standard, isc18 or full."""
