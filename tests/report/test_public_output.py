"""What `report --public` writes: no secret, the same figures, and a run that can be used."""

import base64
import csv
import gzip
import json
import re
import shutil
from dataclasses import replace

import pytest

from gresbench import cli
from gresbench.core.case import Options, make_case
from gresbench.core.jobs import Target
from gresbench.report import tables
from gresbench.report.public import copies
from gresbench.results import imports, plan, records
from helpers import ROOT, a_case, a_record, table
from private_records import MARK, PRICE, STORED, a_full_record, planted

NCCL_LOG = """\
# nThread 1 nGpus 1 minBytes 1048576 maxBytes 1048576 step: 2(factor) warmup iters: 5 iters: 20
# Using devices
#  Rank  0 Group  0 Pid  11 on {host}1 device  0 [0x07] NVIDIA A100-SXM4-80GB
#  Rank  1 Group  0 Pid  12 on {host}2 device  0 [0x07] NVIDIA A100-SXM4-80GB
#  size  count  type  redop  root  time  algbw  busbw #wrong  time  algbw  busbw #wrong
  1048576  262144  float  sum  -1  104.9  10.00  10.00  0  104.9  10.00  10.00  0
# Out of bounds values : 0 OK
# Avg bus bandwidth    : 10
"""


@pytest.fixture(autouse=True)
def own_key(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config"))


def report(*arguments):
    return cli.main(["report", *map(str, arguments)])


def import_table(run, *rows):
    with (path := run.parent / "typed.csv").open("w") as file:
        usual = {"model": "resnet50", "mode": "training", "devices": 1, "throughput": 50}
        writer = csv.DictWriter(file, {**usual, **rows[0]})
        writer.writeheader()
        writer.writerows(usual | row for row in rows)
    assert cli.main(["import", str(path), "--into", str(run)]) == 0


def everything_in(folder):
    """Every name and byte, so also the pictures' metadata, and the tables inside the page."""
    paths = [path for path in folder.rglob("*") if path.is_file()]
    text = "\n".join(f"{p.relative_to(folder)}\n{p.read_bytes().decode('latin-1')}" for p in paths)
    embedded = re.findall(r'data-(?:table|items)="([^"]+)', text)
    assert embedded or "<!doctype html>" not in text
    unpacked = (gzip.decompress(base64.b64decode(data)).decode() for data in embedded)
    return "\n".join([text, *unpacked]).lower()


def figures(*runs, **settings):
    """Every table's numbers, without costs, and without the order that names give to rows."""
    found = {}
    for name, frame in tables.build(*runs, **settings).by_name().items():
        numbers = frame.select_dtypes("number").dropna(axis=1, how="all")
        rows = numbers.drop(columns=numbers.filter(like="cost")).to_csv(index=False)
        found[name] = sorted(rows.splitlines())
    return found


@pytest.mark.slow
def test_no_byte_of_the_output_holds_a_marker_or_a_price(tmp_path, capsys):
    run = shutil.copytree(STORED / "run-v6", tmp_path / MARK / "run")
    latest = plan.latest(run)
    targets = {k: replace(t, cost_per_device_hour=PRICE) for k, t in latest.targets.items()}
    config = latest.config | {"cost_unit": MARK, "only": f"lenet|{MARK}"}
    plan.store(replace(latest, targets=targets, config=config).following(latest), run)
    structure = ("status", "mode", "suite", "attempt", "better", "variables")
    for repeat in (1, 2):
        record = planted(a_full_record(repeat=repeat), structure)
        target = replace(record.target, python=f"/home/{MARK}/bin/python")
        records.write(replace(record, target=target, case=record.case.varied()), run)
    cells = ("target", "suite", "model", "data", "options", "gpu", "version", "framework", "host")
    row = dict.fromkeys((*cells, "notes", "driver", "rack"), f"/data/{MARK}/a100")
    import_table(run, row | {"unit": f"{MARK}/s", "price": PRICE})
    (log := tmp_path / MARK / "nccl.log").write_text(NCCL_LOG.format(host=MARK))
    assert cli.main(["import", str(log), "--into", str(run)]) == 0
    (run / "records/plans" / f"{MARK}.json").write_text("{")

    assert report(run, "--tables-only") == 0
    assert all(secret in everything_in(run / "tables") for secret in (MARK, str(PRICE)))
    capsys.readouterr()
    out = tmp_path / "out"
    assert report(run, "--public", "--output", out) == 0
    said = "".join(capsys.readouterr())
    assert {"report.html", "throughput.png", "throughput.svg"} <= {p.name for p in out.rglob("*")}
    assert MARK not in said
    for _ in range(2):
        published = everything_in(out).replace(
            'inshort: "lowest cost"', ""
        )  # in every page's script
        secrets = (MARK, str(PRICE), str(tmp_path), "gpu7", "gpu-1234", "lowest cost", '"bench"')
        assert [secret for secret in secrets if secret in published] == []
        assert "left out as damaged: 1 file (" in published
        assert report(out, "--tables-only") == 0
    assert figures(out) == figures(run)
    assert not any(row["cost_per_million"] for row in table(out, "summary"))
    assert cli.main(["accept", str(out)]) != 0


@pytest.mark.slow
@pytest.mark.parametrize("name", ["run-v4", "run-v5", "imports-v1"])
def test_the_figures_are_the_private_ones(name, tmp_path):
    copies.copy([STORED / name], tmp_path / "copy")
    assert figures(tmp_path / "copy") == figures(STORED / name)


@pytest.mark.slow
def test_withheld_cells_never_pool_and_no_id_confirms_a_guess(tmp_path):
    usual = dict.fromkeys(("data", "options", "gpu", "version", "target"), "jo")
    rows = [usual, *(usual | {key: "al", "throughput": 60 + at} for at, key in enumerate(usual))]
    import_table(run := tmp_path / "run", *rows)
    copies.copy([run], tmp_path / "copy")
    assert figures(tmp_path / "copy") == figures(run)
    private = imports.measurement_rows(run)
    ids = {row[key] for row in private for key in ("case_id", "environment_id", "import_id")}
    assert [each for each in ids if each in everything_in(tmp_path / "copy")] == []


@pytest.mark.slow
def test_chosen_names_stay_unless_they_name_a_host_or_another_user(tmp_path, capsys):
    case = make_case(
        suite="custom",
        model="net.build",
        mode="training",
        precision="fp32",
        data="synthetic",
        batch_size=4,
        devices=1,
        unit="examples/s",
        options=Options(),
    )
    for name in ("old-cluster", "jo-test", "on-node1", "project-x"):
        target = Target(name, "cpu", [1], python="/home/jo/python")
        records.write(a_record(case, target=target), tmp_path / "run")
    flags = ("--public", "--tables-only", "--hide", "Project", "--keep", "net.build")
    assert report(tmp_path / "run", *flags, "--reference", "jo-test") == 0
    said = capsys.readouterr().out
    assert "  target: old-cluster\n" in said
    assert "  model: net.build\n" in said
    rows = table(tmp_path / "run/public", "comparison")
    assert [row["target"][:7] for row in rows] == ["old-clu", *["target-"] * 3]
    assert {row["reference"] for row in rows} == {rows[1]["target"]}


@pytest.mark.slow
def test_joined_runs_take_a_reference_by_its_private_name(tmp_path):
    runs = [tmp_path / name for name in ("jo-a", "jo-b")]
    for run, rate in zip(runs, (100, 200), strict=True):
        records.write(a_record(run=run.name, target="jo", rate=rate), run)
    flags = ("--public", "--tables-only", "--hide", "jo", "--reference", "jo-b/jo")
    assert report(*runs, *flags, "--output", out := tmp_path / "out") == 0
    assert float(table(out, "comparison")[0]["ratio"]) == 0.5
    assert not re.search(r"\bjo\b", everything_in(out))


@pytest.mark.slow
def test_the_copy_works_with_the_gates_and_can_be_run_again(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    for name, rate in (("old", 100), ("new", 50)):
        for repeat in (1, 2, 3):
            made = a_record(a_case(data="ours"), repeat=repeat, rate=rate + repeat / 10)
            records.write(made, tmp_path / name)
        copies.copy([tmp_path / name], tmp_path / f"public-{name}")
    assert cli.main(["compare", "public-old", "public-new"]) == 1
    assert cli.main(["accept", "public-old"]) == cli.main(["accept", "old"])

    copies.copy([ROOT / "results/example"], tmp_path / "example")
    assert cli.main(["init", "again", "--from", "example"]) == 0
    origin = json.loads((tmp_path / "again/origin.json").read_text())
    assert origin["cases"].keys() == plan.latest(ROOT / "results/example").cases.keys()
    assert "tensorflow==2.22.0" in (tmp_path / "again/requirements.txt").read_text()
