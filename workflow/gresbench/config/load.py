"""Reads config files, and turns whatever is wrong with them into one message."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import yaml
from pydantic import ValidationError

from gresbench.config.models import Config, Site
from gresbench.config.presets import PRESETS, SMOKE_TEST
from gresbench.core import files
from gresbench.core.errors import InputError, suggestion

_NO_BREAK_SPACE = re.compile(r"(?am)^[ -]*(\w+: *)?\xa0")  # where YAML needs a space


class _Loader(yaml.SafeLoader):
    """Leaves every scalar as the text that was typed, for its key's type to read.

    Left to guess, YAML makes 1:30:00 the number 5400, 2027_01 the number 202701, and 010 eight.
    """

    yaml_implicit_resolvers = {
        first: [pair for pair in pairs if pair[0].endswith((":null", ":merge"))]
        for first, pairs in yaml.SafeLoader.yaml_implicit_resolvers.items()
    }

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        seen = []
        for key, _ in node.value:
            if key.value in seen:
                problem = f"the key '{key.value}' is given twice"
                raise yaml.MarkedYAMLError(problem=problem, problem_mark=key.start_mark)
            seen.append(key.value)
        return super().construct_mapping(node, deep)


@dataclass(frozen=True)
class Loaded:
    config: Config
    preset: str | None
    origin: str  # the files' names, for messages
    site: Site | None = None


def read_file(path: Path) -> dict[str, Any]:
    try:
        text = files.decode(path.read_bytes())
        if pasted := _NO_BREAK_SPACE.search(text):
            number = text.count("\n", 0, pasted.end()) + 1
            raise InputError(
                f"{path}, line {number}: has a no-break space, as text from a web page often does; "
                "type a plain space"
            )
        content = yaml.load(text, _Loader)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        problem = str(error.problem)
        fix = "; indent with spaces, not tabs" if "'\\t'" in problem else ""
        raise InputError(f"{path}{line}: {problem}{fix}") from None
    except (UnicodeDecodeError, yaml.YAMLError):
        raise InputError(f"{path} is not UTF-8 text; save it as UTF-8") from None
    if not isinstance(content, dict | None):
        raise InputError(f"{path} must hold keys and values, such as `name: my-run`")
    return content or {}


def as_yaml(config: Mapping[str, Any]) -> str:
    return yaml.safe_dump(config, sort_keys=False, default_flow_style=None, allow_unicode=True)


def _merged(base: Mapping[str, Any], over: Mapping[str, Any]) -> dict[str, Any]:
    result = dict(base)
    for key, value in over.items():
        both = isinstance(value, Mapping) and isinstance(result.get(key), Mapping)
        result[key] = _merged(result[key], value) if both else value
    return result


def load(
    paths: Sequence[Path],
    overrides: Mapping[str, Any] | None = None,
    profiles: Sequence[Path] = (),
) -> Loaded:
    """`profiles` are the files of Snakemake's profiles, of which one may describe the site."""
    given: dict[str, Any] = {}
    for layer in (*map(read_file, paths), overrides or {}):
        given = _merged(given, layer)
    origin = " and ".join([*map(str, paths), *(["--config"] if overrides else [])])
    return replace(validate(given, origin), site=read_site(profiles))


def read_site(profiles: Sequence[Path]) -> Site | None:
    """From the files themselves, since --config on the command line replaces a profile's."""
    for path in reversed(profiles):
        settings = read_file(path).get("config")
        if isinstance(settings, dict) and "site" in settings:
            try:
                return Site.model_validate(settings["site"])
            except ValidationError as error:
                raise _refusal(error, f"{path}: config.site") from None
    return None


def validate(given: dict[str, Any], origin: str) -> Loaded:
    preset = given.get("benchmarks", SMOKE_TEST)
    if not isinstance(preset, str):
        preset = None
    elif preset in PRESETS:
        datasets = given.get("datasets")
        has_imagenet = isinstance(datasets, dict) and "imagenet" in datasets
        given = given | {"benchmarks": PRESETS[preset].benchmarks(has_imagenet)}
    else:
        raise InputError(
            f"{origin}: benchmarks: no preset '{preset}'; {suggestion(preset, PRESETS)}"
        )
    try:
        return Loaded(Config.model_validate(given), preset, origin)
    except ValidationError as error:
        raise _refusal(error, origin) from None


def _refusal(error: ValidationError, origin: str) -> InputError:
    problems = dict.fromkeys(f"{origin}: {_explain(problem)}" for problem in error.errors())
    return InputError("\n".join(problems))


def _explain(problem: Mapping[str, Any]) -> str:
    path = list(problem["loc"])
    if path[:1] == ["benchmarks"]:
        del path[2:3]  # pydantic names the suite whose keys it tried
    if len(path) > 2 and isinstance(path[-1], int):  # a value that we put in a list ourselves
        path.pop()
    where = "".join(f"[{p + 1}]" if isinstance(p, int) else f".{p}" for p in path if p != "[key]")
    given = problem["input"]
    if problem["type"] == "value_error":
        text = str(problem["ctx"]["error"])
    elif problem["type"] == "missing":
        text = "is needed"
    elif given is None:
        text = "has no value; give one, or remove the key"
    elif problem["type"] == "literal_error":
        choices = re.findall(r"'([^']*)'", problem["ctx"]["expected"])
        text = f"'{given}' is not known; {suggestion(str(given), choices)}"
    elif problem["type"] in ("model_type", "dict_type"):
        text = "must hold keys and values"
    else:
        text = problem["msg"].replace("Input should", "must").partition(", unable")[0]
        text += f", not '{given}'" if isinstance(given, str | int | float) else ""
    return f"{where.removeprefix('.')}: {text}" if where else text
