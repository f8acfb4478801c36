"""A gate's conclusion as JUnit XML, for CI systems."""

from collections.abc import Iterable
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from gresbench.gates.conclusion import Conclusion, as_text, distinct
from gresbench.gates.decision import Check

MARK = b'<testsuites name="gresbench '
# Undecided is an error, since CI systems show a skipped test as green.
_TAGS = {"fail": "failure", "undecided": "error", "cannot run": "error", "skipped": "skipped"}
_OUTCOMES = {0: "pass", 1: "fail", 3: "undecided"}
_COUNTS = {"tests": ".", "failures": "failure", "errors": "error", "skipped": "skipped"}


def render(conclusion: Conclusion) -> str:
    """The first test is the gate's own verdict, which no single check need carry."""
    gate = conclusion.gate
    outcome = _OUTCOMES.get(conclusion.exit_code, "cannot run")
    tests = [_test(gate, "verdict", outcome, conclusion.summary)]
    for path, cause in {error.path: error.cause for error in conclusion.damaged}.items():
        tests.append(_test(gate, f"damaged file {path}", "undecided", cause))
    tests += [_of_check(gate, check) for check in distinct(conclusion.checks)]

    totals = {"name": f"gresbench {gate}", **_counts(tests)}
    root = Element("testsuites", {key: totals[key] for key in totals if key != "skipped"})
    suite = SubElement(root, "testsuite", totals, timestamp=f"{conclusion.time:%Y-%m-%dT%H:%M:%S}")
    properties = SubElement(suite, "properties")
    SubElement(properties, "property", name="run", value=as_text(conclusion.run))
    SubElement(properties, "property", name="exit_code", value=str(conclusion.exit_code))
    suite.extend(tests)
    indent(root)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{tostring(root, encoding="unicode")}\n'


def _of_check(gate: str, check: Check) -> Element:
    group = f"{gate}.{check.target}" if check.target else gate
    name = ", ".join(f"{label} {value}" for label, value in check.labels.items())
    figures = [f"{figure}: {value:g}" for figure, value in check.figures.items()]
    return _test(group, name or "all", check.outcome, check.message, figures)


def _test(
    group: str, name: str, outcome: str, message: str, figures: Iterable[str] = ()
) -> Element:
    test = Element("testcase", classname=group, name=as_text(name), time="0")
    if outcome != "pass":
        said = as_text(message or outcome)
        result = SubElement(test, _TAGS[outcome], message=said)
        if outcome != "skipped":
            result.set("type", outcome)
            result.text = said  # some readers show only this, and others only the attribute
    if output := "\n".join(filter(None, (message if outcome == "pass" else "", *figures))):
        SubElement(test, "system-out").text = as_text(output)
    return test


def _counts(tests: list[Element]) -> dict[str, str]:
    return {
        name: str(sum(test.find(path) is not None for test in tests))
        for name, path in _COUNTS.items()
    }
