"""`name: health-{date}`."""

import shlex
from datetime import date
from types import SimpleNamespace

import pytest

from gresbench.config import run_name
from gresbench.config.load import load
from gresbench.core.errors import InputError
from gresbench.snake.invocation import config_of
from gresbench.snake.request import read_request, with_name


@pytest.fixture(autouse=True)
def midnight_comes(tmp_path, monkeypatch):
    days = iter([date(2027, 1, 31), date(2027, 2, 1)])
    monkeypatch.setattr(run_name, "date", SimpleNamespace(today=lambda: next(days)))
    monkeypatch.chdir(tmp_path)
    run_name.today.cache_clear()
    yield
    run_name.today.cache_clear()


@pytest.fixture
def config(tmp_path):
    def write(text):
        (tmp_path / "config.yaml").write_text(text)
        return [tmp_path / "config.yaml"]

    return write


@pytest.mark.parametrize("typed", ["health-{date}", "{date}", "'{date}-a'"])
def test_the_date_is_filled_in_and_stays_past_midnight(config, typed):
    name = typed.strip("'").format(date="2027-01-31")
    assert load(config(f"name: {typed}")).config.name == name
    config("name: other")
    loaded = config_of(read_request(["--config", f"name={typed}"]))
    assert (loaded.config.name, loaded.is_dated) == (name, True)


@pytest.mark.parametrize("typed", ["a-{time}", "a-{Date}", "a-{date", "a-{{date}}", "{day}", "a}"])
def test_other_braces_are_refused(config, typed):
    with pytest.raises(InputError, match=r"name: .* braces only in \{date\}"):
        load(config(f"name: {typed}"))


@pytest.mark.parametrize(
    ("typed", "said"),
    [("{date}-a", "in quotes"), ("../{date}", "names a folder"), ("a" * 91 + "{date}", "100")],
)
def test_a_dated_name_must_still_be_yaml_and_name_a_folder(config, typed, said):
    with pytest.raises(InputError, match=said):
        load(config(f"name: {typed}"))


@pytest.mark.parametrize(
    "options",
    ["--profile mine", "--config repeats=5 -- benchmark", "--config 'name=h-{date}' repeats=5"],
)
def test_the_command_to_go_on_names_the_run_and_keeps_its_settings(config, tmp_path, options):
    config("name: h-{date}")
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine/config.yaml").write_text("config: {repeats: 5}")
    again = with_name(options, read_request(shlex.split(options)).settings, "h-2027-01-30")
    found = config_of(read_request(shlex.split(again))).config
    assert (found.name, found.repeats) == ("h-2027-01-30", 5)
