"""One set of shards, read by real TensorFlow in each of the ways that users read it."""

import shutil
from dataclasses import replace
from itertools import islice

import numpy as np
import pytest

from gresbench.data.convert import convert
from gresbench.data.labels import imagenet_labels
from gresbench.data.local import staged
from gresbench.data.shards import open_split
from helpers import SEA_SNAKE, TENCH, a_case, imagenet_tars, picture, write_files
from site_copies import everything, legacy_files, planned

pytestmark = pytest.mark.usefixtures("two_devices")

ODD = [picture(), picture(mode="L"), picture(mode="CMYK"), picture(form="PNG"), picture() + b"\0"]


@pytest.fixture(scope="module")
def shards(tmp_path_factory):
    folder = tmp_path_factory.mktemp("readers")
    classes = {
        SEA_SNAKE: {f"{SEA_SNAKE}_{number}.JPEG": data for number, data in enumerate(ODD)},
        TENCH: {f"{TENCH}_cut.JPEG": picture()[:700], f"{TENCH}_0.JPEG": picture(size=(1, 1))},
    }
    tars = imagenet_tars(classes, {"ILSVRC2012_val_00000002.JPEG": picture()})
    convert(write_files(folder / "in", tars), folder / "out", workers=1)
    return (folder / "out").rename(folder / "moved")


def test_tfds_reads_them(shards):
    from gresbench.frameworks.tensorflow.pipeline import offline_tfds

    builder = offline_tfds().builder_from_directory(shards)
    assert {name: split.num_examples for name, split in builder.info.splits.items()} == {
        "train": 6,
        "validation": 1,
    }
    examples = list(builder.as_dataset(split="train").as_numpy_iterator())
    assert {e["file_name"].decode(): (e["label"], e["image/encoded"].shape) for e in examples} == {
        **{f"{SEA_SNAKE}_{number}.JPEG": (65, (36, 48, 3)) for number in range(5)},
        f"{TENCH}_0.JPEG": (0, (1, 1, 3)),
    }
    ((_, label),) = builder.as_dataset(split="validation", as_supervised=True)
    assert label == 970


def test_they_have_the_legacy_keys_with_labels_from_one(shards):
    import tensorflow as tf

    (record,) = tf.data.TFRecordDataset([str(path) for path in shards.glob("validation-*-of-*")])
    features = tf.train.Example.FromString(record.numpy()).features.feature
    found = {
        key: (feature.WhichOneof("kind"), list(getattr(feature, feature.WhichOneof("kind")).value))
        for key, feature in features.items()
    }
    texts = {
        "image/encoded": picture(),
        "image/colorspace": b"RGB",
        "image/format": b"JPEG",
        "image/filename": b"ILSVRC2012_val_00000002.JPEG",
        "file_name": b"ILSVRC2012_val_00000002.JPEG",
        "image/class/synset": b"n09193705",
        "image/class/text": b"n09193705",
    }
    numbers = {"image/height": 36, "image/width": 48, "image/channels": 3}
    numbers |= {"image/class/label": 971, "label": 970}
    assert found == {
        **{key: ("bytes_list", [value]) for key, value in texts.items()},
        **{key: ("int64_list", [value]) for key, value in numbers.items()},
        **{f"image/object/bbox/{e}": ("float_list", []) for e in ("xmin", "xmax", "ymin", "ymax")},
        "image/object/bbox/label": ("int64_list", []),
    }


def batches(folder, count, distortions=False):
    from gresbench.frameworks.tensorflow.pipeline import image_batches

    dataset = image_batches(
        open_split(folder, "train"), 32, a_case(batch=6), distortions=distortions
    )
    return list(islice(dataset.as_numpy_iterator(), count))


@pytest.mark.parametrize("legacy", [False, True])
def test_the_pipeline_gives_every_image_once_an_epoch(shards, tmp_path, legacy):
    if legacy:
        shards = shutil.copytree(shards, tmp_path / "bare", ignore=shutil.ignore_patterns("*.json"))
    assert open_split(shards, "train").images == 6
    for images, labels in batches(shards, 3):
        assert (images.shape, images.dtype) == ((6, 32, 32, 3), np.uint8)
        assert sorted(labels) == [1, 66, 66, 66, 66, 66]


def test_only_distortions_change_colours(shards):
    def colours_of_the_one_pixel_image(**options):
        found = batches(shards, 5, **options)
        return {tuple(images[labels == 1][0, 0, 0]) for images, labels in found}

    assert len(colours_of_the_one_pixel_image()) == 1
    assert len(colours_of_the_one_pixel_image(distortions=True)) == 5


@pytest.mark.parametrize("distortions", [False, True])
def test_a_cnn_case_passes_its_distortions_on(runner, shards, distortions):
    split = open_split(shards, "train")
    found = runner(a_case(batch=6, distortions=distortions), split).real_batches(split)
    colours = {tuple(x[y == 1][0, 0, 0]) for x, y in islice(found.as_numpy_iterator(), 3)}
    assert len(colours) == (3 if distortions else 1)


SEVEN = list(imagenet_labels())[:6] + list(imagenet_labels())[-1:]
LABELS = [1, 2, 3, 4, 5, 6, 1000]


@pytest.fixture(scope="module")
def site(tmp_path_factory, two_devices):
    """Seven images, each of its own class, in three shards of each kind."""
    from gresbench.frameworks.tensorflow.pipeline import offline_tfds

    folder = tmp_path_factory.mktemp("site")
    odd = [*ODD, picture(form="PNG", mode="RGBA"), picture()]  # TFDS repairs only names it knows
    classes = {name: {f"{name}_1.JPEG": data} for name, data in zip(SEVEN, odd, strict=True)}
    validation = {f"ILSVRC2012_val_0000000{number}.JPEG": ODD[2] for number in (1, 2, 3)}
    tars = write_files(folder / "tars", imagenet_tars(classes, validation))
    images = dict(zip(LABELS, odd, strict=True))
    legacy = legacy_files([LABELS[:3], LABELS[3:5], LABELS[5:], []], image=images.get)
    write_files(folder / "legacy" / "train", legacy)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("gresbench.data.convert.shard_count", lambda *_: 3)
        convert(tars, folder / "own", workers=1)
        patch.setenv("TFDS_CACHE_DIR", str(folder / "cache"))
        tfds = offline_tfds()
        settings = tfds.download.DownloadConfig(
            try_download_gcs=False, manual_dir=tars, num_shards=3
        )
        builder = tfds.builder("imagenet2012", data_dir=folder / "tfds", try_gcs=False)
        builder.download_and_prepare(download_config=settings)
    return folder


def labels_of(split, count, *, nodes=1, rank=0):
    from gresbench.frameworks.tensorflow.pipeline import image_batches

    case = replace(a_case(batch=count), nodes=nodes, devices=nodes)
    _, labels = next(image_batches(split, 8, case, rank).as_numpy_iterator())
    return sorted(labels)


@pytest.mark.parametrize("source", ["legacy", "tfds"])
def test_a_sites_tfrecords_are_read_in_place_with_our_labels_and_odd_images(site, tmp_path, source):
    before = everything(site)
    split = open_split(planned(site / source, tmp_path).shards, "train")
    assert labels_of(split, split.images) == LABELS
    assert everything(site) == before


def test_tfds_validation_images_are_read_though_they_are_cmyk(site):
    assert labels_of(open_split(site / "tfds", "validation"), 3) == [66, 231, 971]


@pytest.mark.parametrize("kind", ["own", "legacy", "tfds"])
@pytest.mark.parametrize("nodes", [2, 4], ids=["by files", "by records"])
def test_ranks_read_disjoint_parts_that_cover_the_split(site, kind, nodes):
    split = open_split(site / kind, "train")
    parts = [set(labels_of(split, 21, nodes=nodes, rank=rank)) for rank in range(nodes)]
    assert sorted(label for part in parts for label in part) == LABELS


@pytest.mark.parametrize("kind", ["own", "tfds"])
def test_a_staged_copy_is_read_without_its_original(site, tmp_path, kind):
    original = shutil.copytree(site / kind, tmp_path / "original")
    with staged(open_split(original, "train"), str(tmp_path / "local")) as split:
        shutil.rmtree(original)
        assert labels_of(split, 7) == LABELS
