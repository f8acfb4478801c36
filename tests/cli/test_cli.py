"""What the command line does besides calling the other packages."""

import subprocess
import sys

import pytest

from gresbench import cli
from helpers import table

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
