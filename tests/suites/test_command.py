"""The command suite, with real programs in real jobs."""

import json
import os
import re
import signal
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest
import yaml

import gpu_stand_in
from clusters import write_script
from gresbench import cli
from gresbench.analysis import scaling
from gresbench.analysis.summary import summarise
from gresbench.config.load import as_yaml
from gresbench.core.errors import InputError
from gresbench.core.program import Node
from gresbench.machine import idleness
from gresbench.machine.samples import Sample
from gresbench.machine.visible import Visible
from gresbench.measure.job import run_job
from gresbench.planning import rerun
from gresbench.results import plan, records
from gresbench.results.measurement import of_record
from gresbench.suites.command import placeholders, report, units, variables
from gresbench.suites.command.metrics import figures
from gresbench.suites.command.output import Output
from helpers import ROOT, a_record, cases_of, plan_of, running, table, wait_until

RATE = r"rate: ([\d.]+)"
ENTRY = {"suite": "command", "model": "m", "command": ["prog"], "metric": RATE, "unit": "it/s"}


def shell(script, **more):
    return ENTRY | {"command": ["sh", "-c", script]} | more


def stored_plan(*entries, name="x", repeats=1, **target):
    target = {"device_kind": "cpu", "devices_per_node": 1} | target
    made = plan_of(name=name, repeats=repeats, targets={"t": target}, benchmarks=list(entries))
    plan.store(made := made.following(None), Path("results", name))
    return made


def records_of(made):
    run = Path("results", made.run)
    for job in made.jobs.values():
        run_job(run, made, job)
    found = (record for attempts in records.read_run(run).values() for record in attempts)
    return sorted(found, key=lambda record: record.attempt)


def measure(*entries, **settings):
    return records_of(stored_plan(*entries, **settings))


def is_alive(pid_file):
    return Path("/proc", Path(pid_file).read_text().strip()).exists()


def read(pattern, *chunks, **more):
    output = Output([{"name": "x", "pattern": pattern, **more}])
    for chunk in (*chunks, b""):
        output.feed(1, chunk)
    return output.fault() or output.printed().values.get("x")


@pytest.mark.parametrize(
    ("pattern", "printed", "expected"),
    [
        (RATE, b"rate: 1,234.5", 1234.5),
        (RATE, b"rate: 1e3", 1000),
        (RATE, b"rate: 12.5.", 12.5),
        (RATE, b"rate: 12, loss: 3", 12),
        (RATE, b"\xff\x00rate: \x1b[1;32m7.5\x1b[0m\r\n", 7.5),
        (RATE, b"rate: 1\rrate: 2\rdone", 2),
        (RATE, b"nothing", None),
        (r"([\d.]+) it/s", b"at 1.5e+03 it/s", 1500),
        (r"([\d.]+) it/s", b"at 12,345,678 it/s", 12345678),
        (r".*([\d.]+) it/s", b"at 123.5 it/s", 123.5),
        (r"([\d.]+) it/s", b"rank-0 speed....4.5 it/s", 4.5),
        (r"step \d+, rate: ([\d.]+)", b"step 1, rate: 1,234.5", 1234.5),
        (r"^\w+,([\d.]+)", b"resnet,100,200", 100),
        (r"rate: (\S+)", b"rate: inf\nrate: -2", -2),
        (r"rate: (\S+)", b"rate: 2\nrate: nan", "not finite"),
        (RATE, b"rate: 1e999", "not finite"),
        (RATE, b"rate: 12,5", "'12,5', which is not a number"),
        (RATE, b"rate: 1.2k", "'1.2k', which is not a plain number"),
        (RATE, b"rate: 1:23.5", "not a plain number"),
        (RATE, "rate: 1\u202f234.5".encode(), 1234.5),
        (r"real\s+([\d.]+)", b"real\t2m3.456s", "'2m3.456s', which is not a plain number"),
        (r"real\s+([\d.]+)", b"real\t2m0.000s", "in one unit"),
        (r"([\d.]+)s$", b"real\t2m3.456s", "in one unit"),
        (r"0m([\d.]+)s", b"real\t1h0m3.456s", "in one unit"),
        (r"0m([\d.]+)s", b"real\t0m3.456s", 3.456),
        (r"took (\d+)", b"took 1h 2m", "in one unit"),
        (r"took (\d+)", b"took 1h02", "in one unit"),
        (r"took (\d+)", b"took 1s 250ms", "in one unit"),
        (r"took (\d+)", b"took 1 day, 2:03:04", "in one unit"),
        (r"took (\d+)", b"took 1-02:03:04", "in one unit"),
        (r"([\d.]+) seconds", b"2 minutes and 3.5 seconds", "in one unit"),
        (r"([\d.]+)elapsed", b"0.1system 2:03.45elapsed", "in one unit"),
        (r"([\d.]+) s$", b"opt-125m: 3.5 s", 3.5),
        (r"([\d.]+) s$", b"fft 3d 3.5 s", 3.5),
        (r"(\d+)ms/step", b"9/9 - 3s 20ms/step", 20),
        (r"([\d.]+) ?it/s", b"[01:02<00:00, 4.5it/s]", 4.5),
        (r"([\d.]+) samples/s", b"12:00:01 after 5m 100 samples/s", 100),
        (RATE, b"rate: 100.5\nrate: nan", "'nan', which is not finite"),
        (RATE, b"rate: 100.5\nrate:   -nan", "not finite"),
        (RATE, b"rate: 100.5 rate: +Inf", "not finite"),
        (r"[(]a\) (?:b|c) (?P<n>\d+\.\d\d)ms", b"(a) b 1.00ms\n(a) b infms", "not finite"),
        (r"(?i)([\d.]+) it/s", b"1 it/s\nInfinity it/s", "not finite"),
        (RATE, b"rate: nan\nrate: 2 loss: nan\nrate: info\nrate: INFO nan", 2),
    ],
)
def test_numbers_are_read_whole_or_refused(pattern, printed, expected):
    found = read(pattern, printed[:8], printed[8:])
    assert expected in found if isinstance(expected, str) else found == expected


def test_a_rate_after_a_colon_is_no_part_of_a_time():
    assert read(r"GPU \d:([\d.]+)", b"GPU 1:45.2", better="higher") == 45.2


def test_match_chooses_among_lines_and_an_endless_line_is_not_kept():
    lines = b"rate: 4\nrate: 1\nrate: 10\nrate: 3\n"
    expected = {"first": 4, "last": 3, "mean": 4.5, "median": 3.5, "min": 1, "max": 10, "sum": 18}
    assert {rule: read(RATE, lines, match=rule) for rule in expected} == expected
    for rule in expected:
        assert "not finite" in read(RATE, b"rate: inf\n", lines, b"rate: NaN", match=rule)
    output = Output([{"name": "x", "pattern": RATE}])
    for chunk in [b"x" * 2**19] * 8:
        output.feed(1, chunk)
    assert len(output._unfinished[1]) <= 2**20


def test_only_placeholders_are_replaced():
    kept = """{"a": {"b": 1}} {print $1} {print} ${devices} {} {{x}}"""
    assert placeholders.used_in(kept) == set()
    text = kept + " -n{devices} {{device}} {{rank}}"
    assert placeholders.filled(text, {"devices": 4}) == kept + " -n4 {device} {rank}"


@pytest.mark.parametrize(
    ("keys", "said"),
    [
        ({"command": "python t.py --n {devices}"}, "list, .*: .python, t.py, --n, '{devices}'"),
        ({"command": ["python t.py"]}, "put commas between"),
        ({"command": ["p", {"devices": None}]}, "put it in quotes"),
        ({"command": ["p", "{device}"]}, "did you mean {devices}"),
        ({"env": {"N": "{gpus}"}}, "did you mean {devices}"),
        ({"command": ["A=1", "p"]}, "under `env`"),
        ({"command": ["p", "|", "tee"]}, "no shell reads"),
        ({"command": ["p", "{precision}"]}, "needs the key `precision`"),
        ({"precision": ["fp16", "bf16"]}, "would run the same command"),
        ({"metric": r"rate: \d+"}, "needs one group"),
        ({"unit": None}, "needs a `unit`"),
        ({"metrics": [{"name": "throughput", "pattern": RATE, "unit": "s"}]}, "is taken"),
        ({"launch": "once", "combine": "sum"}, "would do nothing"),
        ({"unit": "hours/ns"}, "'hours/ns' does not say .* add `better: higher` or"),
        ({"metrics": [{"name": "heat", "pattern": RATE, "unit": "J"}]}, "heat: the unit 'J'"),
        ({"env": {"PATH": None}}, "cannot be unset"),
        ({"steps": 3}, "put it in the `command`"),
    ],
)
def test_bad_entries_are_explained(keys, said):
    with pytest.raises(InputError, match=said):
        cases_of(ENTRY | keys)


def test_whatever_changes_the_figure_makes_another_case():
    changes = [{}, {"command": ["prog", 1]}, {"metric": r"(\d+)"}, {"env": {"A": 1}}]
    changes += [{"launch": "once"}, {"better": "lower"}, {"modules": []}, {"workdir": "w"}]
    cases = cases_of(*(ENTRY | keys for keys in (*changes, {"time_limit": 5}, {"base_dir": "b"})))
    assert len(cases) == len(changes)
    assert all(re.fullmatch(r"[\w/]{,50}/command=\w{12}", case.name) for case in cases)


def test_a_job_has_one_framework():
    made = plan_of(
        repeats=1,
        targets={"t": {"device_kind": "cpu", "devices_per_node": 1}},
        benchmarks=[ENTRY, ENTRY | {"framework": ["tensorflow", "pytorch"]}],
    )
    assert list(map(made.framework_of, made.jobs.values())) == ["none", "tensorflow", "pytorch"]


def test_it_needs_no_framework_and_its_run_can_be_planned_again(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    more = {"metrics": [{"name": "p99", "pattern": RATE, "unit": "ms"}], "modules": ["a", "b"]}
    more["env"] = {"RANK": None}
    made = stored_plan(ENTRY | more | {"command": ["p", 1.5, "{batch_size}"], "batch_size": [1, 2]})
    assert (len(made.cases), made.environments) == (2, [])
    assert plan.load(Path("results/x"), made.id) == made
    config, _ = rerun._config(made, Path("results/x"))
    again = plan_of(**yaml.safe_load(as_yaml(config)) | {"rerun_of": None})
    assert again.cases.keys() == made.cases.keys()
    assert {case.program["base_dir"] for case in again.cases.values()} == {str(tmp_path)}


@pytest.mark.parametrize(
    ("unit", "better", "rate", "rate_unit", "has_a_cost"),
    [
        ("samples/s", "higher", 20, "samples/s", True),
        ("samples/min", "higher", 20, "samples/min", False),
        ("ns/day", "higher", 20, "ns/day", False),
        ("ms", "lower", 50, "1/s", False),
        ("ms/token", "lower", 50, "token/s", False),
    ],
)
def test_the_throughput_follows_from_the_unit(unit, better, rate, rate_unit, has_a_cost):
    (case,) = cases_of(ENTRY | {"unit": unit})
    (headline,) = case.program["metrics"]
    assert (headline["better"], case.unit) == (better, rate_unit)
    assert case.scaling == ("strong" if better == "lower" else "weak")
    assert units.throughput(headline, 20) == pytest.approx(rate)
    assert units.is_per_second(headline) == has_a_cost


@pytest.mark.parametrize(
    ("better", "spellings"),
    [
        ("lower", "mins,hrs,msecs,usecs,millisecond,nanoseconds,days,µs,s/it,Seconds per epoch"),
        ("higher", "img/sec,1/s,GB/s,tokens/s/GPU,jobs per hour,GFLOPS,TFLOP/s,fps,IOPS,Gbps"),
        (None, "hour/ns,hours/ns,days/ns,ns/d,s/year,ms/10 s,core-hours,J,cycles,%,$/h,errors/s"),
    ],
)
def test_only_a_plain_time_or_rate_has_a_direction_of_its_own(better, spellings):
    found = {unit: units.better(unit) for unit in spellings.split(",")}
    assert found == dict.fromkeys(found, better)


def readings_of(seconds, busy, memory=0):
    """Of a program that starts at 0. `busy` has the utilisation by the number of the reading."""
    return [
        Sample(at / 5, utilisation=busy.get(at, 0), memory_bytes=1 + memory * (at == 5))
        for at in range(-2, 5 * seconds + 7)
    ]


EARLIER_WORK = dict.fromkeys(range(-2, 5), 0.9)


@pytest.mark.parametrize(
    ("seconds", "busy", "memory", "verdict"),
    [
        (60, {2: 0.01}, 0, True),
        (3, {}, 0, False),
        (3, {}, 2**29, None),
        (60, {}, 2**29, False),
        (600, {-1: 0.01}, 0, False),
        (60, EARLIER_WORK, 0, False),
        (3, EARLIER_WORK, 0, None),
        (60, EARLIER_WORK | {9: 0.01}, 0, True),
    ],
)
def test_a_short_burst_counts_as_work_unless_it_came_before(seconds, busy, memory, verdict):
    readings = readings_of(seconds, busy, memory)
    assert idleness.have_worked([readings], 0, seconds) == [verdict]
    assert idleness.have_worked([readings[:4]], 0, seconds) == [None], "the readings stopped"


def test_a_gpu_that_was_only_opened_is_idle_beside_one_that_computes():
    work = (dict.fromkeys(range(20, 300), 0.9), {20: 0.03, 21: 0.03}, {20: 0.9})
    gpus = [readings_of(60, busy, 2**29) for busy in work]
    assert idleness.have_worked(gpus, 0, 60) == [True, False, True]


@pytest.mark.parametrize(
    ("busy", "said"),
    [
        ([0.01, 0.02], "2 GPUs worked for under 5%"),
        ([0.9, 0.1, None], "1 GPU worked far less"),
        ([0.9, 0.5], None),
    ],
)
def test_gpus_that_hardly_worked_give_a_note(busy, said):
    (case,) = cases_of(ENTRY)
    record = replace(a_record(case), telemetry=[{"utilisation": share} for share in busy])
    assert [said in note for note in report.SECTIONS.notes(record)] == [True] * bool(said)


@pytest.mark.parametrize("name", ["CUDA_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES"])
@pytest.mark.parametrize("is_amd", [False, True])
def test_either_mask_gives_each_process_its_own_gpu(name, is_amd):
    masks = Visible(2, is_amd).masks
    (case,) = cases_of(ENTRY | {"env": {name: "{gpu_ids}"}})
    node = Node(0, ["a"], "a:1", "gpu", ["4", "5"], masks, [], 1, on_slurm=False)
    places = variables.places(case.varied(devices=2), "per_device", node)
    seen = [
        variables.of_process(place, "per_device", node)
        | variables.of_entry(case.program["env"], place, node)
        for place in places
    ]
    assert [{each[mask] for mask in masks} for each in seen] == [{"4"}, {"5"}]


@pytest.mark.slow
def test_env_changes_and_unsets_variables(fake_jobs, monkeypatch):
    for name in ("NCCL_DEBUG", "NCCL_ALGO", "MKL_NUM_THREADS"):
        monkeypatch.setenv(name, "9")
    env = {"LOCAL_RANK": None, "NCCL_DEBUG": None, "RANK": 7, "E": "", "OMP_NUM_THREADS": 3}
    names = (*env, "WORLD_SIZE", "NCCL_ALGO", "MKL_NUM_THREADS")
    words = " ".join(f"[${{{name}-unset}}]" for name in names)
    (record,) = measure(shell(f'echo "{words}" >seen; echo rate: 5', env=env))
    assert Path("seen").read_text() == "[unset] [unset] [7] [] [3] [1] [9] [unset]\n"
    assert {"NCCL_DEBUG", "NCCL_ALGO"} & {*record.hardware[0]["variables"]} == {"NCCL_ALGO"}


@pytest.mark.slow
def test_a_time_goes_from_config_to_page_and_compare_catches_its_regression(fake_jobs, capsys):
    entry = ENTRY | {"command": ["sh", "s3cret.sh"], "metric": r"s3cret ([\d.]+)", "unit": "ms"}
    for name, milliseconds in (("old", 20), ("new", 25)):
        Path("s3cret.sh").write_text(f'echo "s3cret {milliseconds}.0$(($$ % 10))" >&2')
        measure(entry | {"env": {"NCCL_S3CRET": "s3cret"}}, name=name, repeats=3)
    assert cli.main(["report", "results/old"]) == 0
    (row,) = table(Path("results/old"), "summary")
    assert (float(row["throughput"]), row["unit"]) == (pytest.approx(50, rel=0.01), "1/s")
    page = Path("results/old/report.html").read_text()
    assert "lower is better" in page
    assert re.search(r"20\.[01]", page)
    assert "TensorFlow" not in capsys.readouterr().out

    assert cli.main(["compare", "results/old", "results/new", "--json", "c.json"]) == 1
    (verdict,) = json.loads(Path("c.json").read_text())["cases"]
    assert (verdict["verdict"], verdict["metric"]) == ("regression", "time")
    assert verdict["ratio"] == pytest.approx(1.25, rel=0.01)
    assert "s3cret.sh" in capsys.readouterr().out, "it says that the script changed"
    assert cli.main(["compare", "results/new", "results/old"]) == 0

    assert cli.main(["report", "results/old", "--public", "--output", "public"]) == 0
    published = [path for path in Path("public").rglob("*") if path.is_file()]
    assert not [path for path in published if b"s3cret" in path.read_bytes().lower()]
    assert table(Path("public"), "summary")[0]["throughput"] == row["throughput"]


@pytest.mark.slow
def test_each_launch_gets_its_variables_and_cores(fake_jobs):
    script = (
        "echo $RANK $LOCAL_RANK $WORLD_SIZE $LOCAL_WORLD_SIZE $NODE_RANK $MASTER_ADDR $N "
        '$(nproc) $MASTER_PORT $(grep Cpus_allowed_list /proc/self/status) >"$0-{rank}"; '
        "echo rate: $((10 + RANK))"
    )
    common = {"env": {"N": "{devices}"}, "workdir": "my dir"}
    Path("my dir").mkdir()
    entries = [
        ENTRY | common | {"command": ["sh", "-c", script, name], "launch": launch} | more
        for name, launch, more in (
            ("once", "once", {}),
            ("node", "per_node", {}),
            ("device", "per_device", {"combine": "sum"}),
            ("unsaid", "per_device", {}),
        )
    ]
    equal = shell("echo rate: 7", launch="per_device")
    *fine, unsaid, same = measure(*entries, equal, devices_per_node=2, cpus_per_device=1)
    assert [record.throughput for record in fine] == pytest.approx([10, 10, 21])
    assert unsaid.status == "failed"
    assert "from 10 to 11; add `combine: sum`" in unsaid.message
    assert same.throughput == pytest.approx(7)
    assert "taken for the whole case" in report.SECTIONS.notes(same)[0]
    seen = {path.name: path.read_text().split() for path in Path("my dir").glob("[ond]*")}
    assert {name: " ".join(words[:8]) for name, words in seen.items()} == {
        "once-0": "0 0 1 1 0 127.0.0.1 2 2",
        "node-0": "0 0 1 1 0 127.0.0.1 2 2",
        "device-0": "0 0 2 2 0 127.0.0.1 2 1",
        "device-1": "1 1 2 2 0 127.0.0.1 2 1",
    }
    assert seen["device-0"][8] == seen["device-1"][8]
    assert seen["device-0"][-1] != seen["device-1"][-1]


@pytest.mark.slow
def test_failures_give_their_cause_and_leave_no_process(fake_jobs, capfd):
    peer = "if [ $RANK = 0 ]; then echo $$ >peer; exec sleep 99; fi; "
    made = stored_plan(
        shell("setsid sleep 99 & echo $! >daemon; echo rate: 5"),
        shell(peer + "until [ -s peer ]; do :; done; echo rate: 5; exit 3", launch="per_device"),
        shell("echo no licence >&2"),
        shell("echo rate: 0"),
        ENTRY | {"command": ["no-such-program"]},
        shell("echo $$ >late; echo stuck; exec sleep 99", time_limit=1),
        devices_per_node=2,
        cpus_per_device=1,
    )
    last = list(made.cases.values())[-1]
    made.cases[last.id] = replace(last, program=last.program | {"time_limit": 0.02})
    found = records_of(made)
    assert [record.status for record in found] == ["ok", *["failed"] * 4, "timeout"]
    causes = (
        "rank 1 exited with status 3; its output ends: rate: 5",
        "matches no line of the output; its output ends: no licence",
        "must be above 0",
        "no-such-program",
        "its output ends: stuck",
    )
    for record, cause in zip(found[1:], causes, strict=True):
        assert cause in record.message
    assert not any(map(is_alive, ("daemon", "peer", "late")))
    assert "no licence\n" in capfd.readouterr().out


@pytest.mark.slow
def test_a_killed_job_takes_the_program_with_it(fake_jobs):
    made = stored_plan(shell("setsid sleep 99 & echo $! >new; mv new daemon; sleep 99"))
    (job,) = made.jobs.values()
    arguments = ("gresbench.measure", "results/x", made.id, "t", job.name)
    with running(fake_jobs.folder, *arguments, env=fake_jobs.env) as process:
        wait_until(Path("daemon").exists)
        process.send_signal(signal.SIGKILL)
        wait_until(lambda: not is_alive("daemon"), 30)


@pytest.mark.slow
def test_a_program_runs_in_the_targets_software_or_its_own(fake_jobs, tmp_path, monkeypatch):
    write_script(tmp_path / "tools/module", "")
    write_script(tmp_path / "tools/apptainer", 'until [[ $1 == *.sif ]]; do shift; done; "${@:2}"')
    monkeypatch.setenv("PATH", str(tmp_path / "tools"), prepend=os.pathsep)
    monkeypatch.setenv("BASH_FUNC_module%%", "() { export LOADEDMODULES=$2; }")
    for name, rate in (("site", 1), ("own", 2)):
        write_script(tmp_path / name / "python", "exit 1")  # so the worker cannot run in it
        write_script(tmp_path / name / "prog", f"echo rate: {rate}$LOADEDMODULES")
    Path("a.sif").touch()
    found = measure(
        ENTRY,
        ENTRY | {"python": "own/python", "modules": "7"},
        shell("echo rate: 3$PYTHONNOUSERSITE$LOADEDMODULES", container="a.sif", modules=[]),
        python="site/python",
        modules=["5"],
    )
    assert [record.throughput for record in found] == pytest.approx([15, 27, 31])
    assert found[1].software["libraries"]["modules (m)"] == "7"


@pytest.mark.slow
def test_idle_and_busy_gpus(fake_jobs, tmp_path, monkeypatch):
    source = Path(gpu_stand_in.__file__).with_suffix(".c").read_text()
    source = source.replace("90 - *h", "*h == 1 ? 0 : 90")  # card 1 stays idle
    source = source.replace("(*h + 1ULL) << 30", "1ULL << 20")  # and no card is held
    for name in gpu_stand_in.NVIDIA:
        compiler = ["cc", "-shared", "-fPIC", "-o", name, "-x", "c", "-"]
        subprocess.run(compiler, input=source, text=True, check=True)

    def on(order, seconds, **target):
        for name, value in gpu_stand_in.environment(tmp_path, order).items():
            monkeypatch.setenv(name, value)
        monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "5,6,7")
        entry = shell(f"echo $CUDA_VISIBLE_DEVICES >>masks; sleep {seconds}; echo rate: 5")
        target = {"device_kind": "gpu", "devices_per_node": 2} | target
        return measure(entry, name=f"on{order}", **target)

    (busy,) = on("021", 2.2)
    assert (busy.status, busy.environment["device_name"]) == ("ok", "Made-up")
    assert [gpu["mean_power_watts"] for gpu in busy.telemetry] == pytest.approx([100, 300], 0.05)
    assert report.SECTIONS.notes(busy) == []
    (idle,) = on("01", 1.1)
    assert (idle.status, idle.result) == ("wrong_device", None)
    assert re.search(f"1 of 2 GPU.* stayed idle .*{gpu_stand_in.uuid(1)}", idle.message)
    (missing,) = on("0", 0)
    assert missing.status == "wrong_device"
    assert "asked for 2 GPU(s) but the job sees 1" in missing.message
    whole, sliced = on("04", 0, devices_per_node=[1, 2], each_device=True)[:2]
    assert (whole.result["unchecked_gpus"], sliced.status) == (0, "ok")
    assert "could not be checked" in report.SECTIONS.notes(sliced)[0]
    assert Path("masks").read_text().split()[:4] == ["5,6", "5,6", "5", "6"]


def documented():
    blocks = re.findall(r"```yaml\n(- suite.*?)```", (ROOT / "docs/command.md").read_text(), re.S)
    return {entry["model"]: entry for block in blocks for entry in yaml.safe_load(block)}


@pytest.mark.parametrize(
    ("model", "line"),
    [
        ("all-reduce-1G", b"# Avg bus bandwidth    : 1.5 "),
        ("vllm-8b", b"Avg latency: 1.5 seconds"),
    ],
)
def test_the_documented_patterns_fit_what_the_tools_print(model, line):
    (case,) = cases_of(documented()[model] | {"devices": 1})
    assert read(case.program["metrics"][0]["pattern"], line) == 1.5


@pytest.mark.slow
def test_the_documented_torchrun_example_trains_on_two_devices(fake_jobs, capfd):
    entry = documented()["ddp"] | {"workdir": str(ROOT)}
    entry["command"] += ["--width=16", "--steps=5"]
    (record,) = measure(entry, devices_per_node=2, cpus_per_device=1)
    assert record.status == "ok", record.message
    assert f"samples/s: {record.throughput:.1f} on 2 devices" in capfd.readouterr().out
    assert "torch" in record.software["packages"]
    assert record.hardware[0]["python"] == sys.version.split()[0]


@pytest.mark.parametrize(("unit", "cost"), [("it/s", 1e6 / 50), ("it/min", None), ("ms", None)])
def test_energy_and_cost_for_a_sample_are_given_only_where_they_are_true(unit, cost):
    (case,) = cases_of(ENTRY | {"unit": unit})
    printed = [[{case.program["metrics"][0]["name"]: 50}, {}, ""]]
    node = {"printed": printed, "elapsed_seconds": 10, "unchecked_gpus": 0}
    result, metrics = figures(case, [node])
    record = a_record(case.varied(batch_size=1), found=result, metrics=metrics)
    measured = of_record(
        replace(record, telemetry=[{"energy_joules": 900}]), cost_per_device_hour=3600
    )
    assert "joules_per_sample" not in measured.metrics
    assert measured.metrics["energy_joules"].value == 900
    assert summarise([measured])[0].cost_per_million == cost


@pytest.mark.parametrize(
    ("keys", "has_a_curve"),
    [
        ({"unit": "ms"}, True),
        ({"unit": "ms", "global_batch_size": 8}, True),
        ({"unit": "ms", "batch_size": 8}, False),
        ({"batch_size": 8}, True),
    ],
)
def test_a_time_has_no_scaling_curve_if_its_work_may_grow(keys, has_a_curve):
    target = {"device_kind": "cpu", "devices_per_node": [1, 2], "cpus_per_device": 1}
    found = []
    for case in plan_of(targets={"t": target}, benchmarks=[ENTRY | keys]).cases.values():
        printed = [[{case.program["metrics"][0]["name"]: 50}, {}, ""]]
        node = {"printed": printed, "elapsed_seconds": 10, "unchecked_gpus": 0}
        result, metrics = figures(case, [node])
        record = a_record(case.varied(batch_size=1), found=result, metrics=metrics)
        found.append(replace(record, case=case))
    assert len(scaling.curves(summarise(map(of_record, found)))) == has_a_curve
    assert ("no scaling" in str(report.SECTIONS.notes(found[-1]))) != has_a_curve
