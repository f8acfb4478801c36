"""The config's keys and presets, as Markdown.

A key's docstring gives its meaning. It may go on with `See docs/PAGE.md#anchor.`, which becomes a
link, and end in `Omitted: ...`, which becomes the default.
"""

from collections.abc import Container, Iterator
from typing import Any, get_args, get_type_hints

import yaml
from pydantic import BaseModel
from pydantic.fields import FieldInfo

from gresbench.config import models
from gresbench.config.benchmarks import SUITES
from gresbench.config.presets import PRESETS
from gresbench.core.jobs import Target
from gresbench.keys import values
from gresbench.keys.benchmark import Benchmark, TunedStepBenchmark
from gresbench.suites.planning import Hardware
from markdown_table import table

# The schema knows these only as text or a number.
_KINDS = [
    (values.Minutes, "time"),
    (values.Memory, "size"),
    (values.DeviceMemory, "size"),
    (values.Margin, "fraction"),
    (values.Hosts, "host list"),
    (values.Pattern, "regular expression"),
    (models.Benchmarks, "preset or list"),
]
_JSON_TYPES = {
    "integer": "whole number",
    "number": "number",
    "string": "text",
    "boolean": "`true`, `false`",
    "array": "list",
    "object": "mapping",
}
_MOST_CHOICES = 20


def parts() -> dict[str, str]:
    suites = {}
    for name, keys in SUITES.items():
        shared = TunedStepBenchmark if issubclass(keys, TunedStepBenchmark) else Benchmark
        suites[f"suite {name}"] = _keys(keys, without=shared)
    return suites | {
        "top level": _keys(models.Config),
        "targets": _keys(models.TargetConfig, first=models.TargetConfig.__annotations__),
        "frameworks": _keys(models.FrameworkConfig),
        "conversion": _keys(models.ConversionConfig),
        "datasets": _keys(models.DatasetConfig),
        "site": _keys(models.Site),
        "every suite": _keys(Benchmark),
        "cnn and transformer": _keys(TunedStepBenchmark, without=Benchmark),
        "preset cases": _preset_cases(),
        "preset defaults": _preset_defaults(),
    }


def _keys(
    section: type[BaseModel], without: type[BaseModel] | None = None, first: Container[str] = ()
) -> str:
    schemas = section.model_json_schema()["properties"]
    shared = without.model_json_schema()["properties"] if without else {}
    hints = get_type_hints(section, include_extras=True)
    rows = []
    for key in sorted(section.model_fields, key=lambda key: (key not in first, key != "model")):
        field, schema = section.model_fields[key], schemas[key]
        if key == "suite" or schema == shared.get(key) or schema.get("type") == "null":
            continue
        meaning, _, omitted = " ".join((field.description or "").split()).partition("Omitted: ")
        default = omitted.removesuffix(".") or _default(field, schema)
        rows.append([f"`{key}`", _takes(hints[key], schema), default, meaning.rstrip(". ")])
    return table(["Key", "Takes", "Default", "Meaning"], rows)


def _takes(hint: Any, schema: dict[str, Any]) -> str:
    for kind, words in _KINDS:
        if kind == hint or kind in get_args(hint):
            return words
    forms = list(_forms(schema))
    single = [form for form in forms if form.get("type") != "array"]
    if not single:
        return "list"
    return " or ".join(dict.fromkeys(map(_form, single))) + (" +" if single != forms else "")


def _forms(schema: dict[str, Any]) -> Iterator[dict[str, Any]]:
    for form in schema.get("anyOf", [schema]):
        if "anyOf" in form:
            yield from _forms(form)
        elif form.get("type") != "null":
            yield form


def _form(form: dict[str, Any]) -> str:
    choices = form.get("enum") or ([form["const"]] if "const" in form else [])
    if len(choices) > _MOST_CHOICES:
        return f"`{choices[0]}` to `{choices[-1]}`"
    return _code(choices) or _JSON_TYPES[form.get("type", "object")]


def _default(field: FieldInfo, schema: dict[str, Any]) -> str:
    if field.is_required():
        return "required"
    forms = list(_forms(schema))
    if field.default is None:
        return "`false`" if forms[0].get("type") == "boolean" else ""
    if field.default == forms[0].get("enum"):
        return "all"
    return _code(field.default if isinstance(field.default, list | dict) else [field.default])


def _code(items: Any) -> str:
    return ", ".join(f"`{str(item).lower() if isinstance(item, bool) else item}`" for item in items)


def _preset_cases() -> str:
    """`llm` is left out, since its cases follow from the GPUs' memory."""
    node = [Hardware(Target("gpu", device_kind="gpu", devices_per_node=[4]), None, True, True)]
    blocks = []
    for name, preset in PRESETS.items():
        if name != "llm":
            entries = preset.for_hardware(node) if preset.for_hardware else preset.benchmarks(False)
            blocks.append(f"# {name}\n" + "".join(map(_list_item, entries)))
    return "```yaml\n" + "\n".join(blocks) + "```"


def _list_item(entry: dict[str, Any]) -> str:
    text: str = yaml.safe_dump(entry, default_flow_style=True, sort_keys=False, width=110)
    return "- " + text.replace("\n  ", "\n   ")


def _preset_defaults() -> str:
    defaults = {
        name: {"repeats": preset.repeats, "deadline": preset.deadline, **preset.target_defaults}
        for name, preset in PRESETS.items()
        if preset.target_defaults
    }

    def cell(key: str, value: Any) -> str:
        if key in ("deadline", "time_limit") and value:
            return f"{value} minutes" if value % 60 else f"{value // 60} hours"
        return "" if value is None else _code([value])

    keys = dict.fromkeys(key for given in defaults.values() for key in given)
    rows = ([f"`{key}`", *(cell(key, d.get(key)) for d in defaults.values())] for key in keys)
    return table(["Key", *(f"`{name}`" for name in defaults)], rows)
