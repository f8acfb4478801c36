"""The storage test, on this machine's disk. No test here holds it to a speed."""

import errno
import itertools
import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import zlib
from contextlib import closing, nullcontext
from pathlib import Path
from types import SimpleNamespace

import pytest

from gresbench.core.errors import CaseError, GresbenchError, InputError
from gresbench.measure.harness import Harness
from gresbench.suites.health.storage import file_systems, page_cache, scratch, work
from gresbench.suites.health.storage.file_systems import FileSystem
from gresbench.suites.health.storage.files import Files
from helpers import cases_of, wait_until

STORAGE = {"suite": "health", "model": "storage"}
SESSION = SimpleNamespace(
    mark=float, seconds=lambda *_: 0.0, wait=float, outcomes=nullcontext, mean_over_ranks=None
)
MIB = 2**20


@pytest.fixture
def disk():
    """Not `tmp_path`, since /tmp is often in memory."""
    with tempfile.TemporaryDirectory(dir="/var/tmp") as folder:
        yield Path(folder)


@pytest.fixture
def measure(disk, monkeypatch):
    """Takes one timed step."""
    monkeypatch.setattr(work, "seconds", lambda _case: 0)

    def measured(test, folder=disk):
        entry = {"test": test, "folder": str(folder), "data_size": "2M", "streams": 2}
        (case,) = cases_of(STORAGE | entry)
        harness = Harness(case, SESSION)
        figures = harness.run()
        metrics = {metric.name: metric.value for metric in figures.metrics}
        return harness.benchmark.observed() | figures.result | metrics

    return measured


def refusal(measure, *arguments):
    with pytest.raises(CaseError) as caught:
        measure(*arguments)
    return caught.value.status, str(caught.value)


def without_direct_io(monkeypatch, *, quietly):
    plain = os.open

    def opened(path, flags, *more, **named):
        if flags & os.O_DIRECT and not quietly:
            raise OSError(errno.EINVAL, "Invalid argument")
        return plain(path, flags & ~os.O_DIRECT, *more, **named)

    monkeypatch.setattr(os, "open", opened)


def test_a_case_is_named_for_its_folder_as_typed(monkeypatch):
    entry = STORAGE | {"test": "read", "folder": ["$TMPDIR/", "/a b/c,d=e", "/a/b/c/d/e"]}
    cases = cases_of(entry)
    assert [case.folder for case in cases] == ["$TMPDIR", "/a b/c,d=e", "/a/b/c/d/e"]
    assert "/1dev/folder=TMPDIR-" in cases[0].name
    assert {(case.name.count("/"), case.name.count(",")) for case in cases} == {(7, 1)}
    monkeypatch.setenv("TMPDIR", "/job/1234")
    assert cases_of(entry | {"data_size": "4096M", "streams": 16, "seconds": 20}) == cases


def test_parts_choose_their_model():
    assert [case.options["test"] for case in cases_of(STORAGE)] == list(work.UNITS)
    (case,) = cases_of({"suite": "health", "test": "checkpoint"})
    assert case.model == "storage"


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ({"steps": 5}, "`steps` would do nothing"),
        ({"warmup_steps": 0}, "`warmup_steps` would do nothing"),
        ({"precision": "fp8"}, "it needs model: burn"),
        ({"model": "burn", "folder": "/x"}, "it needs model: storage"),
        ({"test": "node_pair"}, "needs `model: links`"),
        ({"model": ["links", "storage"], "test": "read"}, "names no part of links"),
        ({"folder": "scratch"}, "must start with /"),
        ({"folder": "/x/$(id)"}, "each variable as"),
        ({"data_size": 8}, "must be a whole size"),
        ({"data_size": "0G"}, "must be a whole size"),
    ],
)
def test_bad_keys_are_refused(entry, message):
    with pytest.raises(InputError, match=message):
        cases_of(STORAGE | entry)


@pytest.mark.parametrize(
    ("test", "amount"),
    [("read", 2 * MIB / 1e9), ("checkpoint", 2 * MIB / 1e9), ("small_files", 16)],
)
def test_each_part_does_its_work_and_leaves_only_what_was_there(measure, disk, test, amount):
    (disk / "data-0").write_text("a user's")
    found = measure(test)
    assert (found["samples"], found["wrong_results"]) == (amount, 0)
    assert test == "checkpoint" or found["fetched_share"] >= 1
    mounted = subprocess.check_output(["df", "--output=fstype", disk], text=True).split()[-1]
    assert found["file_system"] == mounted
    assert [path.read_text() for path in disk.iterdir()] == ["a user's"]


@pytest.mark.parametrize("test", work.UNITS)
def test_when_time_is_up_only_what_was_moved_counts(measure, monkeypatch, disk, test):
    assert not measure(test)["cut_short"]
    monkeypatch.setattr(work, "pass_limit_seconds", lambda _case: 0)
    monkeypatch.setattr("gresbench.suites.health.storage.files.REQUEST_BYTES", MIB // 8)
    found = measure(test)  # each of the two streams makes one request
    assert (found["pass_bytes"], found["cut_short"], found["wrong_results"]) == (MIB / 4, True, 0)
    assert found["samples"] == (2 if test == "small_files" else MIB / 4 / 1e9)
    assert not list(disk.iterdir())


def test_a_read_stops_in_time_even_if_all_was_written(disk, monkeypatch):
    with scratch.folder_in(disk) as folder, closing(Files(folder, 1, 12 * MIB, 1, 600)) as files:
        files.write()
        assert files.bytes_moved == 12 * MIB
        clock = SimpleNamespace(monotonic=itertools.count(0, 400).__next__)
        monkeypatch.setattr("gresbench.suites.health.storage.files.time", clock)
        assert (files.read(every_byte=True), files.bytes_moved) == (0, 8 * MIB)


@pytest.mark.parametrize("test", ["read", "small_files"])
@pytest.mark.parametrize("quietly", [False, True])
def test_reads_reach_the_disk_without_direct_io(measure, monkeypatch, test, quietly):
    without_direct_io(monkeypatch, quietly=quietly)
    found = measure(test)
    assert (found["direct_io"], found["fetched_share"] >= 1) == (quietly, True)


@pytest.mark.parametrize("mincore_tells", [True, False])
def test_a_cache_that_stays_full_gives_no_figure(measure, monkeypatch, disk, mincore_tells):
    without_direct_io(monkeypatch, quietly=True)
    monkeypatch.setattr(os, "posix_fadvise", lambda *_: None)
    if not mincore_tells:
        monkeypatch.setattr(page_cache, "cached_share", lambda _file: None)
    status, message = refusal(measure, "read")
    assert status == "unsupported"
    assert ("keeps 100%" if mincore_tells else "fetched only 0%") in message
    assert not list(disk.iterdir())


@pytest.mark.parametrize("test", work.UNITS)
@pytest.mark.parametrize("disguised", [False, True])
def test_memory_is_no_disk(measure, monkeypatch, test, disguised):
    if disguised:  # as on a node without a disk
        monkeypatch.setattr(file_systems, "of", lambda _folder: FileSystem("overlay", "overlay"))
    with tempfile.TemporaryDirectory(dir="/dev/shm") as folder:
        status, message = refusal(measure, test, folder)
        assert not list(Path(folder).iterdir())
    assert (status, "speed of memory" in message) == ("unsupported", True)


def test_zfs_gives_a_figure_only_for_writing(measure, monkeypatch):
    monkeypatch.setattr(file_systems, "of", lambda _folder: FileSystem("zfs", "tank"))
    assert refusal(measure, "read")[0] == "unsupported"
    assert measure("checkpoint")["file_system"] == "zfs"


def test_a_checkpoint_is_synced_within_its_step(disk, monkeypatch):
    (case,) = cases_of(STORAGE | {"test": "checkpoint", "folder": str(disk), "data_size": "2M"})
    benchmark, synced = Harness(case, SESSION).benchmark, []
    monkeypatch.setattr(os, "fsync", lambda file: synced.append(os.fstat(file)))
    benchmark.step()
    assert len({status.st_ino for status in synced}) == 3  # the folder too
    assert [status.st_size for status in synced[:2]] == [MIB, MIB]
    with closing(benchmark.windows()) as windows:
        next(windows)


@pytest.mark.parametrize("test", work.UNITS)
def test_one_wrong_bit_is_counted(measure, monkeypatch, test):
    plain = os.preadv

    def flipping(file, buffers, offset):
        moved = plain(file, buffers, offset)
        buffers[0][4001] ^= 1
        return moved

    monkeypatch.setattr(os, "preadv", flipping)
    assert measure(test)["wrong_results"] == (16 if test == "small_files" else 2)


def test_data_is_incompressible_and_bound_to_its_place(disk):
    with scratch.folder_in(disk) as folder, closing(Files(folder, 2, 8 * MIB, 2)) as files:
        files.write()
        first, second = (next(disk.glob(f"*/data-{number}")) for number in (0, 1))
        data = first.read_bytes() + second.read_bytes()
        assert len(zlib.compress(data[:MIB], 1)) >= MIB
        assert len({data[at : at + 512] for at in range(0, len(data), 512)}) == len(data) // 512
        assert files.read(every_byte=False) == 0
        shutil.copyfile(first, second)
        assert files.read(every_byte=False) == 2
        os.truncate(first, 7 * MIB)
        assert files.read(every_byte=False) == 3


def test_the_folder_is_expanded_on_the_node_and_never_made(measure, monkeypatch, disk):
    with pytest.raises(GresbenchError, match=r"folder: \$JOB_DISK is not set in the job"):
        measure("read", "$JOB_DISK")
    monkeypatch.setenv("JOB_DISK", str(disk))
    assert measure("read", "$JOB_DISK")["samples"]
    assert f"{disk}/unmounted on " in refusal(measure, "read", "${JOB_DISK}/unmounted")[1]
    assert not list(disk.iterdir())


def test_too_little_space_is_refused_before_writing(measure, monkeypatch, disk):
    monkeypatch.setattr(shutil, "disk_usage", lambda _path: SimpleNamespace(free=3 * MIB))
    monkeypatch.setattr(os, "pwritev", None)
    message = refusal(measure, "checkpoint")[1]
    assert "lower `data_size`" in message
    assert work.NO_ROOM in message
    assert not list(disk.iterdir())


@pytest.mark.parametrize("test", work.UNITS)
@pytest.mark.parametrize(
    ("code", "kind"), [(errno.EDQUOT, work.NO_ROOM), (errno.EIO, work.IO_ERROR)]
)
def test_an_error_is_named_and_leaves_nothing(measure, monkeypatch, disk, test, code, kind):
    def refuse(_file):
        raise OSError(code, "")

    monkeypatch.setattr(os, "fsync", refuse)
    status, message = refusal(measure, test)
    assert (status, f"{kind}: {os.strerror(code)}" in message) == ("failed", True)
    assert not list(disk.iterdir())


@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGKILL])
def test_a_killed_test_leaves_nothing(disk, ending):
    code = (
        "import os, pathlib, runpy, sys\n"
        "with runpy.run_path(sys.argv[1])['folder_in'](pathlib.Path(sys.argv[2])) as folder:\n"
        "    os.open('data-0', os.O_CREAT, dir_fd=folder)\n"
        "    input()"
    )
    command = [sys.executable, "-c", code, scratch.__file__, disk]
    with subprocess.Popen(command, stdin=subprocess.PIPE, start_new_session=True) as worker:
        wait_until(lambda: list(disk.glob("*/data-0")), 30)
        os.killpg(worker.pid, ending)
    assert wait_until(lambda: not list(disk.iterdir()), 30)


def test_only_abandoned_folders_of_this_host_are_swept(disk, tmp_path, monkeypatch):
    def left(folder, host=socket.gethostname()):  # noqa: B008
        folder.mkdir(exist_ok=True)
        (folder / "data-0").touch()
        if host:
            (folder / scratch.MARKER).write_text(host)
        return folder

    monkeypatch.setattr(scratch, "_SECONDS_BETWEEN_TRIES", 0)
    with scratch.folder_in(disk):
        (in_use,) = disk.iterdir()
        kept = [left(in_use, None), left(disk / f"{scratch.PREFIX}far", "another")]
        kept += [left(disk / f"{scratch.PREFIX}unmarked", None), left(tmp_path)]
        (disk / f"{scratch.PREFIX}link").symlink_to(tmp_path)
        abandoned, mixed = (left(disk / f"{scratch.PREFIX}{name}") for name in ("old", "mixed"))
        (abandoned / "data-1").symlink_to(tmp_path / "data-0")
        (mixed / "notes").touch()
        with scratch.folder_in(disk):
            assert not abandoned.exists()
        assert all((folder / "data-0").exists() for folder in kept)
        assert [path.name for path in mixed.iterdir()] == ["notes"]
