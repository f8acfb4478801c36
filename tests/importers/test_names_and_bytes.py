"""Bytes become text, and text becomes names. Neither step may make one name out of two."""

import bz2
import gzip
import lzma

import pytest
from test_import_inputs import AI, AI_END, TABLE, load, rows_of, tf

from gresbench.core.errors import InputError
from gresbench.importers import command
from gresbench.results import imports


@pytest.fixture
def run(tmp_path):
    return tmp_path / "run"


def table(column, *cells, first_figure=100):
    """A row for each cell, all alike but for that column and the figure."""
    usual = {"target": "t", "model": "net", "mode": "training", "gpus": "1", "unit": "images/s"}
    rows = [
        usual | {column: cell, "throughput": str(figure)}
        for figure, cell in enumerate(cells, start=first_figure)
    ]
    return "".join(";".join(line) + "\n" for line in [rows[0], *(row.values() for row in rows)])


def stored(run, key):
    entries = [entry for path in imports.paths(run) for entry in imports.read(path)]
    return [row.get(key) for entry in entries for row in entry["rows"]]


def refusal(run, content, capsys):
    with pytest.raises(InputError, match="no file was understood"):
        load(run, content, name="refused")
    return capsys.readouterr().err


def test_a_table_in_another_encoding_is_refused_until_it_is_saved_as_utf_8(run, capsys):
    content = table("target", "nord", "süd", "söd")
    message = refusal(run, content.encode("cp1252"), capsys)
    assert "line 3 is not UTF-8" in message
    assert "save it as UTF-8" in message
    assert load(run, content) == 0
    assert stored(run, "target") == ["nord", "süd", "söd"]


@pytest.mark.parametrize("start", [b"caf\xe9 \xff\n", b"\0" * 8, b"\1\0\0\0", b"x\0"])
def test_a_log_with_stray_bytes_imports(run, start):
    assert load(run, start + tf().encode(), start + (AI + AI_END).encode("cp1252")) == 0
    assert stored(run, "throughput") == [200, 400, 200]


@pytest.mark.parametrize("name", ["results", "results.gz"])
@pytest.mark.parametrize("pack", [bytes, gzip.compress, bz2.compress, lzma.compress])
def test_compression_is_told_by_the_content_not_the_name(run, name, pack):
    path = run.with_name(name)
    path.write_bytes(pack(("\ufeff" + TABLE).encode("utf-16-be")))
    assert command.main([path], run, target=None, precision=None, path_pattern=None) == 0
    assert stored(run, "throughput") == [310.5, 602, None]


@pytest.mark.parametrize("pack", [gzip.compress, bz2.compress, lzma.compress])
def test_a_damaged_compressed_file_is_refused(run, pack, capsys):
    packed = pack(tf().encode())
    for damaged in (packed[:-9], packed[:40] + bytes(20) + packed[60:]):
        assert "is a damaged compressed file" in refusal(run, damaged, capsys)


@pytest.mark.parametrize("column", ["target", "suite", "model", "data", "options"])
@pytest.mark.parametrize(
    "cells",
    [("a b", "a/b"), ("a-b", "a&b"), ("UNet", "UNet++"), ("x" * 101, "x" * 102)],
)
def test_two_texts_that_become_one_name_are_refused(run, column, cells, capsys):
    message = refusal(run, table(column, *cells), capsys)
    assert f"line 3: {column} '{cells[1]}' would be taken for '{cells[0]}'" in message


@pytest.mark.parametrize(
    ("column", "cells"),
    [("options", ("", "✓")), ("options", ("-", "+")), ("model", ("VGG-16", "vgg16*"))],
)
def test_a_mark_that_the_name_would_lose_is_refused(run, column, cells, capsys):
    assert "would be taken for" in refusal(run, table(column, *cells), capsys)


@pytest.mark.parametrize(
    ("column", "cells"),
    [
        ("options", ("", "--")),
        ("target", ("Hall A", "hall  a")),
        ("model", ("ResNet-50", "resnet 50", "resnet50")),
    ],
)
def test_blanks_letter_case_and_the_usual_spellings_of_a_model_still_pool(run, column, cells):
    assert load(run, table(column, *cells)) == 0
    assert len(set(zip(stored(run, "target"), stored(run, "case"), strict=True))) == 1


def test_bytes_and_bits_are_not_one_unit(run, capsys):
    assert "'gb/s (bits)' would be taken for" in refusal(run, table("unit", "GB/s", "Gb/s"), capsys)
    in_heading = "model,mode,gpus,Throughput (GB/s)\nnet,training,1,5\n"
    assert load(run, in_heading, table("unit", "GB/sec")) == 0
    assert stored(run, "unit") == ["gb/s", "gb/s"]


def test_names_are_checked_across_files_and_against_earlier_imports(run, capsys):
    other = table("target", "a/b", first_figure=7)
    assert load(run, table("target", "a b"), other) == 1
    assert "file1: not imported: line 2: target 'a/b'" in capsys.readouterr().err
    assert f"stored in {imports.paths(run)[0]}" in refusal(run, other, capsys)
    assert load(run, table("target", "A B", first_figure=8)) == 0
    assert stored(run, "throughput") == [100, 8]


def test_a_refused_file_reserves_no_name(run):
    assert load(run, table("target", "a b", "a/b"), table("target", "a&b")) == 1
    assert stored(run, "target") == ["a-b"]


def test_names_in_logs_are_checked_too(run, capsys):
    def with_all_reduce(total, spec):
        return tf(total).replace("==========", f"AllReduce:   {spec}\n==========")

    log = with_all_reduce(200, "nccl/xring") + with_all_reduce(300, "nccl:xring")
    assert "all_reduce 'nccl:xring' would be taken for" in refusal(run, log, capsys)
    log = AI.replace("MobileNet-V2", "Net") + AI.replace("MobileNet-V2", "Net++")
    assert "test 'Net++' would be taken for 'Net'" in refusal(run, log, capsys)


@pytest.mark.parametrize("column", ["gpu", "framework", "version"])
def test_devices_and_software_with_similar_names_are_not_pooled(column):
    assert len({row["environment_id"] for row in rows_of(table(column, "c", "c++"))}) == 2


@pytest.mark.parametrize("cells", [("on,x", "off,x"), ("on,", ",on")])
def test_a_heading_that_is_used_twice_hides_no_difference(run, cells, capsys):
    rows = "".join(f"vgg16,training,1,9,{pair}\n" for pair in cells)
    content = "model,mode,gpus,throughput,flag,flag\n" + rows
    assert "differ in 'flag'" in refusal(run, content, capsys)
