"""What users have stored opens in every later release. Never regenerate tests/stored/."""

import pytest

from gresbench import cli
from gresbench.data import arrays, shards
from gresbench.results import imports, plan, records
from helpers import ROOT, a_case, table

STORED = ROOT / "tests" / "stored"


def every_version(kind, newest):
    return [STORED / f"{kind}-v{version}" for version in range(1, newest + 1)]


@pytest.mark.parametrize(
    "run", every_version("run", max(records.FORMAT_VERSION, plan.FORMAT_VERSION))
)
def test_a_stored_run_gives_the_tables_that_it_gave_then(run, tmp_path):
    assert cli.main(["report", str(run), "--tables-only", "--output", str(tmp_path)]) == 0
    names = {path.stem for path in run.glob("tables/*.csv")}
    assert names >= {"measurements", "summary", "scaling"}
    for name in names:
        then, now = table(run, name), table(tmp_path, name)
        assert then
        assert [{column: row[column] for column in then[0]} for row in now] == then


@pytest.mark.parametrize(
    "run",
    [
        *(
            pytest.param(run, marks=pytest.mark.slow)
            for run in every_version("run", records.FORMAT_VERSION)
        ),
        *every_version("imports", imports.FORMAT_VERSION)[-1:],
    ],
)
def test_a_stored_run_gives_its_page_and_figures(run, tmp_path):
    assert cli.main(["report", str(run), "--output", str(tmp_path)]) == 0
    drawn = {path.stem for path in tmp_path.glob("figures/*.png")}
    assert drawn >= {"throughput", "scaling"}
    assert ("scores" in drawn) == (tmp_path / "tables/scores.csv").exists()


@pytest.mark.parametrize("run", every_version("run", records.FORMAT_VERSION))
def test_a_stored_case_has_every_part_that_its_name_was_printed_from(run):
    cases = [record.case for attempts in records.read_run(run).values() for record in attempts]
    assert cases
    for case in (*cases, *plan.latest(run).cases.values()):
        assert case.varied() == case


@pytest.mark.parametrize("run", every_version("imports", imports.FORMAT_VERSION))
def test_so_has_an_imported_case(run):
    cases = list(map(imports.case_of, imports.measurement_rows(run)))
    assert len(cases) >= 10
    assert [case.varied() for case in cases] == cases


@pytest.mark.parametrize("folder", every_version("arrays", arrays.FORMAT_VERSION))
def test_stored_arrays_open_whole(folder):
    data = arrays.read(folder)
    assert (data.inputs.shape, data.test_inputs.shape) == ((16, 1000), (4, 1000))
    assert sorted([*data.labels, *data.test_labels]) == list(range(20))
    assert arrays.describe(folder)["images"] == 16


@pytest.mark.parametrize("folder", every_version("shards", shards.FORMAT_VERSION))
@pytest.mark.usefixtures("two_devices")
def test_stored_shards_feed_training(folder):
    from gresbench.frameworks.tensorflow.pipeline import image_batches

    split = shards.open_split(folder, "train")
    images, labels = next(iter(image_batches(split, 28, a_case(batch=split.images))))
    assert images.shape == (12, 28, 28, 3)
    assert sorted(labels.numpy()) == [1] * 6 + [2] * 6
