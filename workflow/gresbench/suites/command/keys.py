"""The command suite's config keys."""

import re
import shlex
from contextlib import suppress
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from gresbench.core.metric import THROUGHPUT
from gresbench.core.program import Pattern
from gresbench.keys import limits, values
from gresbench.keys.benchmark import Benchmark
from gresbench.keys.limits import shortened
from gresbench.keys.section import Many, Section
from gresbench.suites.command import placeholders, units

Better = Literal["higher", "lower"]
Match = Literal["last", "first", "mean", "median", "min", "max", "sum"]
Combine = Literal["sum", "mean", "min", "max"]
_SHELL_OPERATORS = ("|", "||", "&&", ">", ">>", "<", "2>", "2>&1")
_OUR_METRICS = (THROUGHPUT, "energy_joules", "joules_per_sample")


def _as_text(value: Any) -> Any:
    if isinstance(value, dict):
        raise ValueError('YAML takes {...} and `a: b` for keys; put it in quotes, as "{devices}"')
    if isinstance(value, int | float):
        return str(value).lower()
    return value


def _checked_word(word: str) -> str:
    if "\0" in word:
        raise ValueError("cannot hold a NUL character")
    placeholders.used_in(word)
    return word


def _a_list(value: Any) -> Any:
    if isinstance(value, str):
        words = ["python", "train.py"]
        with suppress(ValueError):
            words = shlex.split(value) if len(value) <= 200 else words
        quoted = (word if re.fullmatch(r"[\w./=-]+", word) else repr(word) for word in words)
        raise ValueError(f"must be a list, since no shell reads it: [{', '.join(quoted)}]")
    return value


def _checked_command(words: list[str]) -> list[str]:
    first = words[0]
    if "=" in first:
        raise ValueError(f"'{shortened(first)}' is not a program; put variables under `env`")
    if not first or first.startswith("-") or re.match(r"[^/]* |.* -", first):
        raise ValueError(
            f"'{shortened(first)}' is not a program; put commas between the words, "
            "as in [python, train.py]"
        )
    if operator := next((word for word in words if word in _SHELL_OPERATORS), None):
        raise ValueError(f"no shell reads the '{operator}'; for a shell, write [bash, -c, '...']")
    return words


def _one_group(pattern: str) -> str:
    if (groups := re.compile(pattern).groups) != 1:
        raise ValueError(
            rf"needs one group, around the number, as in 'rate: ([\d.]+)', but has {groups}"
            + "; write the others as (?:...)" * (groups > 1)
        )
    return pattern


def _checked_variables(given: dict[str, str | None]) -> dict[str, str | None]:
    for name in given:
        if not re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII):
            raise ValueError(f"'{shortened(name)}' is not a variable's name")
    if given.get("PATH", "") is None:
        raise ValueError("PATH cannot be unset; give it a value, or remove it")
    return given


def _printable(unit: str) -> str:
    if not (unit.strip() and unit.isprintable()):
        raise ValueError("must be a unit, such as samples/s or ms")
    return unit.strip()


Word = Annotated[
    str,
    Field(max_length=limits.PATTERN),
    BeforeValidator(_as_text, json_schema_input_type=str | float | bool),
    AfterValidator(_checked_word),
]
Command = Annotated[
    list[Word], Field(min_length=1), BeforeValidator(_a_list), AfterValidator(_checked_command)
]
Expression = Annotated[values.Pattern, AfterValidator(_one_group)]
Unit = Annotated[str, Field(max_length=40), AfterValidator(_printable)]
Modules = Annotated[
    list[values.Module],
    BeforeValidator(
        lambda value: value if isinstance(value, list) else [value],
        json_schema_input_type=str | list[str],
    ),
]


class MetricKeys(Section):
    """One figure that the program prints."""

    name: values.Name
    """Its name in the tables."""
    pattern: Expression
    """A regular expression for a line of the output, with one group around the number."""
    unit: Unit
    """Such as samples/s or ms."""
    better: Better | None = None
    """Needed unless the unit is plainly a time (lower) or a rate (higher)."""
    match: Match | None = None
    """Which of a process's matches counts. Omitted: the last."""
    combine: Combine | None = None
    """How the values of several processes become one. Omitted: they must be equal."""


class CommandBenchmark(Benchmark):
    """Any program, with metrics read from its output. docs/command.md has examples."""

    NOT_MULTIPLIED: ClassVar = ("command", "metrics", "modules")

    suite: Literal["command"]
    model: values.Name
    """Its name in the tables."""
    command: Command
    """The program and its arguments. No shell reads them, so `~`, `*` and `$VAR` stay as they are.
    For a shell, write `[bash, -c, '...']`."""
    launch: Literal["once", "per_node", "per_device"] = "per_node"
    """Start it once, on each node, or for each device. See docs/command.md#launching."""
    metric: Expression | None = None
    """A regular expression for a line of the output, with one group around the number."""
    unit: Unit | None = None
    """The unit of `metric`, such as samples/s or ms."""
    better: Better | None = None
    """Which way `metric` improves. Omitted: lower for a time (ms, s/step), and higher for a rate
    (samples/s, GFLOPS, fps, IOPS, ns/day). Any other unit needs this key."""
    match: Match | None = None
    """Which value counts if a process prints `metric` several times. Omitted: last."""
    combine: Combine | None = None
    """How the values of several processes become one. See docs/command.md#several-processes.
    Omitted: they must be equal."""
    metrics: Annotated[list[MetricKeys], Field(min_length=1, max_length=100)] | None = None
    """More metrics, each as `{name, pattern, unit, better, match, combine}`. Without `metric`, the
    first is the headline."""
    env: Annotated[dict[str, Word | None], AfterValidator(_checked_variables)] | None = None
    """Environment variables to set; null unsets one. They are stored with the run, so keep secrets
    in your shell. See docs/command.md#variables."""
    workdir: values.PathText | None = None
    """The folder in which it runs. Omitted: the working folder."""
    base_dir: values.PathText | None = None
    """Stands for the working folder in this entry's paths, without making it another case.
    `gresbench init --from` sets it."""
    time_limit: values.Minutes | None = None
    """For one run of the program, such as 30m. Omitted: the job's limit, which on SLURM allows it
    10 minutes."""
    framework: Many[Literal["pytorch", "tensorflow"]] | None = None  # type: ignore[assignment]
    """Run it in this framework's environment. See docs/command.md#software. Omitted: none."""
    modules: Modules | None = None
    """Replaces the target's `modules`; `[]` loads none."""
    python: values.PathText | None = None
    """Replaces the target's `python` and `container`. Its folder comes first in PATH."""
    container: values.PathText | None = None
    """An Apptainer image, which replaces the target's `python` and `container`."""
    precision: Many[Literal["fp64", "fp32", "tf32", "fp16", "bf16", "fp8"]] | None = None  # type: ignore[assignment]
    """A label, and the value of `{precision}`. It is not checked. Omitted: any."""
    batch_size: Many[values.Count] | None = None
    """For each device: a label, and the value of `{batch_size}`. It is not checked."""
    global_batch_size: Many[values.Count] | None = None
    """Divided among the devices, instead of `batch_size`. It is not checked."""
    warmup_steps: None = None
    """Not for this suite: the program times itself."""
    steps: None = None
    """Not for this suite: the program times itself."""

    @model_validator(mode="before")
    @classmethod
    def _no_steps(cls, given: Any) -> Any:
        for key in ("steps", "warmup_steps"):
            if isinstance(given, dict) and given.get(key) is not None:
                raise ValueError(f"`{key}` would do nothing here; put it in the `command`")
        return given

    @model_validator(mode="after")
    def _has_metrics(self) -> Self:
        if not (self.metric or self.metrics):
            raise ValueError(r"needs a `metric`, such as 'samples/s: ([\d.]+)', and its `unit`")
        if self.metric and not self.unit:
            raise ValueError("`metric` needs a `unit`, such as samples/s or ms")
        for key in ("unit", "better", "match", "combine"):
            if getattr(self, key) and not self.metric:
                raise ValueError(f"`{key}` belongs to `metric`; give it in each of `metrics`")
        patterns = self.patterns()
        names = [pattern["name"] for pattern in patterns]
        is_throughput = names[0] == THROUGHPUT and patterns[0]["better"] == "higher"
        for at, pattern in enumerate(patterns):
            name = pattern["name"]
            if name in names[:at] or (name in _OUR_METRICS and (at or not is_throughput)):
                raise ValueError(f"metrics: the name '{name}' is taken; choose another")
            if "combine" in pattern and self.launch == "once":
                raise ValueError(
                    "`combine` would do nothing, since `launch: once` starts one process; "
                    "`match` chooses among the lines that its children print"
                )
        return self

    @model_validator(mode="after")
    def _labels_reach_the_program(self) -> Self:
        words = (*self.command, *filter(None, (self.env or {}).values()))
        used = set().union(*map(placeholders.used_in, words))
        for keys in (["precision"], ["batch_size", "global_batch_size"]):
            given = next((key for key in keys if getattr(self, key)), None)
            if not given and (needed := sorted(used.intersection(keys))):
                raise ValueError(f"{{{needed[0]}}} needs the key `{needed[0]}`")
            if given and len(set(getattr(self, given))) > 1 and not used.intersection(keys):
                raise ValueError(
                    f'every `{given}` would run the same command; put "{{{given}}}" in it'
                )
        if self.framework and (self.python or self.container):
            raise ValueError("give `framework`, or a `python` or `container` of its own, not both")
        return self

    def patterns(self) -> list[Pattern]:
        """With the headline first."""
        found: list[Any] = [each.model_dump(exclude_none=True) for each in self.metrics or ()]
        if self.metric:
            keys = ("unit", "better", "match", "combine")
            given = {key: value for key in keys if (value := getattr(self, key))}
            found.insert(0, {"pattern": self.metric, **given})
        for pattern in found:
            unit = pattern["unit"]
            if not (better := pattern.setdefault("better", units.better(unit))):
                whose = f"metrics: {pattern['name']}: " if "name" in pattern else ""
                raise ValueError(
                    f"{whose}the unit '{unit}' does not say whether more is better; "
                    "add `better: higher` or `better: lower`"
                )
            lower_name = "time" if units.is_time(unit) else "value"
            pattern.setdefault("name", THROUGHPUT if better == "higher" else lower_name)
        return found

    def _lengths(self) -> dict[str, int]:
        return {key: n for key, n in super()._lengths().items() if key not in self.NOT_MULTIPLIED}

    def model_dump(self, **options: Any) -> dict[str, Any]:
        """For the planner, which makes a case for each item of a list, but not of a tuple."""
        given = super().model_dump(**options) | {"metrics": self.patterns()}
        lists = (key for key in self.NOT_MULTIPLIED if given.get(key) is not None)
        return given | {key: tuple(given[key]) for key in lists}
