"""The command suite's config keys, and the cases that they make."""

import re
from pathlib import Path

import pytest
import yaml

from command_entries import ENTRY, RATE, stored_plan
from gresbench.config.load import as_yaml
from gresbench.core.errors import InputError
from gresbench.planning import rerun
from gresbench.results import plan
from gresbench.suites.command import placeholders
from helpers import cases_of, plan_of


def test_only_placeholders_are_replaced():
    kept = """{"a": {"b": 1}} {print $1} {print} ${devices} {} {{x}}"""
    assert placeholders.used_in(kept) == set()
    text = kept + " -n{devices} {{device}} {{rank}}"
    assert placeholders.filled(text, {"devices": 4}) == kept + " -n4 {device} {rank}"


@pytest.mark.parametrize(
    ("keys", "said"),
    [
        ({"command": "python t.py --n {devices}"}, "list, .*: .python, t.py, --n, '{devices}'"),
        ({"command": ["python t.py"]}, "put commas between"),
        ({"command": ["p", {"devices": None}]}, "put it in quotes"),
        ({"command": ["p", "{device}"]}, "did you mean {devices}"),
        ({"env": {"N": "{gpus}"}}, "did you mean {devices}"),
        ({"command": ["A=1", "p"]}, "under `env`"),
        ({"command": ["p", "|", "tee"]}, "no shell reads"),
        ({"command": ["p", "{precision}"]}, "needs the key `precision`"),
        ({"precision": ["fp16", "bf16"]}, "would run the same command"),
        ({"metric": r"rate: \d+"}, "needs one group"),
        ({"unit": None}, "needs a `unit`"),
        ({"metrics": [{"name": "throughput", "pattern": RATE, "unit": "s"}]}, "is taken"),
        ({"launch": "once", "combine": "sum"}, "would do nothing"),
        ({"unit": "hours/ns"}, "'hours/ns' does not say .* add `better: higher` or"),
        ({"metrics": [{"name": "heat", "pattern": RATE, "unit": "J"}]}, "heat: the unit 'J'"),
        ({"env": {"PATH": None}}, "cannot be unset"),
        ({"steps": 3}, "put it in the `command`"),
    ],
)
def test_bad_entries_are_explained(keys, said):
    with pytest.raises(InputError, match=said):
        cases_of(ENTRY | keys)


def test_whatever_changes_the_figure_makes_another_case():
    changes = [{}, {"command": ["prog", 1]}, {"metric": r"(\d+)"}, {"env": {"A": 1}}]
    changes += [{"launch": "once"}, {"better": "lower"}, {"modules": []}, {"workdir": "w"}]
    cases = cases_of(*(ENTRY | keys for keys in (*changes, {"time_limit": 5}, {"base_dir": "b"})))
    assert len(cases) == len(changes)
    assert all(re.fullmatch(r"[\w/]{,50}/command=\w{12}", case.name) for case in cases)


def test_a_job_has_one_framework():
    made = plan_of(
        repeats=1,
        targets={"t": {"device_kind": "cpu", "devices_per_node": 1}},
        benchmarks=[ENTRY, ENTRY | {"framework": ["tensorflow", "pytorch"]}],
    )
    assert list(map(made.framework_of, made.jobs.values())) == ["none", "tensorflow", "pytorch"]


def test_it_needs_no_framework_and_its_run_can_be_planned_again(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    more = {"metrics": [{"name": "p99", "pattern": RATE, "unit": "ms"}], "modules": ["a", "b"]}
    more["env"] = {"RANK": None}
    made = stored_plan(ENTRY | more | {"command": ["p", 1.5, "{batch_size}"], "batch_size": [1, 2]})
    assert (len(made.cases), made.environments) == (2, [])
    assert plan.load(Path("results/x"), made.id) == made
    config, _ = rerun._config(made, Path("results/x"))
    again = plan_of(**yaml.safe_load(as_yaml(config)) | {"rerun_of": None})
    assert again.cases.keys() == made.cases.keys()
    assert {case.program["base_dir"] for case in again.cases.values()} == {str(tmp_path)}
