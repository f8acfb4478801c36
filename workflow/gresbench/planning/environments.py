"""Gives each target an environment for each framework that it measures."""

from dataclasses import dataclass, replace

from gresbench.core.case import Case
from gresbench.core.jobs import EnvironmentChoice, Target
from gresbench.environments.builds import BUILDS
from gresbench.environments.cards import Survey
from gresbench.environments.choice import choose


@dataclass(frozen=True)
class Deployment:
    """What --sdm asks for."""

    conda: bool = False
    apptainer: bool = False
    apptainer_args: str = ""


def environments_of(
    target: Target, cases: list[Case], deployment: Deployment, survey: Survey
) -> list[EnvironmentChoice]:
    return [
        choose(target, framework, survey, conda=deployment.conda, apptainer=deployment.apptainer)
        for framework in dict.fromkeys(case.framework for case in cases)
        if framework in BUILDS
    ]


def with_images(target: Target, choices: list[EnvironmentChoice]) -> Target:
    """An image that was chosen for a target becomes its `container`, so that records name it."""
    frameworks = dict(target.frameworks)
    for chosen in choices:
        if chosen.target == target.name and chosen.kind == "image":
            keys = frameworks.get(chosen.framework, {}) | {"container": chosen.path}
            keys.pop("build", None)
            frameworks[chosen.framework] = keys
    return replace(target, frameworks=frameworks)
