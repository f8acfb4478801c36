"""What release 0.1.0 offered keeps working. Never regenerate its files in tests/stored/."""

import importlib
import importlib.util
import operator
import shutil
from pathlib import Path

import pytest
import yaml

from gresbench import cli
from gresbench.config.models import Config
from gresbench.report import tables
from helpers import run, snapshot, table

STORED = Path(__file__).with_name("stored")
FOLDER = STORED / "folder-0.1.0"
NAMES = yaml.safe_load((STORED / "public-names-0.1.0.yaml").read_text())


@pytest.mark.parametrize("module", NAMES["python"])
def test_python_names(module):
    assert operator.attrgetter(*NAMES["python"][module])(importlib.import_module(module))


@pytest.mark.parametrize("module", NAMES["programs"])
def test_modules_that_jobs_run(module):
    spec = importlib.util.find_spec(module)
    if spec.submodule_search_locations:
        assert importlib.util.find_spec(f"{module}.__main__")
    else:
        assert '"__main__"' in Path(spec.origin).read_text()


@pytest.mark.parametrize("command", sorted(NAMES["commands"].keys() - {"run"}))
def test_commands_and_their_options(command, capsys):
    try:
        code = cli.main([command, "--helpfull" if command == "tf-cnn" else "--help"])
    except SystemExit as stop:
        code = stop.code
    assert code == 0
    assert set(NAMES["commands"][command]) <= set(capsys.readouterr().out.split())


def test_config_keys():
    schema = Config.model_json_schema()
    sections = schema["$defs"] | {"Config": schema}
    for section, keys in NAMES["config"].items():
        assert set(keys) <= sections[section]["properties"].keys()


def test_columns_keep_their_names_and_places():
    built = tables.build(FOLDER / "results/released")
    for name, columns in NAMES["tables"].items():
        assert list(built.by_name()[name])[: len(columns)] == columns


@pytest.mark.slow
@pytest.mark.parametrize("snakefile", ["Snakefile", "workflow/Snakefile"])
def test_a_working_folder_is_taken_up_without_measuring_again(snakefile, tmp_path):
    """`gresbench init` copied the first Snakefile. A copied checkout has the second."""
    folder = shutil.copytree(FOLDER, tmp_path / "bench")
    then, now = FOLDER / "results/released", folder / "results/released"
    shutil.rmtree(now / "tables")
    before = snapshot(now / "records/targets")
    assert "0 of 11 jobs to run" in run(folder, "gresbench", "run", "--snakefile", snakefile)
    assert snapshot(now / "records/targets") == before
    assert (now / "report.html").is_file()
    for path in then.glob("tables/*.csv"):
        rows = table(then, path.stem)
        for row in rows:
            if row.get("suite") == "ai-benchmark" and "share_of_ceiling" in row:
                # A correction: it ran without oneDNN, and the ceiling with it.
                row |= {"ceiling_gflops": "", "share_of_ceiling": ""}
        assert [
            {column: row[column] for column in rows[0]} for row in table(now, path.stem)
        ] == rows
