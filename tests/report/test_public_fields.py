"""`report --public` copies only the fields, options and metrics that it lists."""

import json
from dataclasses import asdict, fields, replace

import pytest

from gresbench import suites
from gresbench.core import record as stored_types
from gresbench.core.case import Case, Options
from gresbench.core.jobs import EnvironmentChoice, Job, Target
from gresbench.core.metric import Metric
from gresbench.core.record import Record
from gresbench.data.sources import Dataset
from gresbench.report.public import cases, imported, measured, planned
from gresbench.report.public.names import vocabulary
from gresbench.results import imports, plan, records
from gresbench.results.plan import Plan
from helpers import a_case, a_record
from private_records import MARK, STORED, a_full_record, names_for, planted


@pytest.fixture(autouse=True)
def own_key(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config"))


@pytest.mark.parametrize(
    ("kind", "lists"),
    [
        (Record, (measured.RECORD, measured.RECORD_REBUILT, measured.RECORD_WITHHELD)),
        (Target, (measured.TARGET, measured.TARGET_WITHHELD)),
        (Case, (cases.CASE, cases.CASE_REBUILT, cases.CASE_WITHHELD)),
        (Metric, (cases.METRIC, cases.METRIC_REBUILT)),
        (Plan, (planned.PLAN, planned.PLAN_REBUILT, planned.PLAN_WITHHELD)),
        (Job, (planned.JOB, planned.JOB_REBUILT)),
        (Dataset, (planned.DATASET, planned.DATASET_WITHHELD)),
        (stored_types.Environment, (measured.ENVIRONMENT,)),
        (stored_types.Software, (measured.SOFTWARE,)),
        (stored_types.DataFacts, (measured.DATA_FACTS,)),
        (stored_types.AllocationFacts, (measured.ALLOCATION,)),
        (stored_types.BatchTry, (measured.BATCH_TRY,)),
        (stored_types.Result, (measured.RESULT, measured.RESULT_WITHHELD)),
    ],
)
def test_each_stored_field_is_listed_once_as_allowed_or_as_withheld(kind, lists):
    assert sorted(key for keys in lists for key in keys) == sorted(kind.__annotations__)


@pytest.mark.parametrize("suite", ["cnn", "keras", "rnn", "ai-benchmark", "custom", "hardware"])
def test_the_options_of_these_suites_are_all_public(suite):
    (kind,) = (
        each
        for each in vars(suites.part(suite, "options")).values()
        if isinstance(each, type) and issubclass(each, Options) and "suites" in each.__module__
    )
    assert {option.name for option in fields(kind)} <= cases.allowed_options(suite).keys()


@pytest.mark.parametrize("run", sorted(path.parent for path in STORED.glob("*/records")), ids=str)
def test_a_marker_in_any_stored_text_or_new_key_is_withheld(run):
    names = names_for(private=[MARK])  # for the names that users chose; see the next test
    seen, private = [], [a_full_record(), *(of[0] for of in records.read_run(run).values())]
    for but in ((), ("suite", "tool")):  # which choose further lists
        seen += [asdict(measured.record(planted(record, but), names)) for record in private]
        seen += imported.files(planted(imports.read_run(run), but), names)
        if latest := plan.latest(run):
            choice = EnvironmentChoice("x", "x", "own", "x", "x", "x", "x")
            marked = planted(replace(latest, environments=[choice]), (*but, "case_ids"))
            seen.append(asdict(planned.plan(marked, names)))
    assert MARK not in json.dumps(seen).lower()


def test_only_chosen_names_rest_on_knowing_who_and_where():
    names = names_for()
    record = measured.record(planted(a_full_record()), names)
    assert set(names.kept) == {"run", "partition", "qos", "constraint", "cluster"}
    text = json.dumps(asdict(record))
    for name in sorted(set().union(*names.kept.values()), key=len, reverse=True):
        text = text.replace(f'"{name}"', "")
    assert MARK not in text


def test_a_mig_slice_with_media_engines_does_not_read_as_a_whole_card():
    name = "NVIDIA A100-SXM4-40GB MIG 1g.5gb+me"
    assert cases.DEVICE(name, names_for()) == name


def test_what_is_well_known_stays_as_it_is():
    private, names = a_full_record(), names_for(private=["imagenet", "a100", "3"])
    record = measured.record(private, names)
    assert (record.case.id, record.software) == (private.case.id, private.software)
    (node,), (given,) = record.hardware, private.hardware
    assert [key for key in given if node[key] != given[key]] == ["name", "gpus"]
    assert [k for k, v in given["gpus"][0].items() if node["gpus"][0][k] != v] == ["uuid"]


def test_a_suite_without_a_list_shows_no_option_and_its_cases_stay_apart():
    base = a_case().varied(suite="later")
    private = [base.varied(options={"command": f"python /home/{who}/a.py"}) for who in ("jo", "al")]
    first, second = (cases.case(case, names_for()) for case in private)
    assert not vocabulary("later").options
    assert first.id != second.id
    assert "home" not in first.name
    assert {first.id, second.id}.isdisjoint(case.id for case in private)


def test_an_unlisted_metric_is_left_out_unless_it_is_the_headline():
    given = [Metric(name, 2, "EUR", "lower") for name in ("jo_score", "price", "throughput")]
    record = measured.record(a_record(metrics=given), names := names_for())
    assert [metric.name.partition("-")[0] for metric in record.metrics] == ["metric", "throughput"]
    assert names.unlisted_metrics == {"price"}
