"""A measurement that is ok, but counted wrong results, fails the gates."""

import pytest

from delivery import CASE, measured, nodes, write
from gresbench.gates import accept, compare
from helpers import a_case

RIGHT, WRONG = {"wrong_results": 0}, {"wrong_results": 7}


@pytest.mark.parametrize("required", [None, "- {case: ., at_least: 2500}"])
def test_accept_fails_the_node_and_names_its_gpu(tmp_path, required):
    made = [
        *nodes(2600, 2600, 2600, metrics=RIGHT),
        measured("gpu02", 2600, repeat=4, metrics=WRONG),
    ]
    (contract := tmp_path / "c.yaml").write_text(required or "")
    run = write(tmp_path, made)
    found = accept.judge(run, baseline=None, margin=None, require=required and contract)
    assert [unit.verdict for unit in found.verdicts] == ["pass", "failed", "pass"]
    text = "\n".join(accept.decision(found).lines)
    assert text.count("computed 7 wrong values in repeat 4") == 1
    assert "serial 1650000000020" in text
    assert "nodename=gpu02 " in found.drain[0]


def test_accept_fails_nodes_that_were_wrong_together(tmp_path):
    pair = {"case": CASE.varied(devices=2, nodes=2), "allocation": {"nodes": ["gpu01", "gpu02"]}}
    made = [*nodes(9, 9, 9), measured("gpu01", 9, metrics=WRONG, on_node=None, **pair)]
    found = accept.judge(write(tmp_path, made), baseline=None, margin=None)
    assert (found.verdict, found.unplaced) == ("fail", {})
    assert found.wrong_values == ["gpu01,gpu02 computed 7 wrong values in repeat 1"]


@pytest.mark.parametrize(
    ("before", "after", "verdict"),
    [
        ({"metrics": RIGHT}, WRONG, "fail"),
        ({"metrics": WRONG}, WRONG, "fail"),
        ({"case": a_case("alexnet"), "status": "oom"}, WRONG, "fail"),
        ({"metrics": WRONG}, RIGHT, "pass"),
    ],
)
def test_compare_goes_by_the_new_run(tmp_path, before, after, verdict):
    vgg = {"case": a_case("vgg16")}
    old = write(tmp_path / "old", nodes(9, **vgg) + nodes(9, **before))
    new = write(tmp_path / "new", nodes(9, **vgg) + nodes(9, metrics=after))
    decision = compare.decide(old, new, renames=[], margin=None)
    assert decision.verdict == verdict
    assert ("7 wrong values in repeat 1; test gpu01" in "".join(decision.lines)) == (
        verdict == "fail"
    )
