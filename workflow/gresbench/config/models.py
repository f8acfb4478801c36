"""The keys of config.yaml. workflow/schemas/config.schema.yaml is generated from these."""

from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from gresbench.config.benchmarks import AnyBenchmark
from gresbench.config.presets import PRESETS
from gresbench.config.run_name import RunName
from gresbench.core.errors import suggestion
from gresbench.core.plurals import counted
from gresbench.environments.builds import BUILDS
from gresbench.keys import limits, values
from gresbench.keys.section import Many, Section
from gresbench.keys.values import Name, SlurmName

PresetName = Annotated[str, values.one_of(PRESETS)]
FrameworkName = Annotated[str, values.one_of(BUILDS)]

_SLURM_ONLY = (
    *("gpu_type", "mem_per_device", "account", "qos", "constraint", "reservation", "nodelist"),
    *("exclusive", "share_nodes", "each_node", "max_wait", "cluster", "one_switch", "gpus_by_node"),
)


class FrameworkConfig(Section):
    """Where a target finds one framework."""

    build: values.Text | None = None
    """What `gresbench install` builds. For pytorch: cpu, cu126, cu128, cu130 or rocm7.2. For
    tensorflow: cpu or cuda. See docs/environments.md#which-build-is-chosen. Omitted: chosen from
    the target's GPUs."""
    modules: Many[values.Module] | None = None
    """Replaces the target's `modules`."""
    python: values.Program | None = None
    """Replaces the target's `python` and `container`."""
    container: values.PathText | None = None
    """Replaces the target's `python` and `container`."""

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        if self.build and (self.python or self.container):
            raise ValueError("`build` has no effect beside `python` or `container`; remove one")
        return self


class TargetDefaults(Section):
    """The keys of a target that can be given once for all that have a partition."""

    devices_per_node: Many[values.DeviceCount] | None = None
    """The device counts to measure. Omitted: 1 on SLURM. On this machine, 1, 2, 4... GPUs, or 1 and
    2 CPU devices."""
    cpus_per_device: values.CpuCount | None = None
    """With real images, allow 8 or more for a fast GPU, or decoding limits its speed. Omitted: on
    SLURM, 4 for a GPU and 1 for a CPU device. On this machine, all CPUs."""
    mem_per_device: values.Memory | None = None
    """Host memory, such as 64G. For a site that refuses memory options, write `site`: jobs and
    conversions then send none. Omitted: 16000M."""
    device_memory: values.DeviceMemory | None = None
    """The memory of each GPU, such as 80G. `llm` cases that cannot fit are not queued. See
    docs/llm.md#memory. Omitted: from this machine's GPUs, earlier records or the GPU's name."""
    time_limit: values.Minutes | None = None
    """For each job, as sbatch takes it, or as 2h. See docs/configuration.md#time-limits. Omitted:
    on SLURM, enough for the job's cases. On this machine, none."""
    account: SlurmName | None = None
    """For `sbatch --account`."""
    qos: SlurmName | None = None
    """For `sbatch --qos`."""
    constraint: values.Constraint | None = None
    """For `sbatch --constraint`."""
    reservation: SlurmName | None = None
    """For `sbatch --reservation`."""
    cluster: SlurmName | None = None
    """For `--clusters`. All targets of a run must have the same one; `gresbench report` joins runs.
    Omitted: the local one."""
    gpus_by_node: bool | None = None
    """Ask for whole nodes and use their first GPUs, at a site that has no GRES for GPUs. See
    docs/sites.md#gpus-without-gres."""
    one_switch: bool | None = None
    """Keep the nodes of a job under one leaf switch."""
    nodes: Many[values.NodeCount] | None = None
    """The node counts to measure. Several nodes use the largest device count. Omitted: 1."""
    exclusive: bool | None = None
    """Ask for whole nodes, so that no other user's job runs beside ours."""
    share_nodes: bool | None = None
    """Let gresbench's timed jobs run side by side on a node."""
    each_node: bool | None = None
    """Run every one-node case on every node. See docs/scheduling.md#placement."""
    each_device: bool | None = None
    """Also run every one-device case on every device of every node."""
    max_wait: values.Minutes | None = None
    """Give up on a job that has been queued for this long. Omitted: 7 days."""
    cost_per_device_hour: values.AmountOrZero | None = None
    """The price of one device for one hour, in `cost_unit`. `gresbench plan` and the report use
    it."""
    modules: Many[values.Module] | None = None
    """Environment modules to load on the node, in order. See docs/environments.md."""
    python: values.Program | None = None
    """The Python that measures, with a framework of its own. Omitted: Snakemake's, or the one
    that `gresbench install` builds."""
    container: values.PathText | None = None
    """An Apptainer image to measure in."""
    stage_to: values.Text | None = None
    """Copy the shards to this folder on the node first, such as `$TMPDIR`. See
    docs/data.md#staging-to-a-nodes-disk."""
    frameworks: dict[FrameworkName, FrameworkConfig] | None = None
    """Keys for one framework only, such as `{pytorch: {build: cu130}}`."""

    @model_validator(mode="after")
    def _builds_are_known(self) -> Self:
        for name, keys in (self.frameworks or {}).items():
            if keys.build and keys.build not in BUILDS[name]:
                hint = suggestion(keys.build, BUILDS[name])
                raise ValueError(f"frameworks.{name}: there is no build '{keys.build}'; {hint}")
        return self


class TargetConfig(TargetDefaults):
    """Where to measure: one GPU type in one SLURM partition, or this machine."""

    partition: SlurmName | None = None
    """The SLURM partition. Omitted: this machine."""
    device_kind: Literal["gpu", "cpu"] | None = None
    """With cpu, each replica runs on CPU cores of its own. Omitted: gpu, or cpu on this machine if
    it has no GPU."""
    gpu_type: values.GpuType | None = None
    """The GRES type, such as A100 in `gpu:A100:4`. Omitted: any."""
    nodelist: values.Hosts | None = None
    """Use only these nodes, such as `gpu[01-04]`. Omitted: the whole partition."""

    @model_validator(mode="after")
    def _every_key_has_an_effect(self) -> Self:
        for key in _SLURM_ONLY:
            if self.partition is None and getattr(self, key):
                raise ValueError(f"`{key}` is for SLURM, so the target needs a `partition`")
        if self.partition is None and max(self.nodes or [1]) > 1:
            raise ValueError("several `nodes` need SLURM, so the target needs a `partition`")
        if self.gpu_type and self.device_kind == "cpu":
            raise ValueError("`gpu_type` contradicts `device_kind: cpu`")
        return self


Targets = Annotated[dict[Name, TargetConfig], BeforeValidator(values.few_listed_nodes)]


class DatasetConfig(Section):
    """Where a data set comes from."""

    source: values.Source | None = None
    """A folder, a file or a URL. See docs/data.md."""
    checksums: dict[str, values.Checksum] = {}
    """The SHA-256 or MD5 of each downloaded file, by file name. They are checked before conversion.
    The published ones are built in."""


class ConversionConfig(Section):
    """The SLURM jobs that convert data."""

    partition: SlurmName | None = None
    """Where the job goes. Omitted: a cpu target's, or else the cluster's default."""
    account: SlurmName | None = None
    """For `sbatch --account`. Omitted: a target's."""
    qos: SlurmName | None = None
    """For `sbatch --qos`. Omitted: the cpu target's."""
    cpus: values.CpuCount | None = None
    """How many shards to write at once. The job gets 4,000 MB. Omitted: 4."""
    gpus: values.DeviceCount | None = None
    """GPUs to ask for and leave idle, at a site that kills jobs without one."""
    time_limit: values.Minutes | None = None
    """A conversion that runs out of time goes on when you run again. Omitted: 4 hours, or 30
    minutes for the keras suite's data."""


class Site(Section):
    """What a site's profile knows, under `config: site:`."""

    source: values.Text
    """Where the facts come from."""
    date: values.Text
    """When the facts were true."""
    unconfirmed: list[values.Text] = []
    """What the source leaves open. Each run prints this list."""
    needs_account: bool = False
    """Refuse a target that has no `account`."""
    cost_unit: values.Text | None = None
    """As in config.yaml."""
    target_defaults: TargetDefaults | None = None
    """As in config.yaml."""
    targets: Targets | None = None
    """As in config.yaml. Omitted: every GPU type that sinfo lists."""
    conversion: ConversionConfig | None = None
    """As in config.yaml."""


def _require_list(given: Any) -> Any:
    if not isinstance(given, list):
        raise ValueError("must be a preset's name, or a list whose entries start with '- '")
    return given


Benchmarks = Annotated[
    list[AnyBenchmark],
    Field(min_length=1),
    BeforeValidator(_require_list, json_schema_input_type=PresetName | list[AnyBenchmark]),
]


class Config(Section):
    """The configuration of gresbench."""

    name: RunName = "default"
    """The run's folder is `results/<name>/`. `{date}` becomes the day on which you start it:
    `health-{date}` gives `health-2027-01-31`. See docs/running.md#measure-again."""
    repeats: values.Repeats = 3
    """Jobs for each case. Fewer than 3 give no interval. The preset `weekly` has 1."""
    deadline: values.Minutes | None = None
    """Cancel every SLURM job that has not started this long after you started the run, such as 4h.
    Running jobs finish, and the report is written. Omitted: none, or the preset's."""
    data_dir: values.PathText = "data"
    """Where downloads and converted data go. The compute nodes must see it."""
    only: values.Pattern | None = None
    """Keep only the cases whose name contains a match. See docs/results.md#case-names."""
    targets: Targets | None = None
    """Where to measure, by names of your choice. Omitted: the site profile's; else on SLURM every
    GPU type that sinfo lists; else this machine."""
    target_defaults: TargetDefaults | None = None
    """Keys for every target that has a partition, such as `account`. They override a site's profile
    and discovered targets, but not the targets that you write."""
    only_targets: Many[Name] | None = None
    """Keep only these targets."""
    reference_target: Name | None = None
    """Ratios are against this target. Omitted: the first that has a figure."""
    margin: values.Margin | None = None
    """A smaller difference counts as equivalent. Write 0.05 or 5%. Omitted: 0.05."""
    same_hosts_as: values.PathText | None = None
    """An earlier run's folder. Each job runs on the same nodes as it did there. See
    docs/rerunning.md#the-same-nodes-after-a-change."""
    rerun_of: values.PathText | None = None
    """The file that `gresbench init --from` wrote. The plan lists what differs from that run."""
    published: values.PathText | None = None
    """A CSV file of your own reference results, which the report shows beside the run's. See
    docs/normal.md#add-your-own-results."""
    cost_unit: values.Text | None = None
    """The unit of `cost_per_device_hour`, such as SU."""
    conversion: ConversionConfig | None = None
    """Where SLURM converts data."""
    datasets: dict[Name, DatasetConfig] | None = None
    """Sources of data, by the name that `data` uses."""
    benchmarks: Benchmarks = Field(default_factory=list)
    """A list, or a preset: quick, standard, llm, acceptance, weekly, isc18, full. Omitted:
    quick."""

    @model_validator(mode="after")
    def _within_the_limits(self) -> Self:
        """What the config alone shows. The planner counts again, with devices and nodes."""
        each = sum(benchmark.combinations() for benchmark in self.benchmarks)
        targets = len(set(self.only_targets or self.targets or ())) or 1
        what = f"benchmarks: {counted(each, 'combination')} on {counted(targets, 'target')}"
        way_out = "shorten the lists, or make several runs"
        limits.check(each * targets, limits.CASES, f"{what} would make {{}} cases", way_out)
        what += f" with `repeats: {self.repeats}` would make {{}} measurements"
        limits.check(each * targets * self.repeats, limits.MEASUREMENTS, what, way_out)
        return self
