"""Logs inside JSON, the limits, and files that an earlier release has imported."""

import json

import pytest
from test_import_inputs import AI, AI_END, column, load, rows_of, tf
from test_import_launches import SCRIPT, labelled, rank

from gresbench.core.errors import InputError
from gresbench.importers import command, detect, limits, naming
from gresbench.importers.reading import NotUnderstood
from gresbench.results import imports


@pytest.fixture
def run(tmp_path):
    return tmp_path / "run"


def ids(content):
    return [reading.id for reading in detect.readings(content.encode())]


def in_docker(log):
    """Each line in two pieces, with a line of standard error between them."""
    entries = [
        {"log": piece, "stream": stream, "time": "2024-01-01T00:00:00Z"}
        for line in log.splitlines(keepends=True)
        for piece, stream in ((line[:5], "stdout"), ("noise\n", "stderr"), (line[5:], "stdout"))
    ]
    return "\n".join(map(json.dumps, entries))


def in_notebook(*cells):
    def cell(source, log):
        halves = (log[: len(log) // 2], log[len(log) // 2 :]) if log else ()
        outputs = [{"output_type": "stream", "text": half.splitlines(True)} for half in halves]
        return {"cell_type": "code", "source": [source], "outputs": outputs}

    return json.dumps({"cells": [cell(*pair) for pair in cells], "nbformat": 4}, indent=1)


@pytest.mark.parametrize("log", [tf(), AI + AI_END], ids=range(2))
def test_a_log_inside_json_is_the_same_run(log):
    assert ids(in_docker(log)) == ids(in_notebook(("run()", log))) == ids(log)


def test_a_docker_log_that_is_cut_keeps_its_whole_figures():
    whole = "\n".join(json.dumps({"log": line}) for line in tf().splitlines(keepends=True))
    assert ids(whole[:-3]) == ids(tf())
    assert rows_of(whole[:-5])[0]["status"] == "incomplete"


def test_a_notebook_gives_each_output_its_own_cells_command():
    cells = [(f"!{SCRIPT} --use_fp16", tf(400)), (f"!{SCRIPT} --xla", ""), (f"!{SCRIPT}", tf())]
    rows = rows_of(in_notebook(*cells))
    assert [(row["precision"], "xla" in row["options"]) for row in rows] == [
        ("fp16", False),
        ("fp32", False),
    ]
    with pytest.raises(NotUnderstood, match="notebook that is damaged"):
        rows_of(in_notebook(*cells)[:-9])


def log_dir(folder, *totals, gpus=2):
    """`totals` holds the minute and the rate of each. The run began at minute 5."""
    parameters = {"model": "vgg16", "dataset": "imagenet (synthetic)", "mode": "training"}
    parameters["devices"] = "['/gpu:0', '/gpu:1']"
    facts = {
        "model_name": "vgg16",
        "machine_config": {"gpu_info": {"count": gpus, "model": "Acme G1"}},
        "run_date": "2019-01-01T00:05:00.0Z",
        "tensorflow_version": {"version": "1.15.2"},
        "run_parameters": [{"name": "batch_size_per_device", "long_value": 32}]
        + [{"name": name, "string_value": value} for name, value in parameters.items()],
    }
    metrics = [
        {"name": "average_examples_per_sec", "value": rate, "timestamp": f"2019-01-01T00:0{at}:30Z"}
        for at, rate in totals
    ]
    folder.mkdir()
    (folder / "benchmark_run.log").write_text(json.dumps(facts))
    (folder / "metric.log").write_text("\n".join(map(json.dumps, metrics)))
    return folder


def load_paths(run, *paths):
    return command.main(list(paths), run, target=None, precision=None, path_pattern=None)


def test_a_benchmark_log_dir_is_one_run_and_its_log_is_the_same_one(run, tmp_path):
    assert load_paths(run, log_dir(tmp_path / "logs", (6, 200.0012))) == 0
    load(run, tf())
    (row,) = imports.measurement_rows(run)
    keys = ("throughput", "devices", "global_batch_size", "device_name")
    assert tuple(map(row.get, keys)) == (200.0012, 2, 64, "Acme G1")


def test_a_benchmark_log_dir_gives_only_what_it_can_vouch_for(run, tmp_path, capsys):
    assert load_paths(run, log_dir(tmp_path / "reused", (1, 90), (6, 200))) == 1
    assert "from an earlier run" in capsys.readouterr().err
    load_paths(run, log_dir(tmp_path / "cpu", (6, 9), gpus=0))
    assert column(run, "throughput") == [200, None]
    (tmp_path / "cpu" / "benchmark_run.log").unlink()
    with pytest.raises(InputError):
        load_paths(run, tmp_path / "cpu")
    assert "without its benchmark_run.log" in capsys.readouterr().err


def store_as_earlier_release(run, *logs, other_ids=False):
    """Each log as a run, in a file without the key that marks today's reader."""
    imports.folder(run).mkdir(parents=True)
    for number, log in enumerate(logs, start=1):
        (entry,) = naming.entries(detect.readings(log.encode()), f"old{number}", naming.Labels())
        entry["printed"].pop("part", None)
        entry["id"] += "x" * other_ids
        imports.write(run, number, f"old{number}", [entry])


def test_ids_are_those_that_release_0_1_gave():
    assert ids(f"+ {SCRIPT} --use_fp16\n{tf()}total images/sec: 200.000000\n") == ["zqh3dmnlxyct"]
    assert ids(labelled("[1,{}]<stdout>:", rank(200), rank(200.5))) == ["3ovt7vwhyo2p"]


@pytest.mark.parametrize(
    "files", [[rank(200) + rank(200.02)], [rank(200), rank(200.02)]], ids=["blocks", "files"]
)
def test_ranks_that_were_stored_as_repeats_are_not_stored_again(files, run, capsys):
    store_as_earlier_release(run, rank(200), rank(200.02))
    assert load(run, *files) == 1
    assert f"remove {imports.folder(run)}" in capsys.readouterr().err
    assert column(run, "throughput") == [200, 200.02]


def test_runs_that_were_read_rightly_under_other_ids_add_nothing(run):
    store_as_earlier_release(run, tf(), tf(190), other_ids=True)
    assert load(run, labelled("{}: ", tf(), tf(190))) == 0
    assert column(run, "throughput") == [200, 190]


def test_a_run_whose_flags_were_missed_says_how_to_get_them(run, capsys):
    store_as_earlier_release(run, tf())
    load(run, f"+ {SCRIPT} --xla\n{tf()}")
    assert "missed its precision or options" in capsys.readouterr().out
    assert column(run, "throughput") == [200]


@pytest.mark.parametrize(
    ("content", "limit"),
    [
        ("\n" * (limits.LINES + 1), "1,000,000 lines"),
        ("\r" * (limits.LINES + 1), "1,000,000 lines"),
        ("total images/sec: 1.00\n" * (limits.RUNS + 1), "20,000 runs"),
        ("For BS = 1\n" * 50_001, "50,000 results"),
        ('{"cells": ' + "[" * 100_000, "1,000 levels"),
        ('{"cells": [' + "0," * limits.JSON_VALUES, "2,000,000 JSON values"),
    ],
    ids=range(6),
)
def test_a_file_past_a_limit_is_refused(content, limit):
    with pytest.raises(NotUnderstood, match=f"limit of (about )?{limit}"):
        rows_of(content)


@pytest.mark.parametrize(("limit", "said"), [("FILES", "2 files"), ("FOLDER_DEPTH", "2 levels")])
def test_a_folder_past_a_limit_is_refused(limit, said, run, tmp_path, monkeypatch):
    monkeypatch.setattr(limits, limit, 2)
    (deep := tmp_path / "a" / "b" / "c" / "d").mkdir(parents=True)
    for name in "xyz":
        (deep / name).touch()
    with pytest.raises(InputError, match=f"limit of {said}"):
        load_paths(run, tmp_path / "a")
