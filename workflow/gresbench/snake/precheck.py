"""Checks what Snakemake is about to read, since it has no limits, and is slow to import."""

import argparse
import os
from pathlib import Path
from typing import Any

from gresbench.config.reading import read_file, read_profile, read_setting
from gresbench.core.errors import InputError
from gresbench.keys.limits import LimitError

_PROFILE_FILES = ("profile*.yaml", "config*.yaml")  # also config.v8+.yaml
_CHOOSE_THE_CONFIG = {"configfile", "configfiles", "directory"}


def check(options: list[str]) -> None:
    """`options` are Snakemake's. A pipe can be read only once, so it is left for later."""
    given = _parser().parse_known_args(options)[0]
    profiles = {path: read_profile(path) for path in _profile_files(given)}
    overrides: dict[str, Any] = {}
    for setting in given.config:
        overrides |= read_setting(setting)
    paths = [Path(name) for name in given.configfile]
    named_by_profiles = []
    for path, profile in profiles.items():
        _require_utf8(path)
        if isinstance(profile.get("config"), list):
            for setting in profile["config"]:
                read_setting(str(setting))
        for name in _as_list(profile.get("configfile") or profile.get("configfiles")):
            named_by_profiles += [Path(name), path.parent / name]
    for path in filter(Path.is_file, paths or named_by_profiles):
        read_file(path)
    repeats_a_key = len(overrides) < len(given.config)
    if not (given.directory or repeats_a_key or any(map(_changes_the_config, profiles.values()))):
        _check_limits(paths or [Path("config.yaml")], overrides, list(profiles))


def require_readable_by_snakemake(path: Path) -> None:
    """Its own errors name no line, or are tracebacks."""
    read_file(path)
    _require_utf8(path)


def _require_utf8(path: Path) -> None:
    try:
        path.read_text(encoding="utf-8")
    except UnicodeDecodeError:
        raise InputError(f"Snakemake cannot read {path}; save it as UTF-8") from None


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("gresbench", usage=argparse.SUPPRESS, add_help=False)
    parser.add_argument("--configfile", "--configfiles", nargs="*", default=[])
    parser.add_argument("--config", "-C", nargs="*", default=[])
    parser.add_argument("--profile", action="append", default=[])
    parser.add_argument("--workflow-profile", default="default")
    parser.add_argument("--directory", "-d")
    return parser


def _profile_files(given: argparse.Namespace) -> list[Path]:
    places = []
    for name in given.profile or [os.environ.get("SNAKEMAKE_PROFILE")]:
        if name and name != "none":
            places += [Path(name)] if Path(name).exists() else _installed_profile(name)
    if given.workflow_profile != "none":
        candidates = (Path(given.workflow_profile), Path("profiles", given.workflow_profile))
        places += [place for place in candidates if place.exists()][:1]
    found = [path for place in places for name in _PROFILE_FILES for path in place.glob(name)]
    in_use = [path for path in found if path.name.partition(".")[0] in ("profile", "config")]
    return [path for path in (*places, *in_use) if path.is_file()]


def _installed_profile(name: str) -> list[Path]:
    from gresbench.snake import internals

    return [internals.profile_file(name)] if internals.has_profile(name) else []


def _as_list(value: Any) -> list[str]:
    return list(map(str, value if isinstance(value, list) else [value])) if value else []


def _changes_the_config(profile: dict[str, Any]) -> bool:
    settings = profile.get("config") or {}
    only_a_site = isinstance(settings, dict) and settings.keys() <= {"site"}
    return not only_a_site or bool(_CHOOSE_THE_CONFIG & profile.keys())


def _check_limits(paths: list[Path], overrides: dict[str, Any], profiles: list[Path]) -> None:
    """Other faults are reported later, from the settings as Snakemake has read them."""
    if not all(path.is_file() for path in paths):
        return
    for path in paths:
        read_file(path)  # before the slower import
    from gresbench.config.load import load

    try:
        loaded = load(paths, overrides, profiles)
        from gresbench.planning import size

        size.check_before_planning(loaded)
    except LimitError:
        raise
    except InputError:
        return
