"""`gresbench report --public`: what is withheld, and what stays."""

import base64
import csv
import gzip
import json
import re
import shutil
from dataclasses import asdict, fields, is_dataclass, replace

import pytest

from gresbench import cli, suites
from gresbench.core import record as stored_types
from gresbench.core.case import Case, Options, make_case
from gresbench.core.jobs import EnvironmentChoice, Job, Target
from gresbench.core.metric import Metric
from gresbench.core.record import Record
from gresbench.data.sources import Dataset
from gresbench.report import tables
from gresbench.report.public import cases, copies, imported, measured, planned, words
from gresbench.report.public.names import Names, vocabulary
from gresbench.results import imports, plan, records
from gresbench.results.plan import Plan
from helpers import ROOT, a_case, a_record, table

STORED = ROOT / "tests" / "stored"
MARK = "zqxmark"
PRICE = 7.654321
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


def names_for(private=(), keep=(), hide=(), targets=()):
    return Names(private=private, targets=targets, keep=keep, hide=hide)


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


def a_full_record(**more):
    """With every part that a record can have."""
    card = {
        "name": "NVIDIA A100-SXM4-80GB",
        "uuid": "GPU-1234",
        "driver": "535.104.05",
        "cuda_driver": "12.2",
        "pci_bus_id": "0000:07:00.0",
        "topology": {"links": ["self"], "cpu_affinity": "0-15"},
    }
    node = {
        "name": "gpu7.hpc.example",
        "cpu_model": "AMD EPYC 7763 64-Core Processor",
        "governor": "performance",
        "kernel": "5.14.0-362.8.1.el9_3.x86_64",
        "os": "Rocky Linux 9.3 (Blue Onyx)",
        "python": "3.11.7",
        "gpus": [card],
        "rdma_ports": [{"device": "mlx5_0", "link_layer": "InfiniBand"}],
        "variables": {"OMP_NUM_THREADS": "8"},
    }
    texts = {f.name: "x" for f in fields(Target) if f.type == str | None}
    target = Target("a100", "gpu", [1], **texts, nodelist=["gpu7"], modules=["tf"])
    target = replace(target, cost_per_device_hour=PRICE, frameworks={"pytorch": {"python": "x"}})
    libraries = {"cudnn": "9.10.2.21"}
    record = a_record(
        replace(a_case(data="imagenet", optimizer="adam"), train_dir="x", definition="x.py:f"),
        target=target,
        kind="gpu",
        device=card["name"],
        seen=dict.fromkeys(("kernel", "exchange", "transport", "strategy"), "x"),
        found={"weights_digest": "x"},
        host="gpu7",
        on_node="gpu7",
        preset="quick",
        message="x",
        slurm_job_id="1",
        dataset={"kind": "real", "fingerprint": "f", "images": 9, "source": "x"},
        metrics=[Metric("throughput", 100, "images/s", "higher")],
        allocation={"nodes": ["gpu7"], "partition": "x", "switches": ["leaf"]},
        hardware=[node],
        software={"packages": {"torch": "2.13.0+cu128"}, "libraries": libraries},
        telemetry=[{"uuid": "GPU-1234", "throttle_reasons": ["sw_power_cap"]}],
        batch_search=[{"batch_size": 8, "status": "oom", "message": "x", "on_host": False}],
    )
    environment = record.environment | {"driver": "535.1", "libraries": libraries, "modules": "x"}
    return replace(record, environment=environment, **more)


def planted(value, but=(), key=None):
    """With the marker in each text but those of the keys `but`, and new keys in each dictionary."""
    if key in but:
        return value
    if is_dataclass(value):
        return replace(value, **{k: planted(v, but, k) for k, v in vars(value).items()})
    if isinstance(value, dict) and value and all(map(is_dataclass, value.values())):
        return {k: planted(v, but) for k, v in value.items()}
    if isinstance(value, dict) and key not in ("frameworks", "datasets"):
        return {k: planted(v, but, k) for k, v in value.items()} | {MARK: MARK}
    if isinstance(value, dict):
        return {k: planted(v, but, k) for k, v in value.items()}
    if isinstance(value, list):
        return [planted(item, but) for item in value]
    return f"{value}-{MARK}" if isinstance(value, str) else value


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
        published = everything_in(out).replace('"lowest cost":', "")  # a key in every page's script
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


def test_what_is_well_known_stays_as_it_is():
    private, names = a_full_record(), names_for(private=["imagenet", "a100", "3"])
    record = measured.record(private, names)
    assert (record.case.id, record.software) == (private.case.id, private.software)
    (node,), (given,) = record.hardware, private.hardware
    assert [key for key in given if node[key] != given[key]] == ["name", "gpus"]
    assert [k for k, v in given["gpus"][0].items() if node["gpus"][0][k] != v] == ["uuid"]


@pytest.mark.parametrize(
    "name",
    [
        *("Tesla V100-SXM2-16GB", "NVIDIA H100 80GB HBM3", "NVIDIA GH200 144G HBM3e", "K80"),
        *("NVIDIA A100-SXM4-40GB MIG 1g.5gb", "NVIDIA RTX 6000 Ada Generation", "NVIDIA L40S"),
        *("GeForce GTX 1080 Ti", "TITAN X (Pascal)", "AMD Instinct MI250X", "NVIDIA RTX A6000"),
        *("Intel(R) Xeon(R) CPU E5-2680 v4 @ 2.40GHz, 8 CPUs per device", "tesla-p100-pcie-16gb"),
        *("Intel(R) Xeon(R) Platinum 8480+", "AMD Ryzen 9 5950X 16-Core Processor", "2080Ti"),
        *("Intel(R) Core(TM) i7-8700K CPU @ 3.70GHz", "Tesla T4 + Tesla V100", "Neoverse-V2"),
    ],
)
def test_real_devices_keep_their_names(name):
    assert names_for().known("device", name, words.HARDWARE) == name


@pytest.mark.parametrize(
    "secret",
    [
        "10.1.2.3",
        "10-1-2-3",
        "1324021045678",
        "gpu017",
        "jb123",
        "jo@uni.example",
        "/home/jo",
        "17",
    ],
)
def test_what_stands_beside_a_known_word_is_withheld(secret):
    names = names_for()
    for word, allowed in (
        ("A100", words.HARDWARE),
        ("2.4.1", words.SOFTWARE),
        ("xla", words.SETTINGS),
        ("imagenet", words.DATA),
    ):
        assert re.fullmatch(
            f"{word}-x-[a-z2-7]{{7}}", names.known("x", f"{word} {secret}", allowed)
        )


@pytest.mark.parametrize(
    ("version", "shown"),
    [
        ("2.5.0.dev20240101+cu121", r"2\.5\.0\.dev20240101\+cu121"),
        ("6.8.0-1015-nvidia-64k", r"6\.8\.0-1015-nvidia-64k"),
        ("2.1.0+jo.g1a2b3c", r"2\.1\.0\+local-\w{7}"),
        ("5.15.0-jo-laptop", r"5\.15\.0\+local-\w{7}"),
        ("/home/jo/torch", r"version-\w{7}"),
    ],
)
def test_a_version_keeps_its_number(version, shown):
    assert re.fullmatch(shown, names_for().release(version))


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


def test_pseudonyms_are_stable_for_one_user_and_cannot_be_guessed_by_another(tmp_path, monkeypatch):
    def hosts():
        return list(map(names_for().host, ("gpu1", "GPU1.hpc.example", "10.0.0.1", "10.0.0.2")))

    first = hosts()
    assert hosts() == first
    assert first[0] == first[1]
    assert len(set(first)) == 3
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "other user"))
    assert not set(hosts()) & set(first)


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


def test_every_pinned_package_keeps_its_version_so_that_pip_can_restore_it():
    for path in (ROOT / "envs").glob("*.txt"):
        pins = dict(re.findall(r"^([\w.-]+)==([^\s;]+)", path.read_text(), re.MULTILINE))
        assert measured.packages(pins, names_for()) == pins
