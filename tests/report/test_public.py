"""`gresbench report --public`."""

import base64
import re
import shutil
from dataclasses import replace

import pytest

from gresbench import cli
from gresbench.results import plan, records
from helpers import ROOT, a_record, table

STORED = ROOT / "tests" / "stored"
SECRETS = (
    "v100-01",
    "v100-02",
    "cpu-01",
    "alice",
    "Bloggs",
    "a_secret",
    "GPU-1234",
    "/scratch",
    "hpc.example",
)


@pytest.fixture
def run(tmp_path, monkeypatch):
    """A real run from the test cluster, with a record and an import that are full of names."""
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config"))
    monkeypatch.setenv("LOGNAME", "alice")
    folder = shutil.copytree(STORED / "run-v3", tmp_path / "run")
    home = "/scratch/alice"
    target = replace(
        plan.latest(folder).targets["spread"],
        name="alice-v100-01", account="a_secret", reservation="alice", nodelist=["v100-01"],
        python=f"{home}/python", modules=["alice/tf"], container=f"{home}/a.sif", stage_to=home,
        frameworks={"pytorch": {"python": f"{home}/torch/python", "modules": ["alice"]}},
    )  # fmt: skip
    card = {"uuid": "GPU-1234", "name": "Made-up"}
    variables = {"LOADEDMODULES": "alice/tf", "TF_X": "1", "XLA_FLAGS": f"--dump={home}"}
    record = a_record(
        target=target,
        host="v100-01.hpc.example",
        message=f"alice cannot read {home} on v100-[01-02]",
        dataset={"kind": "real", "fingerprint": "f", "images": 9, "source": f"{home}/data"},
        hardware=[{"name": "v100-01.hpc.example", "variables": variables, "gpus": [card]}],
        telemetry=[card | {"throttle_reasons": []}],
    )
    case = replace(record.case, train_dir=home, definition=f"{home}/net.py:build")
    records.write(replace(record, case=case), folder)
    (tmp_path / "alice").mkdir()
    (tmp_path / "alice/old.csv").write_text(
        "model,mode,gpu,host,devices,images/s,notes\n"
        "resnet50,training,K80,v100-02,1,50,by Jo Bloggs\n"
    )
    assert cli.main(["import", str(tmp_path / "alice/old.csv"), "--into", str(folder)]) == 0
    return folder


def everything_in(folder):
    texts = [
        f"{path.relative_to(folder)}\n{path.read_bytes().decode(errors='ignore')}"
        for path in folder.rglob("*")
        if path.is_file() and path.suffix != ".png"
    ]
    embedded = re.findall(r"text/csv;base64,([^\"]+)", "\n".join(texts))
    return "\n".join([*texts, *(base64.b64decode(data).decode() for data in embedded)])


def test_nothing_private_is_left_and_every_figure_is(run, tmp_path):
    assert all(secret in everything_in(run) for secret in SECRETS)
    assert cli.main(["report", str(run), "--public"]) == 0
    published = everything_in(run / "public")
    assert [secret for secret in (*SECRETS, str(tmp_path), '"bench"') if secret in published] == []

    elsewhere = shutil.copytree(run / "public/records", tmp_path / "elsewhere/records").parent
    assert cli.main(["report", str(elsewhere), "--tables-only"]) == 0
    for name, keys in (
        ("measurements", ("case_id", "status")),
        ("summary", ("throughput", "hosts")),
    ):
        ours, theirs = (
            [[row[key] for key in keys] for row in table(folder, name)]
            for folder in (run, elsewhere)
        )
        assert ours == theirs


def test_pseudonyms_are_stable_for_one_user_and_cannot_be_guessed_by_another(run, monkeypatch):
    def hosts():
        assert cli.main(["report", str(run), "--public", "--tables-only"]) == 0
        return [row["host"] for row in table(run / "public", "measurements") if row["host"]]

    first = hosts()
    assert hosts() == first
    assert len(set(first)) == 4, "three nodes of ours, with or without a domain, and the import's"
    monkeypatch.setenv("XDG_CONFIG_HOME", str(run / "other user"))
    assert not set(hosts()) & set(first)


def test_a_public_copy_never_replaces_real_records(run, tmp_path, capsys):
    other = shutil.copytree(run, tmp_path / "other")
    for output in (run, other):
        assert cli.main(["report", str(run), "--public", "--output", str(output)]) == 2
        assert records.paths(output)
    assert "no public copy" in capsys.readouterr().err
