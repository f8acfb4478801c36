"""The command suite, with real programs in real jobs."""

import os
import signal
from dataclasses import replace
from pathlib import Path

import pytest

from clusters import write_script
from command_entries import ENTRY, measure, records_of, shell, stored_plan
from gresbench.suites.command import report
from helpers import running, wait_until


def is_alive(pid_file):
    return Path("/proc", Path(pid_file).read_text().strip()).exists()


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
