"""Every key of config.yaml. workflow/schemas/config.schema.yaml is generated from these."""

from typing import TYPE_CHECKING, Annotated, Any, Literal, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from gresbench.case import SYNTHETIC, Options
from gresbench.config import values
from gresbench.config.presets import PRESETS
from gresbench.config.values import Amount, AmountOrZero, Count, CountOrZero, Name, SlurmName
from gresbench.errors import suggestion
from gresbench.workloads.cnn.catalog import MODELS

if TYPE_CHECKING:
    Many = list
    ModelName = str
    PresetName = str
else:
    ModelName, PresetName = Literal[tuple(MODELS)], Literal[tuple(PRESETS)]

    class Many:
        """Many[int] takes 4 or [4, 8], and gives a list."""

        def __class_getitem__(cls, item):
            return values.one_or_more(item)


_DEFAULT = Options()
_SLURM_ONLY = ("gpu_type", "mem_per_device", "account", "qos", "constraint", "reservation")


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", use_attribute_docstrings=True)

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return {} if given is None else given
        for key in given:
            if key not in cls.model_fields:
                raise ValueError(f"unknown key '{key}'; {suggestion(str(key), cls.model_fields)}")
        return given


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
    """For each job, as sbatch takes it, or as 2h. Omitted: on SLURM, 10 minutes and 10 a case."""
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
    """A set of images, to be converted to TFRecords."""

    source: values.Source | None = None
    """A folder or a URL that holds ImageNet's tars; class folders; or one archive of them."""
    checksums: dict[str, values.Checksum] = {}
    """The SHA-256 or MD5 of each downloaded file, by name. ImageNet's own are built in."""


class BenchmarkConfig(Section):
    """What to measure. Where a key takes a list, every combination is a case."""

    suite: Literal["cnn"] = "cnn"
    """The family of workloads."""
    model: Many[ModelName] = ["resnet50", "vgg16", "inception3"]
    """The network."""
    mode: Many[Literal["training", "inference"]] = ["training"]
    """Inference is the forward pass alone."""
    precision: Many[Literal["fp32", "tf32", "fp16", "bf16"]] = ["tf32"]
    """fp32 turns TF32 off, tf32 allows it, and fp16 and bf16 are mixed precision."""
    data: Many[Name] = [SYNTHETIC]
    """synthetic, sample, imagenette, imagenet, or another name under `datasets`."""
    batch_size: Many[Count] | None = None
    """For each device (weak scaling). Omitted: the model's own."""
    global_batch_size: Many[Count] | None = None
    """Divided among the devices (strong scaling), instead of `batch_size`."""
    devices: Many[Count] | None = None
    """Only these of each target's device counts."""
    variable_update: Many[Literal["replicated", "parameter_server", "independent"]] = ["replicated"]
    """Weights on every device, one master copy, or devices that exchange nothing."""
    all_reduce: Many[Literal["nccl", "copy"]] = ["nccl"]
    """Sum replicated gradients by NCCL (a ring on CPUs), or by copying them to one device."""
    gradient_repacking: Many[CountOrZero] = [_DEFAULT.gradient_repacking]
    """Exchange replicated gradients as this many equal pieces; 0 does not repack."""
    local_parameter_device: Many[Literal["gpu", "cpu"]] = ["gpu"]
    """Where master weights, or copied sums, are kept: spread over the devices, or on the host."""
    xla: Many[bool] = [_DEFAULT.xla]
    """Compile the forward and backward pass with XLA."""
    data_format: Many[Literal["NHWC", "NCHW"]] = ["NHWC"]
    """The layout of activations. CPUs compute NCHW only with `xla`."""
    optimizer: Many[Literal["sgd", "momentum", "rmsprop", "adam"]] = ["momentum"]
    """The update rule."""
    learning_rate: Amount | None = None
    """A constant rate. Omitted: the model's schedule."""
    weight_decay: Many[AmountOrZero] = [_DEFAULT.weight_decay]
    """The weight of the L2 loss."""
    loss_scale: Amount | None = None
    """A fixed loss scale for fp16. Omitted: dynamic, and steps that overflow are skipped."""
    distortions: Many[bool] = [_DEFAULT.distortions]
    """Add colour jitter to the random crop and flip."""
    accuracy: bool = _DEFAULT.accuracy
    """Compute each training batch's top-1 and top-5 accuracy."""
    seed: CountOrZero = _DEFAULT.seed
    """Seeds the weights and the order of the input."""
    warmup_steps: CountOrZero | None = None
    """Untimed steps after the first, which compiles. Omitted: until steady, for at most 60 s."""
    steps: Count | None = None
    """Timed steps. Omitted: 30 s."""
    epochs: Amount | None = None
    """Timed passes over the data, instead of `steps`."""
    train_dir: values.PathText | None = None
    """Save a checkpoint below this folder at the end of each training."""

    @model_validator(mode="after")
    def _one_of_each_pair(self) -> Self:
        for first, second in (("batch_size", "global_batch_size"), ("steps", "epochs")):
            if getattr(self, first) is not None and getattr(self, second) is not None:
                raise ValueError(f"give `{first}` or `{second}`, not both")
        return self


def _not_a_lone_entry(given: Any) -> Any:
    if not isinstance(given, list):
        raise ValueError("must be a preset's name, or a list whose entries start with '- '")
    return given


Benchmarks = Annotated[
    list[BenchmarkConfig],
    Field(min_length=1),
    BeforeValidator(_not_a_lone_entry, json_schema_input_type=PresetName | list[BenchmarkConfig]),
]


class Config(Section):
    """The configuration of gresbench."""

    name: Name = "default"
    """The run's folder is results/<name>/."""
    repeats: Count = 3
    """Jobs for each case. Fewer than 3 give no interval."""
    data_dir: values.PathText = "data"
    """Where downloads and TFRecords go."""
    only: values.Pattern | None = None
    """Keep only the cases whose name this regular expression is found in."""
    targets: dict[Name, TargetConfig] | None = None
    """Where to measure, by a name of your choice. Omitted: this machine."""
    datasets: dict[Name, DatasetConfig] | None = None
    """Sources of images, by the name that `data` uses."""
    benchmarks: Benchmarks = Field(default_factory=list)
    """A list, or a preset: quick (the default), standard or isc18."""
