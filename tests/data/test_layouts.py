"""ImageNet as sites hold it: what is detected, what is refused, and what it still needs."""

import gzip
import os
import shutil
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest

from gresbench import cli
from gresbench.core.errors import InputError
from gresbench.data import tfrecord_reader
from gresbench.data.convert import convert
from gresbench.data.index import build_index
from gresbench.data.labels import imagenet_labels
from gresbench.data.shards import open_split
from gresbench.data.sources import GENERATED, IMAGENETTE_URL, Dataset
from gresbench.data.space import bytes_needed
from gresbench.data.walk import TRAIN_TAR
from gresbench.planning.datasets import refuse_changed_data, source_notes
from helpers import ROOT, SEA_SNAKE, TENCH, a_case, a_record, picture, tiny_imagenet, write_files
from site_copies import JPEG, everything, legacy_files, planned, record, tfds_files, under

TRAIN = {f"{synset}/{synset}_1.JPEG": JPEG for synset in (TENCH, SEA_SNAKE)}
FLAT = {"ILSVRC2012_val_00000001.JPEG": JPEG}
UNPACKED = under("train", TRAIN) | under("val", FLAT)
KAGGLE = under("ILSVRC/Data/CLS-LOC", UNPACKED | {"test/ILSVRC2012_test_00000001.JPEG": JPEG}) | {
    f"ILSVRC/Annotations/CLS-LOC/train/{TENCH}/{TENCH}_1.xml": b"",
    "LOC_val_solution.csv": b"",
}
M3 = (
    under("training_images_task_1and2", TRAIN)
    | under("training_images_task_3", TRAIN)
    | under("validation_images_all_tasks", FLAT)
)
LEGACY, VALIDATION = legacy_files(), legacy_files([[7]], split="validation")
TFDS_DIR = (
    under("imagenet2012/5.0.0", tfds_files())
    | under("imagenet2012/5.1.0", tfds_files())
    | under("imagenet2012/incomplete.AB_5.2.0", tfds_files())
    | under("tf_flowers/3.0.1", tfds_files(name="tf_flowers"))
)


def named(value):
    return value if isinstance(value, str) else ""


@pytest.fixture
def plan(tmp_path):
    return lambda contents, below="": planned(
        write_files(tmp_path / "in", contents) / below, tmp_path / "data"
    )


@pytest.mark.parametrize(
    ("contents", "below"),
    [
        (under("train", TRAIN) | under(f"val/{SEA_SNAKE}", FLAT), ""),
        (under("ILSVRC2012_img_train", TRAIN) | under("ILSVRC2012_img_val", FLAT), ""),
        (under("train", TRAIN) | under("val_flat", FLAT), ""),
        (M3, ""),
        (under("imagenet-2012", M3), ""),
        (UNPACKED | under("hub", {"train-00000-of-00294.parquet": b""}), ""),
        *((KAGGLE, below) for below in ("", "ILSVRC", "ILSVRC/Data", "ILSVRC/Data/CLS-LOC")),
    ],
    ids=named,
)
def test_every_layout_of_images_gives_the_same_data(plan, tmp_path, monkeypatch, contents, below):
    expected = build_index(write_files(tmp_path / "plain", UNPACKED)).fingerprint
    write_files(tmp_path / "in", contents)
    before, listed, scandir = everything(tmp_path / "in"), [], os.scandir
    with monkeypatch.context() as patch:
        patch.setattr(os, "scandir", lambda path: listed.append(path) or scandir(path))
        dataset = plan({}, below)
        build_index(dataset.originals)
    assert not {"Annotations", "test"} & {Path(path).name for path in listed}
    assert not dataset.is_converted
    manifest = convert(dataset.originals, dataset.shards, workers=1)
    assert (manifest.fingerprint, dataset.is_converted) == (expected, True)
    assert everything(tmp_path / "in") == before


@pytest.mark.parametrize(
    ("contents", "below", "used", "images"),
    [
        (LEGACY | {f"{name}.idx": b"0 9" for name in LEGACY}, "", "", 6),
        (under("train", LEGACY) | under("train_idx", dict.fromkeys(LEGACY, b"0 9")), "", "", 6),
        (under("tfrecords/train", LEGACY) | UNPACKED, "", "tfrecords", 6),
        (TFDS_DIR, "", "imagenet2012/5.1.0", 4),
        (TFDS_DIR, "imagenet2012", "imagenet2012/5.1.0", 4),
        (TFDS_DIR, "imagenet2012/5.0.0", "imagenet2012/5.0.0", 4),
        (TFDS_DIR, "tf_flowers", "tf_flowers/3.0.1", 4),
    ],
    ids=named,
)
def test_tfrecords_are_used_in_place(plan, tmp_path, contents, below, used, images):
    dataset = plan(contents, below)
    assert (dataset.shards, dataset.is_converted) == (tmp_path / "in" / used, True)
    assert open_split(dataset.shards, "train").images == images
    assert f"in {dataset.shards} are used in place" in source_notes([dataset])[0]
    assert bytes_needed(dataset) == 0
    assert not (tmp_path / "data").exists()


def test_legacy_validation_shards_are_found_in_their_own_folder(plan):
    dataset = plan(under("train", LEGACY) | under("validation", VALIDATION))
    assert open_split(dataset.shards, "validation").images == 1


def every_class(folder):
    for synset in imagenet_labels():
        (folder / synset).mkdir(parents=True, exist_ok=True)


def test_doubtful_tfrecords_give_way_to_the_images_beside_them(plan, tmp_path):
    dataset = plan(UNPACKED | under("small", LEGACY))
    every_class(tmp_path / "in" / "train")
    assert not dataset.is_converted
    assert "a subset or resized" in source_notes([dataset])[0]
    assert not plan(under("large", LEGACY)).is_converted
    assert "2 sets of TFRecords (large, small), so its images" in source_notes([dataset])[0]


def test_a_conversion_is_kept_when_tfrecords_appear_or_its_source_goes(plan, tmp_path):
    dataset = plan(UNPACKED)
    convert(dataset.originals, converted := dataset.shards, workers=1)
    assert plan(under("tfrecords", LEGACY)).shards == converted
    shutil.rmtree(tmp_path / "in")
    assert plan({}).shards == converted


def test_a_node_that_does_not_mount_the_source_is_told_so(plan, tmp_path):
    dataset = plan(LEGACY)
    shutil.rmtree(tmp_path / "in")
    with pytest.raises(InputError, match=f"{dataset.source} does not exist .* every node mounts"):
        open_split(dataset.shards, "train")


FIRST, MIDDLE, LAST = LEGACY


@pytest.mark.parametrize(
    ("contents", "message"),
    [
        ({FIRST: LEGACY[FIRST], LAST: LEGACY[LAST]}, f"lacks 1 of its 3 train shards.* {MIDDLE}"),
        (LEGACY | {MIDDLE: LEGACY[MIDDLE][:-9]}, f"{MIDDLE} is truncated"),
        (LEGACY | {MIDDLE: b""}, f"{MIDDLE} does not hold the records"),
        (LEGACY | {FIRST: gzip.compress(LEGACY[FIRST])}, "compressed"),
        (LEGACY | {FIRST: record({"jpg": JPEG, "cls": 1})}, "'image/encoded'.* have cls, jpg"),
        (LEGACY | legacy_files([[1]]), "one set of train"),
        (legacy_files([[1001]]), "the label 1001"),
        (under("a", LEGACY) | under("b", LEGACY), r"2 sets of TFRecords \(a, b\); name one"),
        (tfds_files(lengths=(2, 3)), "does not hold the records"),
        (tfds_files({"text": b"a film", "label": 1}), "an encoded image under 'image'"),
        (tfds_files({"image": JPEG, "label": -1}), "the label -1"),
        (tfds_files({"image": picture(form="PNG"), "label": 1}), "not JPEGs"),
        (tfds_files() | {"dataset_info.json": b"[]"}, "not as tensorflow-datasets writes"),
        (under("imagenet2012/5.1.0", tfds_files(form="array_record")), "array_record format"),
        (under("imagenet2012/5.1.0", tfds_files(form="parquet")), "parquet"),
        (under("mnist/3.0.1", tfds_files(name="mnist")), "no imagenet2012"),
        ({"data/train-00000-of-00294.parquet": b"PAR1"}, "lacks train-00001-of-00294.parquet"),
    ],
    ids=named,
)
def test_tfrecords_that_cannot_be_used_are_refused_in_planning(plan, contents, message):
    with pytest.raises(InputError, match=f"datasets.imagenet.source: .*{message}"):
        plan(contents)


def test_shards_are_never_written_inside_a_source(tmp_path):
    with pytest.raises(InputError, match="set `data_dir` to a folder elsewhere"):
        planned(write_files(tmp_path / "imagenet", UNPACKED), tmp_path)


@pytest.mark.parametrize(
    ("each", "last", "images", "counted"),
    [(1251, 1252, 1_281_167, 3), (1252, 371, 1_281_167, 3), (2, 1, 2047, 1027), (1, 0, 1023, 1026)],
)
def test_1024_shards_are_all_of_imagenet_only_if_they_are_as_long(
    plan, tmp_path, monkeypatch, each, last, images, counted
):
    one = record({"image/encoded": b"\xff\xd8", "image/class/label": 1})
    first = "train-00000-of-01024"
    source = write_files(tmp_path / "in", {first: one * each, "train-01023-of-01024": one * last})
    for index in range(1, 1023):
        os.link(source / first, source / f"train-{index:05d}-of-01024")
    calls, count = [], tfrecord_reader.count_records
    monkeypatch.setattr(
        tfrecord_reader, "count_records", lambda path: calls.append(path) or count(path)
    )
    plan({})
    assert len(calls) == 3
    calls.clear()
    assert open_split(source, "train").images == images
    assert len(calls) <= 3 + counted


@pytest.mark.parametrize(
    ("contents", "changed"),
    [(LEGACY, {LAST: LEGACY[LAST] * 2}), (tfds_files(), tfds_files({"image": JPEG, "label": 999}))],
    ids=["legacy", "tfds"],
)
def test_a_fingerprint_follows_the_shards_and_not_their_place(plan, tmp_path, contents, changed):
    about = open_split(write_files(tmp_path / "elsewhere", contents), "train").description()
    measured = [a_record(a_case(data="imagenet"), dataset=about | {"source": "elsewhere"})]
    refuse_changed_data(plan(contents), measured)
    with pytest.raises(InputError, match="on other images"):
        refuse_changed_data(plan(changed), measured)


def test_planning_on_tfrecords_loads_no_tensorflow(tmp_path):
    script = (
        "import sys, site_copies; assert site_copies.planned(*sys.argv[1:]).is_converted;"
        "assert not {'tensorflow', 'tensorflow_datasets'} & set(sys.modules)"
    )
    places = write_files(tmp_path / "in", TFDS_DIR), tmp_path / "data"
    subprocess.run([sys.executable, "-c", script, *places], cwd=ROOT / "tests", check=True)


def test_measuring_imports_no_library_that_only_the_submit_host_has():
    absent = ["google.protobuf", "google_crc32c", "requests", "rich", "tenacity", "urllib3"]
    script = (
        f"import sys; sys.modules |= dict.fromkeys({absent});"
        "import gresbench.measure.job, gresbench.measure.worker"
    )
    subprocess.run([sys.executable, "-c", script], check=True)


def test_convert_says_when_there_is_no_need(tmp_path, capsys):
    arguments = ["convert", str(write_files(tmp_path / "in", TFDS_DIR)), str(tmp_path / "out")]
    assert cli.main(arguments) == 2
    assert "used in place, so there is nothing to convert" in capsys.readouterr().err
    assert not (tmp_path / "out").exists()
    write_files(tmp_path / "in", UNPACKED)
    assert cli.main(arguments) == 0
    assert "TFRecords to use in place instead" in capsys.readouterr().out


@contextmanager
def without_privilege():
    """Permissions do not bind root."""
    if is_root := os.getuid() == 0:
        os.setresuid(65534, 65534, 0)
    try:
        yield
    finally:
        if is_root:
            os.setresuid(0, 0, 0)


@pytest.mark.parametrize(
    ("contents", "closed"),
    [
        (UNPACKED, ""),
        (UNPACKED, "train"),
        (UNPACKED, f"train/{SEA_SNAKE}"),
        (UNPACKED, f"train/{TENCH}/{TENCH}_1.JPEG"),
        (tiny_imagenet(), TRAIN_TAR),
        (LEGACY, MIDDLE),
        (tfds_files(), "dataset_info.json"),
        (under("imagenet2012/5.1.0", tfds_files()), "imagenet2012"),
    ],
    ids=named,
)
def test_a_source_that_the_user_may_not_read_is_refused(contents, closed):
    with tempfile.TemporaryDirectory() as name:  # tmp_path is closed to other users
        source, data = write_files(Path(name, "in"), contents), Path(name, "data")
        for path in (source.parent, *source.parent.rglob("*")):
            path.chmod(0o755)
        planned(source, data)
        (source / closed).chmod(0)
        message = f"{source / closed} cannot be read .*ask its owner"
        with pytest.raises(InputError, match=message), without_privilege():
            planned(source, data)


def test_the_space_for_a_local_source_is_known_from_its_tars_or_its_classes(plan, tmp_path):
    assert bytes_needed(plan(UNPACKED)) is None
    every_class(tmp_path / "in" / "train")
    assert bytes_needed(plan({})) == pytest.approx(155e9, rel=0.01)
    dataset = plan(tars := tiny_imagenet())
    assert bytes_needed(dataset) == sum(map(len, tars.values()))
    convert(dataset.originals, dataset.shards, workers=1)
    assert bytes_needed(dataset) == 0


def test_the_space_for_a_download_is_known_from_published_sizes(tmp_path, sample_shards):
    def needed(source, name="own", kind="images"):
        return bytes_needed(Dataset(name, source, str(tmp_path), kind=kind))

    mirror = "https://mirror.invalid/files"
    assert needed(f"{mirror}/own.tar") is None
    assert needed(IMAGENETTE_URL) == 3 * 1_557_161_267
    assert needed(mirror, "mnist", "arrays") > 11e6 + 70_000 * 28 * 28
    sample = sum(path.stat().st_size for path in sample_shards.iterdir())
    assert needed(GENERATED) == pytest.approx(2 * sample, rel=0.1)
    assert (whole := needed(mirror)) == pytest.approx(309e9, rel=0.01)
    write_files(Dataset("own", mirror, str(tmp_path)).downloads, {f"{TRAIN_TAR}.part": bytes(99)})
    assert needed(mirror) == whole - 99
