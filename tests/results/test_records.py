import json
from dataclasses import replace

import pytest

from gresbench.core import files
from gresbench.core.errors import InputError
from gresbench.results import records
from helpers import a_record


def test_a_record_comes_back_equal_and_cannot_be_overwritten(tmp_path):
    record = a_record()
    records.write(record, tmp_path)
    with pytest.raises(FileExistsError):
        records.write(replace(record, host="other"), tmp_path)
    assert records.read_run(tmp_path) == {record.key: [record]}


def test_a_start_speaks_for_an_attempt_only_until_it_ends(tmp_path):
    started = a_record(status="incomplete")
    records.write(started, tmp_path)
    assert records.attempts_at(tmp_path, started.key) == [started]
    records.write(ended := started.ending("oom"), tmp_path)
    assert records.attempts_at(tmp_path, started.key) == [ended]


def test_repeat_1_is_not_taken_for_repeat_10(tmp_path):
    records.write(a_record(repeat=10), tmp_path)
    assert records.attempts_at(tmp_path, a_record(repeat=1).key) == []


def test_the_earliest_final_attempt_counts_or_else_the_latest():
    failed, timeout, slow, fast = (
        a_record(status=status, rate=rate)
        for status, rate in (("failed", 1), ("timeout", 1), ("ok", 10), ("ok", 20))
    )
    assert records.counted([failed, slow, fast, timeout]) is slow
    assert records.counted([failed, timeout]) is timeout


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda text: text[:100], "is damaged"),
        (lambda _: "[]", "is damaged"),
        (lambda _: '{"format_version": 1}', "is damaged"),
        (lambda text: json.dumps(json.loads(text) | {"format_version": 99}), "a newer gresbench"),
    ],
)
def test_a_record_that_cannot_be_read_is_named(tmp_path, damage, message):
    records.write(a_record(), tmp_path)
    (path,) = records.paths(tmp_path)
    path.write_text(damage(path.read_text()))
    with pytest.raises(InputError, match=f"{path.name} .*{message}"):
        records.read_file(path)


def test_an_interrupted_write_leaves_the_old_file_and_nothing_else(tmp_path):
    files.write_text(tmp_path / "table", "old")
    with pytest.raises(KeyboardInterrupt), files.atomic(tmp_path / "table") as file:
        file.write(b"new")
        raise KeyboardInterrupt
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]
