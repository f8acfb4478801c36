"""What a suite may add to the report, as `SECTIONS` in its folder's report.py. All is optional."""

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass

import pandas as pd

from gresbench.analysis.ceilings import Ceilings
from gresbench.analysis.faults import Fault
from gresbench.analysis.rates import Rate
from gresbench.analysis.summary import Summary
from gresbench.core.case import Case
from gresbench.core.record import Record
from gresbench.results.measurement import Measurement
from gresbench.views.grid import Grid
from gresbench.views.listing import Listing
from gresbench.views.rows import Row
from gresbench.views.tables import Tables

MakesTables = Callable[[Sequence[Measurement], Sequence[Summary]], dict[str, pd.DataFrame]]
Selects = Callable[[Sequence[Measurement]], Iterable[Measurement]]


@dataclass(frozen=True)
class Answers:
    """What a suite adds to the top of the page and of summary.md, and to the terminal's end."""

    # CSV tables by name. Failures may be part of an answer, so these get every measurement.
    tables: MakesTables = lambda _measurements, _summaries: {}
    sentences: Callable[[Tables], Iterable[str]] = lambda _tables: ()
    grids: Callable[[Tables], Iterable[Grid]] = lambda _tables: ()  # not for the terminal


@dataclass(frozen=True)
class Sections:
    # More columns of measurements.csv, for a measurement that gresbench made or planned.
    columns: Callable[[Measurement], Row] = lambda _measurement: {}
    # Where what ran differs from what the case's name would make a reader think.
    notes: Callable[[Record], list[str]] = lambda _record: []
    # More CSV tables by name, from the suite's ok measurements and their summaries.
    tables: MakesTables = lambda _measurements, _summaries: {}
    answers: Answers | None = None
    # For the page's section "Suites".
    page: Callable[[Tables], Iterable[Grid]] = lambda _tables: ()
    terminal: Sequence[Listing] = ()
    # False if its own listings replace its lines in the terminal's table of rates.
    lists_rates: bool = True
    # Those that `page` and `terminal` show. "Other metrics" then leaves them out, and summary.md
    # has the tables of `page` too.
    shown_metrics: Collection[str] = ()
    # What to try for a case that scales poorly, if its devices do not just all-reduce gradients.
    scaling_remedy: Callable[[Case], str | None] = lambda _case: None
    # For a sample, if the record's `flops_per_sample` counts operations that a device may skip.
    needed_flops: Callable[[Case], float | None] = lambda _case: None
    # The ids of the cases that its figures.py draws, which the common figures then leave out.
    drawn_apart: Callable[[Tables], Collection[str]] = lambda _tables: ()
    # Whether its cases test nodes and are no benchmarks. They then enter no ranking or ratio of
    # the report, and `faults` takes the place of the findings on their rates.
    tests_nodes: bool = False
    # Given all its measurements and the margin: what is wrong with a node, a GPU or a path.
    faults: Callable[[Sequence[Measurement], float], Iterable[Fault]] = lambda *_: ()
    # Given its measurements on one target, which may be none: sentences on what they do not show.
    untested: Callable[[Sequence[Measurement]], Iterable[str]] = lambda _measurements: ()
    # Whether a case keeps its devices busy, and so heats them.
    loads_devices: Callable[[Case], bool] = lambda _case: True
    # False if its rate depends on what other nodes do meanwhile, so only `faults` can compare it.
    has_peers: Callable[[Case], bool] = lambda _case: True
    # True if, although it has no peers, its rate may be held against an earlier run's.
    keeps_baseline: Callable[[Case], bool] = lambda _case: False
    # Given its measurements on one target: the failures whose cause may lie outside their node.
    blameless: Selects = lambda _measurements: ()
    # Given the same: those that no node there can do. `untested` must name them.
    untestable: Selects = lambda _measurements: ()
    # Given its measurements in one run: those that divided shared storage with other nodes.
    crowded: Selects = lambda _measurements: ()
    # What a case did, to be shown beside rated peaks and published results.
    rates: Callable[[Summary], Iterable[Rate]] = lambda _summary: ()
    # Given its summaries, if it measures limits that other suites' results are held against.
    ceilings: Callable[[Sequence[Summary]], Ceilings] | None = None
