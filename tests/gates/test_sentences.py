"""What `compare` and `accept` say, for one and for many. No figure here was measured."""

import pytest

import health_site
from delivery import CASE, measured, nodes, write
from gresbench.gates import accept, compare
from helpers import a_case

RESNET = "ResNet-50 training, fp16, batch 256, 1 GPU"
VGG = a_case("vgg16")
CONTRACT = "- {case: resnet50, at_least: 2500}"


def text_of(decision):
    return "\n".join([*decision.lines, decision.summary])


def compared(folder, old, new):
    old, new = write(folder / "old", old), write(folder / "new", new)
    return text_of(compare.decide(old, new, renames=[], margin=None))


def accepted(folder, made, contract=None):
    (file := folder / "contract.yaml").write_text(contract or "")
    run = write(folder / "run", made)
    found = accept.judge(run, baseline=None, margin=None, require=contract and file)
    return text_of(accept.decision(found))


def steady(*rates, **more):
    return nodes(*rates, noise=1e-5, **more)


@pytest.mark.parametrize(
    ("new", "finding", "summary"),
    [
        (steady(1000), "1,000 -> 1,000 images/s; +0.0% (-0.2% to +0.2%)\n", "1 case passed"),
        (steady(800), "; slower by more than the margin.\n  Next: look", "1 case regressed"),
        (steady(950), "too near the margin to decide; if this", "1 case is undecided"),
        (steady(1000, repeats=2), "Set `repeats: 3` in the new run", "1 case is undecided"),
        (steady(990, first=2), "measure again with `same_hosts_as`", "1 case is undecided"),
        (
            steady(1, status="oom"),
            "it worked before, but now ran out of memory in 3 of 3 measurements",
            "1 case regressed",
        ),
        (
            steady(1, repeats=1, status="incomplete"),
            "stopped early in its only measurement; start the run again",
            "1 case is undecided",
        ),
        (
            steady(1000) + steady(9, case=VGG),
            "on h100: the baseline did not measure it.",
            "1 case passed; 1 case was not compared",
        ),
    ],
)
def test_compare_gives_the_figure_and_the_next_step(tmp_path, new, finding, summary):
    text = compared(tmp_path, steady(1000), new)
    assert f"  {RESNET} on h100: " in text
    assert finding in text
    assert text.endswith(f"at a margin of 5%: {summary}.")
    assert CASE.name not in text


def test_compare_says_a_cause_once_for_all_its_cases(tmp_path):
    old, new = (steady(r, repeats=2) + steady(r, repeats=2, case=VGG) for r in (1000, 900))
    text = compared(tmp_path, old, new)
    assert text.count("fewer than 3 repeats") == 1
    assert "  2 cases on h100: a run has fewer" in text
    assert f"\n    {RESNET}: 1,000 -> 900 images/s\n" in text
    assert text.endswith("2 cases are undecided.")


@pytest.mark.parametrize(
    ("made", "contract", "finding", "summary"),
    [
        (steady(2600, 2600, 2600), None, "h100: gpu[01-03]", ": 3 nodes passed."),
        (
            steady(2600, 2600, 2600, 1300),
            None,
            f"gpu04 (h100): 50.0% slower than its 3 peers in {RESNET}\n",
            ": 1 node is slow; 3 nodes passed.",
        ),
        (
            steady(2600, 2600, 2600, 1300, devices=(0, 1)),
            None,
            "Next: check cooling",
            ": 2 GPUs are slow; 6 GPUs passed.",
        ),
        (steady(2600, 2600), None, "too few peers to compare with", ": 2 nodes are undecided."),
        (steady(2600), CONTRACT, ": 1 check passed", ": 1 node passed. 1 requirement is met."),
        (
            steady(2000, 2000),
            CONTRACT,
            f"is 2,000 images/s, 20.0% below the limit of 2,500, in {RESNET} (3 repeats",
            ": 2 nodes failed. 1 requirement is missed.",
        ),
        (
            [*steady(2600), measured("gpu02", 1, status="oom")],
            CONTRACT,
            f"{RESNET} ran out of memory in its only measurement\n    requirement 1 could not be",
            ": 1 node failed; 1 node passed. 1 requirement was not tested in full.",
        ),
    ],
)
def test_accept_gives_the_figure_and_the_next_step(tmp_path, made, contract, finding, summary):
    text = accepted(tmp_path, made, contract)
    assert finding in text
    assert text.endswith(summary)
    assert CASE.name not in text


def test_a_speed_that_is_sound_is_no_reason_for_a_failure(tmp_path):
    assert "than its" not in accepted(tmp_path, steady(2000, 2000, 2000), CONTRACT)


def test_ids_are_shown_where_a_contract_needs_them(tmp_path):
    contract = f"{CONTRACT}\n- {{case: resnet5/, at_least: 1}}"
    text = accepted(tmp_path, steady(2600) + steady(9, case=VGG), contract)
    assert f"the nearest: {CASE.name}" in text
    assert f"no requirement covers 1 case: {VGG.name}" in text
    assert "no case matches; fix the contract" in text


@pytest.mark.slow
def test_compare_gives_wrong_values_once_if_a_fault_names_them(tmp_path):
    old = health_site.write(tmp_path / "old", seed=1)
    new = health_site.write(tmp_path / "new", burns={"gpu03": {"wrong": 1}})
    decision = compare.decide(old, new, renames=[], margin=None)
    assert decision.verdict == "fail"
    assert "Regressions:" not in decision.lines
    assert "h100, gpu03 device 1 (serial" in text_of(decision)
    assert decision.summary.startswith("at a margin of 5%: the new run has 1 fault;")
    assert "regression" in {case["verdict"] for case in decision.details["cases"]}
