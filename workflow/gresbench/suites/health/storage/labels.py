"""The storage test's cases in words."""

from dataclasses import replace

from gresbench.core.case import Case
from gresbench.suites.health.options import HealthOptions
from gresbench.suites.health.storage import work
from gresbench.views.labels import Label, label_of

_TITLES = {work.READ: "reads", work.CHECKPOINT: "checkpoints", work.SMALL_FILES: "small files"}


def title_of(case: Case) -> str:
    return _TITLES.get(HealthOptions.of(case).test or "", "an unknown test")


def place_of(case: Case) -> str:
    """A public copy has a pseudonym in place of the folder."""
    if pseudonym := case.options.get("withheld"):
        return f"a withheld folder ({pseudonym})"
    return case.folder or "results/"


def label(case: Case) -> Label:
    plain = label_of(case.without("test", "folder"))
    title = f"storage {title_of(case)} in {place_of(case)}"
    return replace(plain, work=title, precision="", data="", batch="")
