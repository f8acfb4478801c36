"""The three gates, on made-up records of pairs of nodes."""

import json
from pathlib import Path

import pytest

from delivery import write
from gresbench import cli
from made_up_links import of_pairs, with_node, with_pair

CONTRACT = "- {case: node_pair, metric: bus_bandwidth, at_least: 80}"
PATH = ("n00", "n07")


@pytest.fixture
def gate(tmp_path, monkeypatch, capsys):
    """Gives the exit code, the text and the JSON. Each list of records is a run."""
    monkeypatch.chdir(tmp_path)

    def run(name, *made, more=()):
        folders = [str(write(Path(f"w{n}"), records)) for n, records in enumerate(made)]
        code = cli.main([name, *folders, "--json", "gate.json", *more])
        return code, "".join(capsys.readouterr()), json.loads(Path("gate.json").read_text())

    return run


@pytest.fixture
def held(gate):
    """Gives the exit code, the nodes that did not pass, and the pairs that missed the contract."""

    def run(outcome, count=8):
        Path("contract.yaml").write_text(CONTRACT)
        code, _, found = gate("accept", of_pairs(count, outcome), more=["--require=contract.yaml"])
        assert [len(unit["requirements"]) for unit in found["units"]] == [1] * count
        nodes = {u["host"]: u["verdict"] for u in found["units"] if u["verdict"] != "pass"}
        return code, nodes, [tuple(group["hosts"]) for group in found["groups"]]

    return run


@pytest.mark.parametrize("count", [2, 5, 8])
def test_a_contract_covers_every_node(held, count):
    assert held(lambda _: 1, count) == (0, {}, [])


def test_a_node_that_misses_with_every_partner_fails_alone(held):
    assert held(with_node("n03", 0.5)) == (1, {"n03": "failed"}, [])


def test_a_path_that_misses_fails_the_run_and_no_node(held):
    assert held(with_pair(PATH, 0.5)) == (1, {}, [PATH])


def test_a_node_that_was_down_leaves_its_partners_alone(held):
    assert held(with_node("n03", "incomplete")) == (3, {"n03": "unmeasured"}, [])


def test_if_every_pair_misses_no_node_passes_and_none_is_blamed(held):
    code, nodes, paths = held(lambda _: 0.7)
    assert (code, list(nodes.values()), len(paths)) == (1, ["undecided"] * 8, 12)


def weeks(last, count):
    return [
        of_pairs(
            8,
            last if week == count - 1 else lambda _: 1,
            seed=week,
            started=f"2027-01-{1 + 4 * week:02}T02:00:00+00:00",
        )
        for week in range(count)
    ]


@pytest.mark.parametrize(("name", "count"), [("compare", 2), ("trend", 6)])
@pytest.mark.parametrize(
    ("last", "codes", "said"),
    [
        (lambda _: 1, {0}, ""),
        (lambda _: 0.7, {1}, "all-reduce between two nodes"),
        (with_pair(PATH, 0.5), {1, 3}, "07"),
        (lambda _: "failed", {1}, "n[00-07]: The all-reduce between two nodes failed in all 12"),
        (with_node("n03", "incomplete"), {3}, "all-reduce between two nodes"),
    ],
)
def test_the_other_gates_follow_pairs(gate, name, count, last, codes, said):
    code, text, _ = gate(name, *weeks(last, count))
    assert code in codes, text
    assert said in text
