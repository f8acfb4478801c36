"""A gate's conclusion in Prometheus's text format, for node_exporter's textfile collector."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import get_args

from gresbench.gates.conclusion import Conclusion, as_text, distinct
from gresbench.gates.decision import Outcome

MARK = b"# TYPE gresbench_gate_exit_code "
# The collector wants a name's help to be the same in all of its files.
_HELP = {
    "gate_exit_code": "0 passed, 1 failed, 2 could not run, 3 undecided.",
    "gate_timestamp_seconds": "When the gate ended.",
    "gate_measured_timestamp_seconds": "When the newest measurement began.",
    "gate_info": "Names the run that was judged.",
    "gate_damaged_files": "Files that the gate left out as damaged.",
    "gate_checks": "The number of checks with each outcome.",
    "check_outcome": "Always 1. Its label says pass, fail, undecided or skipped.",
}
_HELP_OF_A_FIGURE = "A figure of one check. See docs/gates.md."
_ESCAPES = str.maketrans({"\\": r"\\", '"': r"\"", "\n": r"\n"})


def render(conclusion: Conclusion, file_name: str) -> str:
    """Each series names its file, since the collector joins files and refuses repeats."""
    series = defaultdict(list)
    for name, labels, value in _samples(conclusion):
        every_label = {"gate": conclusion.gate, "file": file_name, **labels}
        series[name].append(f"gresbench_{name}{{{_labels(every_label)}}} {float(value)!r}\n")
    return "".join(
        f"# HELP gresbench_{name} {_HELP.get(name, _HELP_OF_A_FIGURE)}\n"
        f"# TYPE gresbench_{name} gauge\n{''.join(lines)}"
        for name, lines in series.items()
    )


def _samples(conclusion: Conclusion) -> Iterator[tuple[str, Mapping[str, str], float]]:
    yield "gate_exit_code", {}, conclusion.exit_code
    yield "gate_timestamp_seconds", {}, int(conclusion.time.timestamp())
    if conclusion.measured:
        yield "gate_measured_timestamp_seconds", {}, int(conclusion.measured.timestamp())
    # Only here, so that the other series go on from one dated run to the next.
    yield "gate_info", {"run": conclusion.run}, 1
    yield "gate_damaged_files", {}, len(conclusion.damaged)
    outcomes = [check.outcome for check in conclusion.checks]
    for outcome in get_args(Outcome):
        yield "gate_checks", {"outcome": outcome}, outcomes.count(outcome)
    for check in distinct(conclusion.checks):
        labels = {"target": check.target, **check.labels}
        yield "check_outcome", labels | {"outcome": check.outcome}, 1
        for figure, value in check.figures.items():
            yield f"check_{figure}", labels, value


def _labels(labels: Mapping[str, str]) -> str:
    return ",".join(
        f'{name}="{as_text(value).translate(_ESCAPES)}"' for name, value in labels.items() if value
    )
