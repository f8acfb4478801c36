"""What can befall a run on a real SLURM: it ends, says why, and later does only what is left."""

import os
import signal
import subprocess
from contextlib import contextmanager
from pathlib import Path

import pytest

import clusters
from clusters import LENET, SNAKEMAKE, gated_python, on_cpus
from gresbench import bundle
from gresbench.analysis.wording import status_in_words
from helpers import flat, run, running, snapshot, table, wait_until, write_config

pytestmark = [pytest.mark.slurm, pytest.mark.slow]

BEFORE, GATED, AFTER = (LENET | {"steps": steps} for steps in (2, 3, 4))  # one job runs all three
FATES = ("cancelled", "limited", "killed", "lost", "drained", "impatient")


@pytest.fixture(scope="module")
def small_disk(tmp_path_factory):
    """Mounted before the nodes start, or they would not see it."""
    disk = tmp_path_factory.mktemp("disk")
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=32m", "tmpfs", disk]).returncode:
        pytest.skip("a small disk needs the right to mount")
    yield disk
    subprocess.run(["umount", "--lazy", disk], check=True)


@pytest.fixture(scope="module")
def cluster(small_disk):
    """A node, and a partition of it, for each fate."""
    nodes = "\n".join(f"{name} - 16 64000 none" for name in FATES)
    partitions = "\n".join(f"PartitionName={name} Nodes={name}" for name in FATES)
    with clusters.started(accounting=False, NODES=nodes, PARTITIONS=partitions) as started:
        yield started


def configure(folder, benchmarks, **targets):
    defaults = {"python": gated_python(folder)}
    write_config(
        folder,
        name="x",
        repeats=1,
        targets=targets,
        target_defaults=defaults,
        benchmarks=benchmarks,
    )
    return folder / "results/x"


@contextmanager
def workflow(folder, env):
    """Snakemake, with its output in a file so that it never waits for a reader."""
    with running(folder, *SNAKEMAKE, env=env, output=folder.parent / "output") as process:
        yield process


def output_of(folder):
    return (folder.parent / "output").read_text()


def outcomes(results, printed):
    """By target, each status and cause. Whatever is unmeasured must be told, and have a log."""
    found = {}
    details = run(
        results.parents[1], "gresbench", "report", "results/x", "--tables-only", "--details"
    )
    for row in table(results, "measurements"):
        found.setdefault(row["target"], []).append((row["status"], row["message"]))
        if row["status"] == "ok":
            continue
        assert row["message"], row
        assert status_in_words(row["status"]) in flat(printed)
        assert flat(row["message"]) in details
        assert f"log: results/x/{row['log']}" in details
        assert (results / row["log"]).stat().st_size
    return found


def finish(folder, cluster, left):
    """Run again with nothing in the way. Only `left` jobs go, and no record changes."""
    results = folder / "results/x"
    before = snapshot(results / "records")
    finished = {
        (r["target"], r["case"]) for r in table(results, "measurements") if r["status"] == "ok"
    }
    (folder / "gate").unlink(missing_ok=True)
    printed = run(folder, *SNAKEMAKE, env=cluster.env)
    assert printed.count("has been submitted") == left
    assert snapshot(results / "records").items() >= before.items()
    for row in table(results, "measurements"):
        assert row["status"] == "ok"
        assert row["attempts"] == "1" or (row["target"], row["case"]) not in finished


def processes_of(folder, target):
    """Of a target's job. Each node has its own process ids, but this side sees them all."""
    for process in Path("/proc").glob("[0-9]*"):
        try:
            words = (process / "cmdline").read_bytes().split(b"\0")
            is_job = words[1:3] == [b"-m", b"gresbench.measure"] and target.encode() in words
            if is_job and (process / "cwd").resolve() == folder:
                yield int(process.name)
        except OSError:
            continue


def test_jobs_that_are_cancelled_cut_short_killed_lost_or_never_started(cluster, folder):
    targets = {name: on_cpus(name) for name in FATES}
    targets["impatient"]["max_wait"] = 1
    results = configure(folder, [GATED, AFTER], **targets)
    others = [cluster.occupy(node) for node in ("drained", "impatient")]
    cut = '[[ $* == *--partition=limited* ]] && set -- "${@:1:$#-1}" --time=1 "${@: -1}"'
    with workflow(folder, cluster.with_sbatch(folder, f'{cut}; exec sbatch "$@"')) as snakemake:
        wait_until(lambda: all((folder / f"waiting-{node}").exists() for node in FATES[:4]))
        cluster("scancel", cluster.queue()["cancelled"][0])
        (job,) = processes_of(folder, "killed")
        os.kill(job, signal.SIGKILL)
        cluster.script("stop-node", "lost")
        cluster.set_state("drain", "drained")
        assert snakemake.wait(240) == 1
    printed = output_of(folder)
    found = outcomes(results, printed)

    for name, first, cause in (
        ("cancelled", "failed", "cancelled"),
        ("limited", "timeout", "ran out of time"),
        ("killed", "incomplete", "failed or was killed"),
        ("lost", "incomplete", "lost its node"),
        ("drained", "missing", "could not start: drained is draining"),
        ("impatient", "missing", "did not start within its `max_wait` of 1 minute"),
    ):
        assert [status for status, _ in found[name]] == [first, "missing"], name
        assert all(cause in message for _, message in found[name]), found[name]
    assert "impatient/cnn-lenet-tf32-1dev-r1 waits as SLURM job" in printed
    assert len(list(results.glob("figures/*"))) == 4

    cluster("scancel", *others)
    cluster.script("start-node", "lost")
    cluster.set_state("resume", "drained")
    wait_until(lambda: not cluster.queue() and cluster("sinfo", "-ho", "%T").split() == ["idle"])
    finish(folder, cluster, left=len(FATES))


def test_ctrl_c_cancels_the_jobs_and_still_reports(cluster, folder):
    results = configure(folder, [BEFORE, GATED], one=on_cpus("killed"), two=on_cpus("killed"))
    with workflow(folder, cluster.env) as snakemake:
        wait_until((folder / "waiting-killed").exists)
        os.killpg(snakemake.pid, signal.SIGINT)
        assert snakemake.wait(60) != 0
    wait_until(lambda: not cluster.queue(), seconds=30)
    found = outcomes(results, output_of(folder))
    assert [status for status, _ in found["one"]] in (["ok", "failed"], ["ok", "incomplete"])
    assert [status for status, _ in found["two"]] == ["missing"] * 2
    finish(folder, cluster, left=2)


def test_after_a_killed_snakemake_its_jobs_are_taken_over_or_cancelled(cluster, folder):
    kept = {"running": on_cpus("killed"), "queued": on_cpus("lost")}
    results = configure(folder, [BEFORE, GATED], **kept, dropped=on_cpus("limited"))
    others = [cluster.occupy(node) for node in ("lost", "limited")]
    with workflow(folder, cluster.env) as snakemake:
        wait_until((folder / "waiting-killed").exists)
        os.killpg(snakemake.pid, signal.SIGKILL)
    before, orphans = snapshot(results / "records"), cluster.queue()

    configure(folder, [BEFORE, GATED], **kept)
    with workflow(folder, cluster.env) as snakemake:
        wait_until(lambda: "dropped" not in cluster.queue())
        cluster("scancel", *others)
        (folder / "gate").unlink()
        assert snakemake.wait(180) == 0, output_of(folder)
    assert "has been submitted" not in output_of(folder)
    assert snapshot(results / "records").items() >= before.items()
    assert sorted(
        (row["target"], row["status"], row["attempts"], row["slurm_job_id"])
        for row in table(results, "measurements")
    ) == [(name, "ok", "1", orphans[name][0]) for name in sorted(kept) for _ in range(2)]


def test_a_full_disk_is_named_and_spoils_no_record(cluster, small_disk, tmp_path):
    folder = small_disk / "my bench"
    bundle.init(folder)
    results = configure(folder, [BEFORE, GATED, AFTER], one=on_cpus("killed"))
    with running(folder, *SNAKEMAKE, env=cluster.env, output=tmp_path / "output") as snakemake:
        wait_until((folder / "waiting-killed").exists)
        subprocess.run(["dd", "if=/dev/zero", f"of={small_disk}/ballast"], capture_output=True)
        (folder / "gate").unlink()
        assert snakemake.wait(120) == 1
    found = outcomes(results, (tmp_path / "output").read_text())["one"]
    assert [status for status, _ in found] in (
        ["ok", status, "missing"] for status in ("failed", "incomplete")
    )
    assert all("the disk or quota that holds the run was full" in cause for _, cause in found[1:])
    (small_disk / "ballast").unlink()
    finish(folder, cluster, left=1)
