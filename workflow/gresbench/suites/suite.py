"""What every suite says of itself, as `SUITE` in its folder's __init__.py."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from gresbench.core.case import DEFAULT_FRAMEWORK, Case
from gresbench.core.interfaces import Layout

# The usual `layout` of a suite that has both frameworks.
DATA_PARALLEL = {"tensorflow": Layout.PER_NODE, "pytorch": Layout.PER_DEVICE}


@dataclass(frozen=True)
class Suite:
    # Raise it when a change to the measuring code changes the suite's figures, and never for a
    # refactor. Case ids stay, but measurements by two methods are neither pooled nor compared.
    method: int
    # Each is the name of a part of the folder. The first is the default.
    frameworks: tuple[str, ...] = (DEFAULT_FRAMEWORK,)
    # What its data sets hold: images, arrays or text.
    data_kind: str | None = None
    # One for all frameworks, or one for each, or a function that chooses by the case.
    layout: Layout | Mapping[str, Layout] | Callable[[Case], Layout] = Layout.PER_NODE
    # What a framework must know before it loads, by its name. The framework defines the keys.
    settings: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    # Only for a suite whose point is another tool's way of timing.
    times_itself: bool = False
    # Whether its cases have a `program`. Its one part for measuring is then program.py, and a
    # framework only says in which environment the program runs.
    runs_programs: bool = False
    # By metric: how the values of several processes become one, such as `sum` or `max`.
    # Throughput needs no rule. A case with several processes fails if another metric has none.
    merge_rules: Mapping[str, Callable[[Sequence[float]], float]] = field(default_factory=dict)

    def layout_of(self, case: Case) -> Layout:
        if callable(self.layout):
            return self.layout(case)
        return self.layout if isinstance(self.layout, Layout) else self.layout[case.framework]
