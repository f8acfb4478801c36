"""What the harness relies on, asked of every framework. Each needs a part in tests/fake_suite/."""

import json
import subprocess
import sys

import pytest

from gresbench import frameworks, suites
from gresbench.core.case import NO_FRAMEWORK
from gresbench.core.errors import CaseError
from gresbench.core.interfaces import DeviceRequest, Layout
from gresbench.core.record import Environment
from gresbench.measure.harness import Harness
from helpers import a_case

REAL = list(frameworks.FOLDERS)
SLOW_IF_REAL = ["fake", *(pytest.param(name, marks=pytest.mark.slow) for name in REAL)]
BRIEF = {"warmup_steps": 1, "steps": 3}


@pytest.fixture(params=["fake", *REAL])
def name(request, fake_jobs):
    return request.param


@pytest.fixture
def session(name, request):
    if name == "tensorflow":  # which opens its devices once in a process
        return request.getfixturevalue("two_devices")
    if name == "pytorch":
        return request.getfixturevalue("torch_session")
    return frameworks.get(name).open_session(case_of(name), DeviceRequest("cpu", 1, cpus=[[0]]))


def case_of(name, model="plain", **options):
    return a_case(model, **BRIEF | options).varied(suite="fake", framework=name)


@pytest.mark.parametrize("name", REAL)
def test_neither_the_registry_nor_the_worker_loads_it(name):
    code = (
        "import sys, gresbench.measure.worker; from gresbench import frameworks, suites; "
        f"frameworks.get({name!r}); list(map(suites.get, suites.FOLDERS)); print(*sys.modules)"
    )
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"tensorflow", "keras", "torch", "pydantic", "pandas", "yaml"} & set(loaded)


@pytest.mark.parametrize("suite_name", list(suites.FOLDERS))
def test_a_suite_has_a_part_and_a_layout_for_each_of_its_frameworks(suite_name):
    suite = suites.get(suite_name)
    if suite.runs_programs:  # and loads no framework
        assert suites.has_part(suite_name, "program")
        assert set(suite.frameworks) <= {NO_FRAMEWORK, *frameworks.FOLDERS}
        assert suite.layout is Layout.PER_NODE
        return
    assert suite.settings.keys() <= set(suite.frameworks) <= frameworks.FOLDERS.keys()
    for framework in suite.frameworks:
        assert suites.has_part(suite_name, framework)
        assert not isinstance(suite.layout, dict) or suite.layout[framework] in Layout


def test_its_environment_names_it_and_can_be_stored(name, session):
    environment = session.environment()
    assert environment.keys() == Environment.__required_keys__
    assert (environment["framework"], environment["device_kind"]) == (name, "cpu")
    assert json.loads(json.dumps(environment)) == session.environment()
    assert session.mean_over_ranks is None


def test_the_times_between_marks_add_up(name, session):
    benchmark, marks = Harness(case_of(name), session).benchmark, [session.mark()]
    for _ in range(2):
        benchmark.step()
        marks.append(session.mark())
    first, second = session.seconds(*marks[:2]), session.seconds(*marks[1:])
    assert min(first, second) > 0
    assert session.seconds(marks[0], marks[2]) == pytest.approx(first + second, abs=1e-5)


def test_a_window_holds_its_steps_and_little_else(name, session):
    result, _, windows = Harness(case_of(name, steps=50), session).run()
    assert (len(result["warmup_seconds"]), len(result["step_seconds"]), len(windows)) == (1, 50, 1)
    assert 0.5 < sum(result["step_seconds"]) / result["elapsed_seconds"] <= 1


@pytest.mark.parametrize("name", SLOW_IF_REAL, indirect=True)
def test_lack_of_memory_is_an_outcome_and_other_errors_are_not(name, session):
    with pytest.raises(CaseError) as error:
        Harness(case_of(name, "too_large"), session).run()
    assert error.value.status == "oom"
    with pytest.raises(RuntimeError, match="broken"):
        Harness(case_of(name, "broken"), session).run()


def test_gpus_that_are_not_there_are_refused(name, session):
    with pytest.raises(CaseError, match="asked for 99 GPU") as error:
        frameworks.get(name).open_session(case_of(name), DeviceRequest("gpu", 99))
    assert error.value.status == "wrong_device"


def test_each_folder_of_compiled_code_has_its_own_variables(name, tmp_path):
    variables_for = frameworks.get(name).cache_variables
    assert variables_for(tmp_path / "a") == variables_for(tmp_path / "a") != {}
    assert not variables_for(tmp_path / "a").items() & variables_for(tmp_path / "b").items()


@pytest.mark.parametrize("framework", SLOW_IF_REAL)
@pytest.mark.parametrize("layout", Layout)
def test_a_job_on_two_devices_gives_one_record(fake_jobs, framework, layout):
    fake_jobs.use_layout(layout)
    (record,) = fake_jobs.measure(BRIEF, framework=framework, devices=2)
    if (framework, layout) == ("pytorch", Layout.PER_NODE):  # refused, and not run on one device
        assert (record.status, record.result) == ("unsupported", None)
        return
    assert (record.status, record.environment["framework"]) == ("ok", framework)
    assert (record.observed["devices"], record.result["samples"]) == (2, 3 * 4 * 2)
    assert len(record.hardware) == 1
