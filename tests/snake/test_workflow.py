"""The workflow on this machine, through its commands, with real Snakemake and TensorFlow."""

import base64
import shutil

import pytest
import yaml
from PIL import Image

from gresbench import bundle
from gresbench.results import records
from helpers import (
    flat,
    run,
    running,
    snapshot,
    table,
    tiny_imagenet,
    wait_until,
    write_config,
)
from http_server import serving

LENET = {"model": "lenet", "precision": "fp32", "batch_size": 4, "warmup_steps": 1, "steps": 3}
ONE_CPU = {"device_kind": "cpu", "devices_per_node": 1}


def configure(folder, benchmark=LENET, **config):
    settings = {"name": "test", "repeats": 1, "targets": {"here": ONE_CPU}}
    write_config(folder, **settings | config, benchmarks=[benchmark])
    return folder / "results/test"


@pytest.fixture(scope="module")
def first_run(tmp_path_factory):
    """A finished run on this machine's default devices, and what it printed."""
    folder = tmp_path_factory.mktemp("first") / "my bench"
    bundle.init(folder)
    configure(folder, LENET | {"data": "sample"}, targets=None)
    return folder, run(folder, "gresbench", "run")


@pytest.fixture
def finished(first_run, tmp_path):
    return shutil.copytree(first_run[0], tmp_path / "moved", symlinks=True)


@pytest.mark.slow
def test_from_generated_tars_to_tables_and_plots(first_run):
    folder, printed = first_run
    results = folder / "results/test"
    rows = table(results, "measurements")
    assert [(row["devices"], row["status"]) for row in rows] == [("1", "ok"), ("2", "ok")]
    assert {(row["device_kind"], row["data_kind"]) for row in rows} == {("cpu", "generated")}
    one, two = (float(row["throughput"]) for row in rows)
    assert float(table(results, "scaling")[1]["speedup"]) == pytest.approx(two / one)
    for name in ("throughput", "scaling"):
        Image.open(results / f"figures/{name}.png").verify()
        assert "<svg" in (results / f"figures/{name}.svg").read_text()
    assert all(
        "LeNet training" in (results / name).read_text() for name in ("report.html", "summary.md")
    )
    assert "LeNet training" in printed
    assert "Results are in results/test/" in printed

    resolved = yaml.safe_load((results / "config.resolved.yaml").read_text())
    assert resolved["targets"]["local"]["devices_per_node"] == [1, 2]
    assert "tensorflow==" in (results / "packages.txt").read_text()


@pytest.mark.slow
def test_timed_jobs_take_turns_and_each_device_has_its_own_cpus(first_run):
    stored = records.read_run(first_run[0] / "results/test")
    earlier, later = sorted((attempts[0] for attempts in stored.values()), key=lambda r: r.attempt)
    assert earlier.ended <= later.started
    left, right = max(earlier, later, key=lambda r: r.case.devices).observed["device_cpus"]
    assert len(left) == len(right)
    assert not set(left) & set(right)


@pytest.mark.slow
def test_a_second_invocation_does_nothing(first_run):
    folder, _ = first_run
    before = snapshot(folder / "results"), (folder / "results/test/tables").stat().st_mtime_ns
    assert "Nothing to be done" in run(folder, "snakemake", "--cores=2")
    assert (
        snapshot(folder / "results"),
        (folder / "results/test/tables").stat().st_mtime_ns,
    ) == before


@pytest.mark.slow
def test_snakemakes_own_report_holds_the_page_and_changes_no_record(finished):
    folder, results = finished, finished / "results/test"
    before = snapshot(results / "records")
    run(folder, "snakemake", "--report", "snakemake.html")
    page = (folder / "snakemake.html").read_text()
    assert all(name in page for name in ("report.html", "throughput.png", "summary.csv"))
    assert snapshot(results / "records") == before


@pytest.mark.slow
def test_forceall_and_delete_all_output_destroy_nothing(finished):
    before = snapshot(finished / "results") | snapshot(finished / "data")
    run(finished, "gresbench", "run", "--delete-all-output")
    run(finished, "gresbench", "run", "--forceall")
    assert snapshot(finished / "results") | snapshot(finished / "data") == before
    assert len(table(finished / "results/test", "summary")) == 2


@pytest.mark.slow
def test_a_changed_batch_size_adds_records_and_destroys_none(finished):
    before = snapshot(finished / "results")
    results = configure(finished, LENET | {"batch_size": 8, "devices": 1}, targets=None)
    run(finished, "gresbench", "run")
    assert snapshot(finished / "results").items() > before.items()
    assert sorted(row["batch_size"] for row in table(results, "summary")) == ["4", "4", "8"]


@pytest.mark.slow
def test_the_report_needs_only_the_records(first_run, tmp_path):
    results = first_run[0] / "results/test"
    shutil.copytree(results / "records", tmp_path / "records")
    run(tmp_path, "gresbench", "report", ".")
    for path in (*results.glob("tables/*"), *results.glob("figures/*")):
        assert (tmp_path / path.relative_to(results)).read_bytes() == path.read_bytes()


@pytest.mark.slow
def test_a_failure_stops_neither_the_others_nor_the_report_and_is_tried_again(folder):
    absent = {"device_kind": "gpu", "devices_per_node": 1}
    results = configure(folder, targets={"absent": absent, "here": ONE_CPU})
    for attempts in ("1", "2"):
        printed = run(folder, "gresbench", "run", expect=1)
        assert [(row["status"], row["attempts"]) for row in table(results, "measurements")] == [
            ("wrong_device", attempts),
            ("ok", "1"),
        ]
        assert (results / "figures/throughput.png").exists()
        assert "but TensorFlow sees 0" in flat(printed)


@pytest.mark.slow
def test_a_download_with_a_login_leaves_no_trace_of_it(folder):
    token = base64.b64encode(b"me:hunter2").decode()
    login = {"GRESBENCH_DOWNLOAD_USER": "me", "GRESBENCH_DOWNLOAD_PASSWORD": "hunter2"}
    with serving(tiny_imagenet(), authorization=f"Basic {token}") as server:
        results = configure(
            folder,
            LENET | {"data": "imagenet"},
            data_dir="it's $HOME; data",
            datasets={"imagenet": {"source": server.url}},
        )
        printed = run(folder, "gresbench", "run", expect=1)
        assert "GRESBENCH_DOWNLOAD_USER" in printed
        assert table(results, "measurements")[0]["status"] == "missing"
        printed += run(folder, "gresbench", "run", env=login)
    (row,) = table(results, "measurements")
    assert (row["status"], row["data_kind"]) == ("ok", "real")
    assert (folder / "it's $HOME; data/imagenet/tfrecords/conversion.json").exists()
    everything = printed.encode() + b"".join(
        p.read_bytes() for p in folder.rglob("*") if p.is_file()
    )
    assert b"hunter2" not in everything
    assert token.encode() not in everything


@pytest.mark.parametrize("command", [("gresbench", "run"), ("snakemake", "--cores=1")])
@pytest.mark.slow
def test_a_bad_config_gets_one_message_and_makes_no_run(folder, command):
    configure(folder, targets={"a100": {"partition": "gpu"}})
    printed = run(folder, *command, expect=2)
    assert "gresbench: config.yaml: targets.a100 has a partition" in printed
    assert "Traceback" not in printed
    assert not (folder / "results").exists()


@pytest.mark.slow
def test_another_config_file_replaces_config_yaml_and_a_dry_run_writes_nothing(folder):
    configure(folder, targets={"a100": {"partition": "gpu"}})
    (folder / "other.yaml").write_text("benchmarks: [{model: lenet, devices: 1}]")
    options = ("--dry-run", "--configfile", "other.yaml", "--config", "name=other")
    assert "3 of 3 jobs to run; results are in results/other" in run(
        folder, "gresbench", "run", *options
    )
    assert not (folder / "results").exists()


@pytest.mark.slow
def test_two_invocations_do_not_share_a_run(folder):
    results = configure(folder, LENET | {"steps": 10**8})
    with running(folder, "gresbench", "run") as first:
        wait_until(lambda: records.paths(results))
        assert "another invocation is working on" in run(folder, "gresbench", "run", expect=2)
        assert first.poll() is None


@pytest.mark.slow
def test_config_on_the_command_line_needs_a_value(folder):
    assert "takes KEY=VALUE" in run(folder, "gresbench", "run", "--config", "repeats", expect=2)


def test_init_overwrites_nothing(folder):
    (folder / "config.yaml").write_text("name: mine")
    assert "will not be overwritten" in run(folder, "gresbench", "init", ".", expect=2)
    assert (folder / "config.yaml").read_text() == "name: mine"


@pytest.mark.slow
def test_a_login_node_never_loads_tensorflow(finished):
    verbose = {"PYTHONPROFILEIMPORTTIME": "1"}
    printed = run(finished, "gresbench", "run", "--forceall", env=verbose)
    printed += "".join(log.read_text() for log in finished.glob("results/test/logs/*/*.log"))
    imported = {line.rpartition("|")[2].strip() for line in printed.splitlines()}
    assert {"snakemake", "matplotlib"} <= imported
    assert not {"tensorflow", "keras", "tensorflow_datasets"} & imported
