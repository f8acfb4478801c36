"""A case: what to measure, fully specified, and nothing about where."""

import base64
import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from typing import Any, Self

from gresbench.core.program import Program

SYNTHETIC = "synthetic"
LARGEST = "max"  # as a batch size
CEILING = "ceiling"  # the mode of a case that measures a limit of the hardware, not a workload
PROGRAM = "program"  # the mode of a case that runs another program
DEFAULT_FRAMEWORK = "tensorflow"  # left out of names, so the ids of release 0.1.0 hold
NO_FRAMEWORK = "none"  # of a program that needs none; left out of names too
# What an imported log does not say. Cases that gresbench plans never have these.
UNKNOWN, UNKNOWN_COUNT = "unknown", 0

OptionValue = bool | int | float | str


@dataclass(frozen=True)
class Options:
    """The options that every suite has. Each suite adds its own in a subclass.

    A case holds only the values that differ from these defaults, so a new option leaves old ids
    as they are. Never change a default: stored cases would silently mean something else.
    """

    seed: int = 1234
    warmup_steps: int | None = None
    steps: int | None = None

    @classmethod
    def of(cls, case: "Case") -> Self:
        return cls.among(case.options)

    @classmethod
    def among(cls, settings: Mapping[str, Any]) -> Self:
        """Takes the settings that are options of this type, and ignores the others."""
        given = {option.name: settings.get(option.name) for option in fields(cls)}
        return cls(**{key: value for key, value in given.items() if value is not None})

    def changed(self) -> dict[str, OptionValue]:
        return {
            option.name: getattr(self, option.name)
            for option in fields(self)
            if getattr(self, option.name) != option.default
        }

    @property
    def independent_devices(self) -> bool:
        """Whether the devices exchange nothing, even in training."""
        return False


@dataclass(frozen=True, kw_only=True)
class Case:
    """Build one with `make_case`. Code that needs a part of a case reads the field, not the name.

    `id`, `name` and `series` are printed from the other fields and then stored, so a record keeps
    them even if it has parts that this release does not know.
    """

    id: str = ""  # a hash of the name
    name: str = ""
    series: str = ""  # the name without the device count: cases that share it form a scaling curve
    suite: str
    version: int = 1  # of the workload
    framework: str = DEFAULT_FRAMEWORK
    model: str
    mode: str
    precision: str
    data: str
    batch_size: int  # per device, or per replica where several devices make one
    fixed_global_batch: bool = False  # the config gave the batch of all devices together
    # The job searches from `batch_size` for the largest that fits. Its record has the one it found.
    largest_batch: bool = False
    devices: int  # over all nodes
    nodes: int = 1
    options: Mapping[str, OptionValue] = field(default_factory=dict, hash=False)
    # The rest is no part of the name.
    scaling: str = "weak"  # or strong, or independent when the devices exchange nothing
    unit: str  # of its throughput
    bundled_data: bool = False  # the suite brings the data, so no data set is prepared
    train_dir: str | None = None  # where checkpoints go
    folder: str | None = None  # that it tests, as typed: the node expands its variables
    batches: int | None = None  # that one step takes, if not one for each device
    definition: str | None = None  # file.py:function, if the user's code defines the model
    program: Program | None = field(default=None, hash=False)  # an option holds its hash

    @property
    def global_batch_size(self) -> int:
        return self.batch_size * (self.batches or self.devices)

    @property
    def devices_per_node(self) -> int:
        return self.devices // self.nodes

    @property
    def training(self) -> bool:
        return self.mode == "training"

    @property
    def is_ceiling(self) -> bool:
        return self.mode == CEILING

    @property
    def dataset(self) -> str | None:
        """The name of the data set that must be at hand, if any."""
        return None if self.data == SYNTHETIC or self.bundled_data else self.data

    @property
    def definition_file(self) -> str | None:
        return self.definition and self.definition.rpartition(":")[0]

    def spelled_options(self) -> list[str]:
        """As the name has them, such as steps=100 and xla."""
        options = dict(self.options)
        if self.framework not in (DEFAULT_FRAMEWORK, NO_FRAMEWORK):
            options["framework"] = self.framework
        spelled = [_spell(key, value) for key, value in sorted(options.items())]
        return spelled + [f"v{self.version}"] * (self.version > 1)

    def varied(self, **changes: Any) -> "Case":
        """Another case, with the name and id that follow from these changes."""
        case = replace(self, **changes)
        if case.fixed_global_batch:
            batch = f"gb{case.global_batch_size}"
        else:
            batch = f"b{LARGEST if case.largest_batch else case.batch_size or UNKNOWN}"
        stem = f"{case.suite}/{case.model}/{case.mode}/{case.precision}/{case.data}/{batch}"
        tail = "/" + ",".join(options) if (options := case.spelled_options()) else ""
        name = f"{stem}/{size_name(case.devices, case.nodes)}{tail}"
        return replace(case, id=short_hash(name), name=name, series=stem + tail)

    def without(self, *options: str) -> "Case":
        """The case that has these options at their defaults."""
        return self.varied(options={k: v for k, v in self.options.items() if k not in options})


def make_case(*, options: Options, **parts: Any) -> Case:
    """`parts` are the fields of `Case`."""
    case = Case(options=options.changed(), **parts)
    if options.independent_devices or not case.training:
        return case.varied(scaling="independent")
    return case.varied(scaling="strong" if case.fixed_global_batch else "weak")


def size_name(devices: int, nodes: int) -> str:
    return f"{devices or UNKNOWN}dev" + (f"-{nodes}nodes" if nodes > 1 else "")


def _spell(key: str, value: OptionValue) -> str:
    if isinstance(value, bool):
        return key if value else f"{key}=false"
    return f"{key}={str(value).removesuffix('.0') if isinstance(value, float) else value}"


def short_hash(value: object) -> str:
    """In base 32, since a spreadsheet takes hexadecimal such as 123e45 for a number."""
    digest = hashlib.sha256(json.dumps(value, sort_keys=True).encode()).digest()
    return base64.b32encode(digest).decode().lower()[:12]
