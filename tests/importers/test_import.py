"""`gresbench import`: what it stores, what it refuses, and what it says."""

import gzip
import random

import pytest
from test_import_inputs import (
    AI,
    AI_END,
    MXNET,
    TABLE,
    column,
    load,
    rows_of,
    tf,
)

from gresbench.core.errors import InputError
from gresbench.importers import text
from gresbench.importers.reading import NotUnderstood
from gresbench.report import columns, tables
from gresbench.results import imports
from helpers import ROOT

STORED = ROOT / "tests" / "stored" / "imports-v1"


@pytest.fixture
def run(tmp_path):
    return tmp_path / "run"


@pytest.mark.parametrize("content", [tf(), AI + AI_END, MXNET, TABLE], ids=range(4))
def test_the_same_content_in_another_form_adds_nothing(run, content):
    load(run, content)
    before = imports.measurement_rows(run)
    assert {key for row in before for key in row} <= {*columns.MEASUREMENTS, "options", "timing"}
    forms = [content.encode(encoding) for encoding in ("utf-16", "utf-8-sig")]
    forms += [gzip.compress(content.encode()), content.replace("\n", "\x1b[0m\r\n")]
    if content != TABLE:
        forms.append("Model: 85\n" + content.replace("\n", "\n0: ") + "Job 7 ended\n")
    assert load(run, *forms, name="copy") == 0
    assert imports.measurement_rows(run) == before


def test_other_labels_add_nothing_and_the_message_names_the_fix(run, capsys):
    load(run, tf(), precision="FP16")
    load(run, tf(), precision="fp32", target="other")
    assert column(run, "precision") == ["fp16"]
    assert f"remove {imports.paths(run)[0]}" in capsys.readouterr().out


def test_a_file_that_grew_counts_each_figure_once(run):
    load(run, AI[: AI.index("1.2 -")], tf())
    load(run, AI + AI_END, tf() + tf(210))
    load(run, AI)
    assert column(run, "throughput") == [400, 200, 200, 210]
    assert column(run, "repeat") == [1, 1, 1, 2]


def test_a_corrected_table_warns_of_the_row_that_stays(run, capsys):
    load(run, TABLE)
    load(run, TABLE.replace("602", "620"))
    assert "1 row that it no longer holds will still count" in capsys.readouterr().out


def test_a_path_pattern_gives_labels(run):
    load(run, tf(), name="n7_fp16_", path_pattern=r"(?P<host>n\d)_(?P<precision>fp\d+)")
    assert (column(run, "host_list"), column(run, "precision")) == (["n7"], ["fp16"])


def test_a_file_that_is_not_understood_is_named_and_the_rest_import(run, capsys):
    assert load(run, "Dear all,\n", tf()) == 1
    assert "file0: not imported: holds no output" in capsys.readouterr().err
    assert column(run, "throughput") == [200]


@pytest.mark.parametrize(
    "options",
    [{"precision": "half"}, {"target": "../up"}, {"path_pattern": "("}, {"path_pattern": "fp16"}],
)
def test_bad_usage_is_refused_before_anything_is_written(run, options):
    with pytest.raises(InputError, match=r"^--"):
        load(run, tf(), **options)
    assert not run.exists()


def test_a_file_past_the_limit_is_refused_packed_or_not(run, monkeypatch, capsys):
    monkeypatch.setattr(text, "LIMIT_MIB", 1)
    large = tf().encode() + b" " * 2**20
    with pytest.raises(InputError, match="no file was understood"):
        load(run, large, gzip.compress(large), gzip.compress(large)[:50])
    assert capsys.readouterr().err.count("limit of 1 MiB") == 2


@pytest.mark.parametrize(
    "content", [tf() + tf(horovod=True), AI + AI_END, MXNET, TABLE], ids=range(4)
)
def test_damaged_text_is_read_or_refused_but_never_raises(content):
    rng = random.Random(0)
    scraps = ["", "0", "\n", ",", '"', "\0", "nan", "9" * 400, "-", ".", " ", "٣", "e9"]
    for _ in range(400):
        damaged = content
        for _ in range(rng.randint(1, 4)):
            at, source = rng.randrange(len(damaged) + 1), rng.randrange(len(content))
            scrap = rng.choice([*scraps, content[source : source + 80]])
            damaged = damaged[:at] + scrap + damaged[at + rng.choice([0, 1, 3, 40]) :]
        try:
            rows = rows_of(damaged)
        except NotUnderstood:
            continue
        for row in rows:
            assert (row["status"] == "ok") == ("throughput" in row)
            if row["status"] == "ok":
                assert 0 < row["throughput"] < float("inf")
                assert row.keys() >= {"model", "mode", "unit", "devices", "nodes", "scaling"}


def test_stored_imports_give_the_rows_that_they_gave_then():
    rates = [200, 210, None, 400, 200, 900.125, 250, 310.5, 602, None]
    assert column(STORED, "throughput") == rates
    assert list(tables.build(STORED).of_suites["ai_benchmark"]["mean_ms"]) == [125, 250]


def test_a_run_without_imports_has_no_rows_and_a_damaged_one_stops_an_import(run):
    assert imports.measurement_rows(run) == []
    load(run, tf())
    imports.paths(run)[0].write_text('{"format_version": 1}')
    with pytest.raises(InputError, match="is damaged"):
        load(run, tf())  # which might be in that file, and so count twice
