"""Damaged files are named and left out. Their figures are not believed, and no gate passes."""

import json
import random
import resource
import shutil
import signal
from contextlib import contextmanager
from dataclasses import replace

import pytest

from gresbench import cli
from gresbench.core import files
from gresbench.core.errors import InputError
from gresbench.core.jobs import Job, Target
from gresbench.results import endings, plan, records, run
from gresbench.results.endings import Ending
from helpers import ROOT, a_case, a_record, table

STORED = ROOT / "tests" / "stored"
OLD = [*(f"run-v{version}" for version in range(1, 7)), "imports-v1", "imports-v2"]
TABLE = "model,mode,gpu,gpus,batch_size,precision,host,repeat,images/sec\n"


def sound_run(folder):
    """With every kind of file, and good enough to pass both gates."""
    case, target = a_case(), Target("here", "cpu", [1])
    jobs = [Job("here", f"job-r{n}", n, 1, [case.id]) for n in range(1, 5)]
    planned = plan.Plan(
        "made-up", None, {"here": target}, {}, {case.id: case}, {j.id: j for j in jobs}, [], {}
    )
    plan.store(replace(planned, id="001-f8c2"), folder)
    for job in jobs:
        records.write(a_record(case, repeat=job.repeat, rate=100 + job.repeat / 10), folder)
    endings.write(Ending("001-f8c2", jobs[0].id, "cancelled", "job.log"), folder)
    offset = len(folder.name) / 100  # or both runs would hold the same rows
    rows = [f"vgg16,training,G1,1,8,fp32,old{n},{n},{50 + offset + n / 50}\n" for n in range(4)]
    (typed := folder.with_suffix(".csv")).write_text(TABLE + "".join(rows))
    assert cli.main(["import", str(typed), "--into", str(folder)]) == 0
    return folder


@pytest.fixture(scope="module")
def pair(tmp_path_factory):
    top = tmp_path_factory.mktemp("sound")
    return sound_run(top / "baseline"), sound_run(top / "new")


@pytest.fixture
def baseline(pair):
    return pair[0]


@pytest.fixture
def new(pair, tmp_path):
    return shutil.copytree(pair[1], tmp_path / "new")


def gates(baseline, new):
    return [cli.main([*map(str, line)]) for line in (["compare", baseline, new], ["accept", new])]


def read_by_the_report(folder):
    found = sorted((folder / "records").rglob("*.json"))
    unused = {path.with_suffix(".started.json") for path in found}
    unused |= set(sorted(folder.glob("records/plans/*"))[:-1])
    return [path for path in found if path not in unused]


def leaves(value, holder=None, key=None):
    """Every (container, key) at any depth."""
    if holder is not None:
        yield holder, key
    if isinstance(value, dict | list) and key != "packages":
        for part in value if isinstance(value, dict) else range(min(len(value), 2)):
            yield from leaves(value[part], value, part)


def edit(path, change):
    content = json.loads(path.read_text())
    change(content)
    path.write_text(json.dumps(content))


def change_a_value(path, chance):
    def change(content):
        holder, key = chance.choice([*leaves(content)][1:])  # all but the format's version
        if isinstance(holder, dict) and chance.random() < 0.3:
            del holder[key]
            return
        value = holder[key]
        alike = [value / 10, value * 10] if type(value) in (int, float) else []
        alike += [value[:-1] + "j"] if isinstance(value, str) else []
        others = [None, 0, -1, "text", [], {}, True, float("nan"), *3 * alike]
        holder[key] = chance.choice([other for other in others if other != value])

    edit(path, change)


def put_in_its_place(make):
    return lambda path, _chance: (path.unlink(), make(path))


OF_THE_WHOLE_FILE = [
    lambda path, chance: path.write_bytes(path.read_bytes()[: chance.randrange(200)]),
    lambda path, _: path.write_bytes(bytes(path.stat().st_size)),
    lambda path, chance: path.write_bytes(chance.randbytes(300)),
    lambda path, _: path.write_text("[" * 100_000),
    put_in_its_place(lambda path: path.symlink_to("gone")),
    put_in_its_place(lambda path: path.symlink_to(path.name)),
    put_in_its_place(lambda path: path.mkdir()),
    lambda path, _: path.rename(path.with_name(f"{path.stem} (1).json")),
]


@contextmanager
def restored(path):
    before, content = set(path.parent.iterdir()), path.read_bytes()
    yield
    for left in set(path.parent.iterdir()) - before | {path}:
        left.rmdir() if left.is_dir() else left.unlink(missing_ok=True)
    path.write_bytes(content)


def figures(folder):
    try:
        found = run.read(folder)
    except InputError as error:
        assert "has no sound record" in str(error)
        return set(), True
    measured = {(m.case.id, m.metrics["throughput"].value) for m in found.measurements if m.ok}
    return measured, bool(found.damaged)


def test_the_runs_pass_while_they_are_sound(baseline, new):
    assert gates(baseline, new) == [0, 0]


@pytest.mark.slow
def test_any_damage_to_any_file_is_named_and_stops_a_pass(baseline, new, capsys):
    chance, (sound, _) = random.Random(16), figures(new)
    for path in read_by_the_report(new):
        for damage in (*OF_THE_WHOLE_FILE, *4 * [change_a_value]):
            with restored(path):
                damage(path, chance)
                left, _ = figures(new)
                assert left <= sound
                assert gates(baseline, new) == [3, 3]
                assert capsys.readouterr().out.count(path.stem) >= 2
                assert json.loads((new / "compare.json").read_text())["verdict"] == "undecided"


@pytest.mark.slow
@pytest.mark.parametrize("name", OLD)
def test_damage_to_a_file_without_a_checksum_gives_no_traceback(name, tmp_path, capsys, trials=12):
    chance, folder = random.Random(name), shutil.copytree(STORED / name, tmp_path / name)
    (sound, _), paths = figures(folder), read_by_the_report(folder)
    for _ in range(trials):
        with restored(path := chance.choice(paths)):
            change_a_value(path, chance)
            left, is_named = figures(folder)
            assert left <= sound or '"table"' in path.read_text()  # which has no timings
            assert is_named or len(left) == len(sound)
            assert cli.main(["report", str(folder), "--tables-only"]) == 0
            assert cli.main(["accept", str(folder)]) in (1, 3)
            assert cli.main(["compare", str(STORED / name), str(folder)]) in (1, 2, 3)
            assert "Traceback" not in capsys.readouterr().err


@pytest.mark.parametrize("name", [*OLD, "folder-0.1.0/results/released", "../../results/example"])
def test_nothing_that_a_release_wrote_is_taken_for_damage(name):
    assert run.read(STORED / name).damaged == []


@pytest.mark.parametrize("name", ["run-v1", "folder-0.1.0/results/released", "run-v6"])
@pytest.mark.parametrize(
    ("key", "change", "cause"),
    [
        ("elapsed_seconds", lambda seconds: seconds / 10, "its elapsed_seconds is"),
        ("elapsed_seconds", lambda seconds: seconds * 10, "its elapsed_seconds is"),
        ("elapsed_seconds", lambda _: 0, "its elapsed_seconds is 0"),
        ("step_seconds", lambda steps: [2 * step for step in steps], "but its steps took"),
        ("samples", lambda samples: samples + 1, "samples in 3 steps"),
        ("status", lambda _: "oj", "'oj' is no status"),
        ("status", lambda _: "oom", "its status is oom, and it has a result"),
        ("repeat", lambda repeat: repeat + 7, "its name does not fit its content"),
    ],
)
def test_an_old_record_is_checked_against_its_own_timings(name, key, change, cause, tmp_path):
    folder = shutil.copytree(STORED / name, tmp_path / "run")
    path = next(
        path
        for path in records.paths(folder)
        if (record := records.read_file(path)).result and record.case.suite == "cnn"
    )

    def damage(content):
        holder = content if key in content else content["result"]
        holder[key] = change(holder[key])

    edit(path, damage)
    (error,) = run.read(folder).damaged
    assert error.path == path
    assert cause in error.cause


@pytest.mark.parametrize("number", [1, 2, 3], ids=["tf_cnn_benchmarks", "ai-benchmark", "mxnet"])
def test_an_old_import_is_checked_against_what_it_kept_of_its_log(number, tmp_path):
    folder = shutil.copytree(STORED / "imports-v2", tmp_path / "run")
    (path,) = folder.glob(f"records/imports/{number:07}-*")
    edit(path, lambda content: content["entries"][0]["rows"][0].update(throughput=123.0))
    (error,) = run.read(folder).damaged
    assert error.cause == "its throughput of 123 is not what its log gave"


def test_indentation_and_line_ends_are_no_damage(new):
    for path in read_by_the_report(new):
        path.write_text(json.dumps(json.loads(path.read_text()), indent=4), newline="\r\n")
    assert run.read(new).damaged == []


def test_the_report_goes_on_and_says_what_it_left_out(new, capsys):
    stray = shutil.copy(
        new / "records/plans/001-f8c2.json", new / "records/plans/001_old-f8c2.json"
    )
    (link := new / "records/targets/elsewhere").symlink_to("gone")
    edit(record := records.paths(new)[0], lambda content: content.pop("host"))
    assert cli.main(["report", str(new), "--tables-only", "--details"]) == 0
    printed, named = capsys.readouterr().out, list(map(str, (stray, link, record)))
    assert [row["file"] for row in table(new, "damaged")] == named
    assert all(f"Left out as damaged: {path}" in printed for path in named)
    first = table(new, "measurements")[0]
    assert (first["status"], first["message"]) == ("missing", "its record is damaged")


def test_a_damaged_record_is_measured_again_and_stays_where_it_is(new, capsys):
    (path := records.paths(new)[0]).write_text("{")
    assert not records.is_finished(new, plan.latest(new).job("here", "job-r1"))
    assert f"{path} is damaged" in capsys.readouterr().err
    assert path.read_text() == "{"


def test_only_the_report_makes_do_with_an_earlier_plan(new):
    (new / "records/plans/002-abcd.json").write_text("{")
    with pytest.raises(InputError, match=r"002-abcd\.json is damaged"):
        plan.latest(new)
    assert len(run.read(new).damaged) == 1


def test_damage_in_the_baseline_stops_a_pass_but_hides_no_regression(baseline, new):
    (new / "records/plans/001_old-f8c2.json").write_text("{}")
    assert gates(new, baseline)[0] == 3
    for path in records.paths(new):
        record = records.read_file(path)
        path.unlink()
        records.write(a_record(repeat=record.repeat, rate=50 + record.repeat / 10), new)
    assert gates(baseline, new)[0] == 1


@pytest.mark.parametrize("mistake", [["--margin", "wide"], ["--marign", "1"], ["--map", "a=b"], []])
def test_a_gate_that_cannot_run_leaves_no_earlier_pass(baseline, new, mistake, monkeypatch):
    assert gates(baseline, new)[0] == 0
    monkeypatch.setattr("gresbench.gates.cases.judged", lambda *_: 1 / 0)
    assert cli.main(["compare", str(baseline), str(new), *mistake]) == 2
    assert not (new / "compare.json").exists()


@contextmanager
def no_room():
    """Writes fail as on a full disk, with an error that names no file."""
    limits, handler = resource.getrlimit(resource.RLIMIT_FSIZE), signal.getsignal(signal.SIGXFSZ)
    signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (0, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        signal.signal(signal.SIGXFSZ, handler)


def test_a_report_without_room_names_the_file_and_claims_no_results(new, capsys):
    with no_room():
        code = cli.main(["report", str(new), "--tables-only"])
    printed = capsys.readouterr()
    assert code == 1
    assert f"{new}/tables/measurements.csv: " in printed.err
    assert "was not written" in printed.out
    assert "Results are in" not in printed.out


def test_a_gate_without_room_leaves_no_earlier_pass(baseline, new):
    assert gates(baseline, new) == [0, 0]
    with no_room():
        gates(baseline, new)
    assert not list(new.glob("*.json"))


def test_a_checksum_cannot_be_dropped(tmp_path):
    files.write_stored(path := tmp_path / "file.json", 3, {"rate": 1.0})
    edit(path, lambda content: content.pop("checksum"))
    with pytest.raises(InputError, match="it lacks 'checksum'"):
        files.read_versioned(path, 3, first_with_checksum=3)
