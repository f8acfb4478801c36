"""ImageNet as Hugging Face, WebDataset and Kaggle give it, and classes that have only numbers."""

import gzip
import io
import json
import random
import zipfile

import pyarrow as pa
import pyarrow.parquet
import pytest

from gresbench import cli
from gresbench.core.errors import InputError
from gresbench.data import convert as converting
from gresbench.data.convert import convert
from gresbench.data.index import build_index
from gresbench.data.shards import MANIFEST, open_split
from gresbench.data.space import bytes_needed
from gresbench.data.tfrecord_reader import examples
from gresbench.planning.datasets import source_notes
from helpers import SEA_SNAKE, TENCH, TOILET_TISSUE, imagenet_tars, picture, tar_of, write_files
from site_copies import planned, under

JPEG = picture(size=(8, 8))
LABELS = {TENCH: 0, SEA_SNAKE: 65, TOILET_TISSUE: 999}
TRAIN = [
    (f"{synset}_{number}", synset, picture(label + number, size=(8, 8)))
    for number in range(2)
    for synset, label in LABELS.items()
]
HALVES = TRAIN[:3], TRAIN[3:]
VALIDATION = [("ILSVRC2012_val_00000001", SEA_SNAKE, JPEG)]
TEST = [("ILSVRC2012_test_00000001", None, JPEG)]
POINTER = b"version https://git-lfs.github.com/spec/v1\noid sha256:00ff\nsize 29000000000\n"


def hub_name(name, synset):
    return f"{name}_{synset}.JPEG" if synset else f"{name}.JPEG"


def hub_tar(rows):
    members = {hub_name(name, synset): data for name, synset, data in rows}
    return gzip.compress(tar_of(members | {f"._{name}": b"\0\5" for name in members}))


def shard(rows, first=0, named=True, extension="cls"):
    members = {}
    for number, (name, synset, data) in enumerate(rows):
        key, label = name if named else f"{number:07d}", LABELS[synset] + first
        members[f"{key}.jpg"] = data
        members[f"{key}.{extension}"] = json.dumps(
            label if extension == "cls" else {"label": label}
        ).encode()
    return tar_of(members)


def table(rows, named=True, classes=None, labels=None):
    images = [
        {"bytes": data, "path": hub_name(name, synset) if named else None}
        for name, synset, data in rows
    ]
    labels = labels or [LABELS.get(synset, -1) for _, synset, _ in rows]
    about = {"info": {"features": {"label": {"names": classes}}}}
    metadata = {"huggingface": json.dumps(about)} if classes else None
    return pa.table({"image": images, "label": labels}, metadata=metadata)


def arrow(rows, **options):
    file, whole = io.BytesIO(), table(rows, **options)
    with pa.ipc.new_stream(file, whole.schema) as stream:
        stream.write_table(whole, max_chunksize=2)
    return file.getvalue()


def parquet(rows, **options):
    pa.parquet.write_table(table(rows, **options), file := io.BytesIO(), row_group_size=2)
    return file.getvalue()


def zip_of(members, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(file := io.BytesIO(), "w", method) as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    return file.getvalue()


def numbered(pattern, write, **options):
    return {pattern.format(n): write(rows, **options) for n, rows in enumerate(HALVES)}


HUB = numbered("data/train_images_{}.tar.gz", hub_tar) | {
    "data/val_images.tar.gz": hub_tar(VALIDATION),
    "data/test_images.tar.gz": hub_tar(TEST),
    "data/._train_images_0.tar.gz": b"\0\5",
    "assets/banner.png": JPEG,
}
TIMM = numbered("imagenet1k-train-{:04d}.tar", shard) | {
    "imagenet1k-validation-00.tar": shard(VALIDATION)
}
PARQUET = numbered("data/train-{:05d}-of-00002.parquet", parquet) | {
    "data/validation-00000-of-00001.parquet": parquet(VALIDATION),
    "data/test-00000-of-00001.parquet": parquet(TEST),
}
KAGGLE = under(
    "ILSVRC/Data/CLS-LOC",
    {f"train/{synset}/{name}.JPEG": data for name, synset, data in TRAIN}
    | {"val/ILSVRC2012_val_00000001.JPEG": JPEG, "test/ILSVRC2012_test_00000001.JPEG": JPEG},
) | {
    f"ILSVRC/Annotations/CLS-LOC/train/{TENCH}/{TENCH}_0.xml": b"<annotation/>",
    "LOC_val_solution.csv": b"ImageId,PredictionString\nILSVRC2012_val_00000001,%b 1 2 3 4 \n"
    % SEA_SNAKE.encode(),
}
REPOSITORY = "hub/datasets--ILSVRC--imagenet-1k"
LAYOUTS = {
    "hub tars": HUB,
    "hub cache": under(f"{REPOSITORY}/snapshots/new", HUB)
    | under(f"{REPOSITORY}/snapshots/old", PARQUET)
    | {f"{REPOSITORY}/refs/main": b"new"},
    "timm": TIMM,
    "json from 1": numbered("train/{:06d}.tar", shard, first=1, extension="json")
    | {"val/000000.tar": shard(VALIDATION, first=1, extension="json")},
    "parquet": PARQUET,
    "datasets cache": under(
        "ILSVRC___imagenet-1k/default/1.0.0/0a1b",
        numbered("imagenet-1k-train-{:05d}-of-00002.arrow", arrow)
        | {
            "imagenet-1k-validation.arrow": arrow(VALIDATION),
            "imagenet-1k-test.arrow": arrow(TEST),
            "cache-0a1b.arrow": arrow(TRAIN),
            "dataset_info.json": b'{"splits": {"train": {"name": "train"}}}',
        },
    ),
    "save_to_disk": numbered("train/data-{:05d}-of-00002.arrow", arrow)
    | {"validation/data-00000-of-00001.arrow": arrow(VALIDATION), "train/dataset_info.json": b"{}"},
    "kaggle": {"imagenet-object-localization-challenge.zip": zip_of(KAGGLE)},
    "kaggle stored": {"archive.zip": zip_of(KAGGLE, zipfile.ZIP_STORED)},
}


def shards(folder):
    return {path.name: path.read_bytes() for path in folder.glob("*-of-*")}


def labels(folder, split="train"):
    records = (each for path in open_split(folder, split).shards for each in examples(path))
    return {record["image/encoded"]: record["label"] for record in records}


def converted(tmp_path, contents):
    convert(write_files(tmp_path / "in", contents), tmp_path / "out", workers=1)
    return tmp_path / "out"


def named(value):
    return value if isinstance(value, str) else ""


@pytest.fixture(scope="module")
def official(tmp_path_factory):
    classes = {
        synset: {f"{name}.JPEG": data for name, own, data in TRAIN if own == synset}
        for synset in LABELS
    }
    tars = imagenet_tars(classes, {"ILSVRC2012_val_00000001.JPEG": JPEG})
    return converted(tmp_path_factory.mktemp("official"), tars)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_each_layout_gives_the_shards_of_the_original_tars(tmp_path, official, layout):
    dataset = planned(write_files(tmp_path / "in", LAYOUTS[layout]), tmp_path / "data")
    assert source_notes([dataset])[0].startswith("datasets.imagenet: converting")
    manifest = convert(dataset.originals, dataset.shards, workers=2)
    assert shards(dataset.shards) == shards(official)
    assert manifest.fingerprint == open_split(official, "train").fingerprint
    assert not list(dataset.shards.glob(".*"))


@pytest.mark.parametrize(
    "contents",
    [
        numbered("imagenet-train-{:06d}.tar", shard, named=False),
        numbered("imagenet-train-{:06d}.tar", shard, named=False, first=1),
        numbered("train-{:05d}-of-00002.parquet", parquet, named=False),
        {
            "train.arrow": arrow(
                TRAIN, named=False, classes=["0", "999", "65"], labels=[0, 2, 1] * 2
            )
        },
        {"train.arrow": arrow(TRAIN, named=False, classes=list(LABELS), labels=[0, 1, 2] * 2)},
        {"train.arrow": arrow(TRAIN, named=False, classes=[f"kind {n}" for n in range(1000)])},
        {"train.arrow": arrow(TRAIN, labels=[449, 490, 886] * 2)},  # in an order of their own
    ],
    ids=named,
)
def test_labels_are_right_when_only_names_or_only_numbers_tell(tmp_path, contents):
    assert labels(converted(tmp_path, contents)) == {data: LABELS[own] for _, own, data in TRAIN}


def test_one_file_of_the_hubs_cache_can_be_named(tmp_path):
    write_files(tmp_path / "hub", {"blobs/0a1b": hub_tar(TRAIN)})
    (link := tmp_path / "hub" / "train_images_3.tar.gz").symlink_to("blobs/0a1b")
    dataset = planned(link, tmp_path / "data")
    assert convert(dataset.originals, dataset.shards, workers=1).splits["train"].images == 6


def test_what_is_left_out_or_may_be_missing_is_said(tmp_path, capsys):
    rows = [*TRAIN, ("other", None, JPEG)]
    converted(tmp_path, {"train-0.parquet": parquet(rows), "test-0.parquet": parquet(TEST)})
    output = capsys.readouterr().out
    assert f"leaving out {tmp_path}/in/test-0.parquet" in output
    assert "leaving out 1 images that have no label" in output
    assert "found 6 train images, and ImageNet has 1,281,167" in output


def without(contents, name):
    return {key: data for key, data in contents.items() if key != name}


FIRST, SECOND, _ = TIMM
STATED = json.dumps({"splits": {"train": {"filenames": [FIRST, SECOND]}}}).encode()


@pytest.mark.parametrize(
    ("contents", "message"),
    [
        (without(HUB, "data/train_images_0.tar.gz"), "lacks train_images_0.tar.gz"),
        (without(PARQUET, "data/train-00001-of-00002.parquet"), "lacks train-00001-of-00002"),
        (without(TIMM, SECOND) | {"_info.json": STATED}, f"lacks {SECOND}"),
        (TIMM | {"imagenet1k-train-0003.tar": shard(TRAIN)}, "lacks imagenet1k-train-0002.tar"),
        (HUB | {"data/train_images_2.tar.gz.part": b""}, "unfinished download"),
        (HUB | {"data/val_images.tar.gz": POINTER}, "val_images.tar.gz .*git lfs pull"),
        ({f"{TENCH}/a.JPEG": POINTER}, "a.JPEG .*git lfs pull"),
        (TIMM | {SECOND: b"<html><title>Sign in</title>"}, f"{SECOND} .*Sign in"),
        (HUB | PARQUET, "2 sets of archives"),
        (under("a", TIMM) | under("b", TIMM), "2 sets of archives"),
        (TIMM | {SECOND: TIMM[FIRST]}, "twice"),
        (dict.fromkeys((FIRST, SECOND), shard(TRAIN * 2, named=False)), "is a copy of"),
        ({"test-0.parquet": parquet(TEST)}, "only the test split"),
        ({"train.arrow": arrow(TRAIN, labels=[1] * 6)}, "the labels or the names are wrong"),
        ({FIRST: tar_of({"a.jpg": JPEG, "a.cls": b"0", "b.cls": b"1"})}, "b.cls but no image"),
        ({FIRST: tar_of({"a.jpg": JPEG, "a.cls": b"0", "b.jpg": JPEG})}, "class of b.jpg"),
        ({FIRST: tar_of({"a.jpg": JPEG, "a.cls": b""})}, "a.cls .* does not give a class"),
        ({"kaggle.zip": zip_of({"all.tar.gz": b""})}, "unzip it"),
    ],
    ids=named,
)
def test_incomplete_and_ambiguous_downloads_are_refused(tmp_path, contents, message):
    with pytest.raises(InputError, match=message):
        converted(tmp_path, contents)
    assert not (tmp_path / "out" / MANIFEST).exists()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "whole"),
    [
        ("train.arrow", arrow(TRAIN)),
        ("train.parquet", parquet(TRAIN)),
        ("train.zip", zip_of(KAGGLE)),
        ("train.tar.gz", hub_tar(TRAIN)),
    ],
    ids=named,
)
def test_a_cut_archive_is_refused_and_a_damaged_one_gives_no_traceback(tmp_path, name, whole):
    chance = random.Random(0)
    for trial in range(12):
        position = chance.randrange(len(whole))
        with pytest.raises(InputError, match=name):
            converted(tmp_path / f"cut{trial}", {name: whole[:position]})
        (flipped := bytearray(whole))[position] ^= 1 << chance.randrange(8)
        source = write_files(tmp_path / f"flip{trial}", {name: bytes(flipped)})
        assert cli.main(["convert", str(source), str(tmp_path / f"out{trial}")]) in (0, 2)


def test_a_resumed_conversion_does_not_decompress_again(tmp_path, monkeypatch, official):
    def full_disk(*_):
        raise OSError

    dataset = planned(write_files(tmp_path / "in", HUB), tmp_path / "data")
    read = [data for name, data in HUB.items() if name.startswith(("data/train", "data/val"))]
    assert bytes_needed(dataset) == 2 * sum(map(len, read))
    with monkeypatch.context() as patch, pytest.raises(OSError):
        patch.setattr(converting, "_finish", full_disk)
        convert(dataset.originals, dataset.shards, workers=1)
    assert bytes_needed(dataset) == 0
    monkeypatch.setattr(gzip, "open", full_disk)
    convert(dataset.originals, dataset.shards, workers=1)
    assert shards(dataset.shards) == shards(official)


def folders(tmp_path, names):
    return write_files(tmp_path / "in", {f"train/{name}/a.jpg": JPEG for name in names})


@pytest.mark.parametrize(
    "expected",
    [
        {str(number): number for number in range(12)},
        {str(number): number - 1 for number in range(1, 13)},
        {"0": 0, "2": 2, "10": 10, "999": 999},
        {"2": 1, "10": 9, "1000": 999},
        {"00000": 0, "00065": 65},
        {"2019": 0, "10000": 1},
    ],
)
def test_numbered_folders_keep_their_numbers(tmp_path, expected):
    assert build_index(folders(tmp_path, expected)).labels == expected


@pytest.mark.parametrize(
    ("names", "message"),
    [
        (["2", "10"], "from 0 or from 1"),
        (range(1, 1000), "from 0 or from 1"),
        (["0", "1000"], "take 0 to 999"),
        (["0", "1", "old"], "such as 'old'"),
    ],
    ids=named,
)
def test_unclear_numbers_are_refused(tmp_path, names, message):
    with pytest.raises(InputError, match=message):
        build_index(folders(tmp_path, names))


@pytest.mark.parametrize("first", [0, 1])
def test_the_user_can_say_where_the_numbers_start(tmp_path, first):
    arguments = [str(folders(tmp_path, ["65"])), str(tmp_path / "out"), f"--first-label={first}"]
    assert cli.main(["convert", *arguments]) == 0
    assert labels(tmp_path / "out") == {JPEG: 65 - first}


def test_an_arrow_files_classes_get_the_numbers_in_their_names(tmp_path):
    classes = sorted(f"class_{number}" for number in range(12))
    contents = arrow([("a", TENCH, JPEG)], named=False, classes=classes, labels=[2])
    convert(write_files(tmp_path / "in", {"train.arrow": contents}), tmp_path / "out", workers=1)
    assert (classes[2], labels(tmp_path / "out")) == ("class_10", {JPEG: 10})


@pytest.mark.parametrize("form", ["{}", "class_{}"])
def test_shards_whose_numbers_were_sorted_as_text_open_with_a_warning(tmp_path, monkeypatch, form):
    def as_text(classes, *_):
        return {name: label for label, name in enumerate(sorted(classes))}

    dataset = planned(folders(tmp_path, map(form.format, range(12))), tmp_path / "data")
    with monkeypatch.context() as patch:
        patch.setattr("gresbench.data.index.assign_labels", as_text)
        convert(dataset.originals, out := dataset.shards, workers=1)
    stored = json.loads((out / MANIFEST).read_text())
    (out / MANIFEST).write_text(json.dumps(without(without(stored, "checksum"), "shard_sizes")))
    assert open_split(out, "train").images == 12
    assert "sorted as text" in source_notes([dataset])[0]
    with pytest.raises(InputError, match="sorted as text"):
        convert(dataset.originals, out, workers=1)
    right = convert(dataset.originals, tmp_path / "anew", workers=1)
    assert right.fingerprint != stored["fingerprint"]
