"""Config files, profiles and --config settings, as plain keys and values. Quick to import."""

import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import yaml

from gresbench.config import yaml_checks
from gresbench.core import files
from gresbench.core.errors import InputError
from gresbench.keys import limits

_NO_BREAK_SPACE = re.compile(r"(?am)^[ -]*(\w+: *)?\xa0")  # where YAML needs a space
_TAG = "tag:yaml.org,2002:"


class _Loader(yaml.SafeLoader):
    """Leaves every scalar as the text that was typed, for its key's type to read.

    Left to guess, YAML makes 1:30:00 the number 5400, 2027_01 the number 202701, and 010 eight.
    """

    yaml_implicit_resolvers = {
        first: [pair for pair in pairs if pair[0].endswith((":null", ":merge"))]
        for first, pairs in yaml.SafeLoader.yaml_implicit_resolvers.items()
    }
    yaml_constructors = yaml.SafeLoader.yaml_constructors | {
        _TAG + kind: yaml.SafeLoader.construct_yaml_str
        for kind in ("int", "float", "bool", "timestamp")
    }


def read_file(path: Path) -> dict[str, Any]:
    return _parse(text_of(path), path)


def read_profile(path: Path) -> dict[str, Any]:
    """Snakemake reads it too, and guesses at numbers in all but `site`, which we read ourselves."""
    text = text_of(path)
    profile = _parse(text, path)
    if root := yaml.compose(text, yaml.SafeLoader):
        for scalar in _passed_on(root, ("config", "jobs", "cores")):
            is_number = scalar.tag in (f"{_TAG}int", f"{_TAG}float")
            if is_number and re.search(r"^[-+]?0\w|[_:]", scalar.value):
                raise InputError(
                    f"{path}, line {scalar.start_mark.line + 1}: Snakemake would read "
                    f"{scalar.value} as another number; put it in quotes"
                )
    return profile


def _passed_on(node: yaml.Node, only: tuple[str, ...] = ()) -> Iterator[yaml.Node]:
    if isinstance(node, yaml.MappingNode):
        for key, value in node.value:
            if key.value in only if only else key.value != "site":
                yield from _passed_on(value)
    elif isinstance(node, yaml.SequenceNode):
        for value in node.value:
            yield from _passed_on(value)
    else:
        yield node


def read_setting(setting: str) -> dict[str, Any]:
    """KEY=VALUE, of --config. As in Snakemake, a value that is not YAML is text."""
    key, _, text = setting.partition("=")
    with suppress(yaml.YAMLError):
        yaml_checks.check(text, f"--config {limits.shortened(key)}")
        return {key: yaml.load(text, yaml.BaseLoader)}
    return {key: text}


def text_of(path: Path) -> str:
    try:
        with path.open("rb") as file:
            data = file.read(limits.FILE_BYTES + 1)
        if len(data) > limits.FILE_BYTES:
            raise limits.LimitError(
                f"{path} has over {limits.FILE_BYTES:,} bytes, which is the limit; "
                "check that it is the right file, or split the run"
            )
        return files.decode(data)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text; save it as UTF-8") from None


def _parse(text: str, path: Path) -> dict[str, Any]:
    content = parse(text, path)
    if not isinstance(content, dict | None):
        raise InputError(f"{path} must hold keys and values, such as `name: my-run`")
    return content or {}


def parse(text: str, path: Path) -> Any:
    if pasted := _NO_BREAK_SPACE.search(text):
        number = text.count("\n", 0, pasted.end()) + 1
        raise InputError(
            f"{path}, line {number}: has a no-break space, as text from a web page often does; "
            "type a plain space"
        )
    try:
        yaml_checks.check(text, str(path))
        return yaml.load(text, _Loader)
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        problem = str(error.problem)
        fix = "; indent with spaces, not tabs" if "'\\t'" in problem else ""
        if re.search(r"(?m)^name: *\{\w*\}\S", text):
            fix += "; put a name that starts with { in quotes"
        raise InputError(f"{path}{line}: {problem}{fix}") from None
    except yaml.YAMLError:
        raise InputError(f"{path} is not UTF-8 text; save it as UTF-8") from None
