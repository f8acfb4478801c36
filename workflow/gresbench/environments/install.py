"""Builds the environments that a plan needs and that are not there yet."""

from gresbench.core import files
from gresbench.core.errors import GresbenchError, tell
from gresbench.core.jobs import EnvironmentChoice
from gresbench.core.plurals import counted
from gresbench.environments import images, recipes, venvs
from gresbench.environments.builds import Build
from gresbench.environments.choice import is_missing
from gresbench.environments.messages import describe, warnings


def install(choices: list[EnvironmentChoice], *, dry_run: bool = False) -> int:
    """Returns an exit code. An environment that fails does not stop the others."""
    for line in (*map(describe, choices), *(f"Warning: {text}" for text in warnings(choices))):
        print(line, flush=True)
    missing = list({chosen.path: chosen for chosen in choices if is_missing(chosen)}.values())
    if not missing:
        print("Nothing to install.")
        return 0
    failed = 0
    for number, chosen in enumerate(missing, start=1):
        build = Build(chosen.framework, chosen.build or "")
        verb = "Would build" if dry_run else "Building"
        print(f"[{number}/{len(missing)}] {verb} {build} in {chosen.path}", flush=True)
        try:
            if not dry_run:
                _create(chosen, build)
        except GresbenchError as error:
            tell(f"{build} was not built: {error}")
            failed += 1
    if not dry_run:
        print(f"Built {len(missing) - failed} of {counted(len(missing), 'environment')}.")
    return 1 if failed else 0


def _create(chosen: EnvironmentChoice, build: Build) -> None:
    with files.sole_writer(recipes.make_root()):
        if is_missing(chosen):  # another process may have built it while this one waited
            (images if chosen.kind == "image" else venvs).create(build)
