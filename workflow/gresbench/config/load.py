"""Reads config files, and turns whatever is wrong with them into one message."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import yaml
from pydantic import ValidationError

from gresbench.config import run_name
from gresbench.config.models import Config, Site
from gresbench.config.presets import PRESETS
from gresbench.config.reading import read_file, read_profile
from gresbench.core.errors import InputError, suggestion
from gresbench.core.smoke import SMOKE_TEST
from gresbench.keys.limits import LimitError, shortened

_MOST_PROBLEMS = 20
_OVER_A_LIMIT = ("less_than_equal", "string_too_long", "finite_number")  # as in pydantic


@dataclass(frozen=True)
class Loaded:
    config: Config
    preset: str | None
    origin: str  # the files' names, for messages
    site: Site | None = None
    is_dated: bool = False  # whether its name was given with {date}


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
        settings = read_profile(path).get("config")
        if isinstance(settings, dict) and "site" in settings:
            try:
                return Site.model_validate(settings["site"])
            except ValidationError as error:
                raise refusal(error, f"{path}: config.site") from None
    return None


def validate(given: dict[str, Any], origin: str) -> Loaded:
    preset = given.get("benchmarks", SMOKE_TEST)
    if not isinstance(preset, str):
        preset = None
    elif preset in PRESETS:
        datasets = given.get("datasets")
        has_imagenet = isinstance(datasets, dict) and "imagenet" in datasets
        given = given | {"benchmarks": PRESETS[preset].benchmarks(has_imagenet)}
        if repeats := PRESETS[preset].repeats:
            given = {"repeats": repeats} | given
    else:
        name = shortened(preset)
        raise InputError(f"{origin}: benchmarks: no preset '{name}'; {suggestion(name, PRESETS)}")
    try:
        config = Config.model_validate(given)
    except ValidationError as error:
        raise refusal(error, origin) from None
    is_dated = run_name.DATE in run_name.as_typed(given.get("name", ""))
    return Loaded(config, preset, origin, is_dated=is_dated)


def refusal(error: ValidationError, origin: str) -> InputError:
    problems = error.errors(include_url=False)
    lines = list(dict.fromkeys(f"{origin}: {_explain(p)}" for p in problems[:_MOST_PROBLEMS]))
    if len(problems) > _MOST_PROBLEMS:
        lines.append(f"{origin}: and {len(problems) - _MOST_PROBLEMS:,} more")
    return (LimitError if any(map(_is_over_a_limit, problems)) else InputError)("\n".join(lines))


def _is_over_a_limit(problem: Mapping[str, Any]) -> bool:
    cause = problem.get("ctx", {}).get("error")
    return problem["type"] in _OVER_A_LIMIT or isinstance(cause, LimitError)


def _explain(problem: Mapping[str, Any]) -> str:
    path = list(problem["loc"])
    if path[:1] == ["benchmarks"]:
        del path[2:3]  # pydantic names the suite whose keys it tried
    if len(path) > 2 and isinstance(path[-1], int):  # a value that we put in a list ourselves
        path.pop()
    where = "".join(
        f"[{p + 1}]" if isinstance(p, int) else f".{shortened(p)}" for p in path if p != "[key]"
    )
    given = problem["input"]
    if problem["type"] == "value_error":
        text = str(problem["ctx"]["error"])
    elif problem["type"] == "missing":
        text = "is needed"
    elif given is None:
        text = "has no value; give one, or remove the key"
    elif problem["type"] == "less_than_equal":
        limit = problem["ctx"]["le"]
        text = f"is {shortened(given)}, and the limit is {limit:,.0f}; give a smaller number"
    elif problem["type"] == "string_too_long":
        limit = problem["ctx"]["max_length"]
        text = f"has {len(given):,} characters, and the limit is {limit:,}; shorten it"
    elif problem["type"] == "literal_error":
        choices = re.findall(r"'([^']*)'", problem["ctx"]["expected"])
        text = f"'{shortened(given)}' is not known; {suggestion(shortened(given), choices)}"
    elif problem["type"] in ("model_type", "dict_type"):
        text = "must hold keys and values"
    else:
        text = problem["msg"].replace("Input should", "must").partition(", unable")[0]
        text += f", not '{shortened(given)}'" if isinstance(given, str | int | float) else ""
    return f"{where.removeprefix('.')}: {text}" if where else text
