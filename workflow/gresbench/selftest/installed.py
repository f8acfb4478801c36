"""The Pythons that `gresbench install` has built, of which `gresbench selftest` takes one."""

from gresbench.core.jobs import Target
from gresbench.environments import cards, support, venvs
from gresbench.environments.builds import BUILDS, Build


def find_python(framework: str) -> str | None:
    """Of the first build that suits this machine's GPUs, as a partition's jobs get by default."""
    gpus = cards.of_target(Target("local", "gpu", [1]), None)

    def suits(name: str) -> bool:
        return not support.obstacle(name, gpus) if gpus else name == "cpu"

    folders = (Build(framework, name).folder for name in BUILDS[framework] if suits(name))
    return next((str(folder / "bin/python") for folder in folders if venvs.is_built(folder)), None)
