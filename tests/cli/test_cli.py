"""What the command line does besides calling the other packages."""

import contextlib
import os
import shutil
import subprocess
import sys

import pytest

from delivery import nodes, write
from gresbench import cli
from helpers import ROOT, table

SLOW_TO_LOAD = {"matplotlib", "numpy", "pandas", "pydantic", "snakemake", "tensorflow", "yaml"}


@pytest.mark.parametrize("line", ["--help", "--version", "plan --help", "import --help"])
def test_help_loads_no_large_library(line):
    command = [sys.executable, "-X", "importtime", "-m", "gresbench", *line.split()]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    loaded = {row.rpartition("|")[2].strip() for row in done.stderr.splitlines()}
    assert "gresbench.cli" in loaded
    assert not loaded & SLOW_TO_LOAD


def test_import_rebuilds_the_tables_even_if_one_file_is_refused(tmp_path):
    good, bad, run = tmp_path / "good.csv", tmp_path / "bad.txt", tmp_path / "run"
    good.write_text("model,mode,gpus,throughput\nvgg16,training,1,250\n")
    bad.write_text("Dear all,\n")
    assert cli.main(["import", str(bad), "--into", str(run)]) == 2
    assert not run.exists()
    assert cli.main(["import", str(good), str(bad), "--into", str(run)]) == 1
    assert [float(row["throughput"]) for row in table(run, "measurements")] == [250]


@pytest.mark.parametrize("command", cli._COMMANDS)
def test_help_fits_one_screen(command, capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    with contextlib.suppress(SystemExit):
        cli.main([command, "--help"])
    lines = capsys.readouterr().out.splitlines()
    assert lines[0].startswith(f"usage: gresbench {command}")
    assert len(lines) <= 24
    assert max(map(len, lines)) <= 80


@pytest.mark.slow
@pytest.mark.parametrize(("line", "code"), [("status run --json", 0), ("accept run", 1)])
def test_a_reader_that_leaves_early_changes_nothing(tmp_path, line, code):
    shutil.copytree(ROOT / "results/example/records/plans", tmp_path / "run/records/plans")
    write(tmp_path / "run", nodes(100, 100, 100, 50))
    reader, writer = os.pipe()
    os.close(reader)
    command = [sys.executable, "-m", "gresbench", *line.split()]
    done = subprocess.run(command, cwd=tmp_path, stdout=writer, stderr=subprocess.PIPE, check=False)
    os.close(writer)
    assert (done.returncode, done.stderr) == (code, b"")
    assert (tmp_path / "run/accept.json").exists() == line.startswith("accept")
