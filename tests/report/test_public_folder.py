"""The public folder holds one whole public copy, and nobody's other files are lost."""

from pathlib import Path

import pytest

from gresbench import cli
from gresbench.core import files
from gresbench.core.errors import InputError
from gresbench.report.public import copies, folder
from gresbench.results import records
from helpers import a_record

RELEASED_MARKER = "A public copy. `gresbench report --public` replaces it.\n"


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config"))
    records.write(a_record(), tmp_path / "run")
    return tmp_path / "run"


def replace_copy(output, run):
    with folder.replacing(output, [run]) as new:
        copies.copy([run], new)


def contents(place):
    return {path: path.read_bytes() for path in place.rglob("*") if path.is_file()}


def test_a_folder_with_a_private_report_is_refused_and_not_marked(run, tmp_path, capsys):
    files.write_text(tmp_path / "out/report.html", "private")
    for output in (tmp_path / "out", run):
        before = contents(output)
        flags = ["--public", "--tables-only", "--output", str(output)]
        assert cli.main(["report", str(run), *flags]) == 2
        assert "is no public copy" in capsys.readouterr().err
        assert contents(output) == before


def test_a_released_copy_loses_the_private_page_that_was_left_in_it(run, tmp_path):
    copies.copy([run], out := tmp_path / "out")
    files.write_text(out / "PUBLIC", RELEASED_MARKER)
    for name in ("report.html", "summary.md", "figures/throughput.png", "tables/gpus.csv"):
        files.write_text(out / name, "private")
    replace_copy(out, run)
    assert sorted(path.name for path in out.iterdir()) == ["PUBLIC", "records"]


@pytest.mark.parametrize("released", [False, True])
@pytest.mark.parametrize("added", ["index.html", "tables/mine.csv", "link", "record"])
def test_what_a_user_added_is_never_deleted(run, tmp_path, added, released):
    replace_copy(out := tmp_path / "out", run)
    if released:
        files.write_text(out / "PUBLIC", RELEASED_MARKER)
    if added == "record":
        records.write(a_record(), out)
    elif added == "link":
        (out / "figures").symlink_to(run)
    else:
        files.write_text(out / added, "mine")
    before = contents(tmp_path)
    with pytest.raises(InputError, match="is no part of the public copy"):
        replace_copy(out, run)
    assert contents(tmp_path) == before


def test_a_private_report_does_not_go_into_a_public_copy(run, tmp_path, capsys):
    replace_copy(out := tmp_path / "out", run)
    for output in (out, out / "more"):
        assert cli.main(["report", str(run), "--output", str(output)]) == 2
        assert "this report is private" in capsys.readouterr().err
    records.write(a_record(), out)
    assert cli.main(["report", str(out)]) == 2
    assert "may be private" in capsys.readouterr().err


def test_a_link_stays_a_link_and_its_folder_keeps_its_mode(run, tmp_path):
    (www := tmp_path / "www").mkdir(mode=0o750)
    (link := tmp_path / "link").symlink_to(www)
    replace_copy(link, run)
    assert link.is_symlink()
    assert records.paths(www)
    assert www.stat().st_mode & 0o777 == 0o750


def test_a_failure_keeps_the_earlier_copy_and_what_a_kill_left_is_cleared(run, tmp_path):
    replace_copy(out := tmp_path / "www/out", run)
    before = contents(out.parent)
    for left in ("new", "old"):
        files.write_text(out.with_name(f".out.gresbench-{left}") / "report.html", "half")
    flags = ["--public", "--output", str(out), "--reference", "absent"]
    assert cli.main(["report", str(run), *flags]) == 2
    assert contents(out.parent) == before


def test_the_working_folder_itself_can_be_the_output(run, tmp_path, monkeypatch):
    (out := tmp_path / "out").mkdir()
    monkeypatch.chdir(out)
    files.write_text(out / ".out.gresbench-new/report.html", "left by a kill")
    replace_copy(out, run)
    files.write_text(out / "report.html", "of the earlier copy")
    replace_copy(out, run)
    assert sorted(path.name for path in Path().iterdir()) == ["PUBLIC", "records"]
