"""PyTorch's input pipeline: what it reads, how its workers fail, and its match with TensorFlow."""

import io
import os
import random
import signal
import sys
from collections import Counter
from contextlib import closing
from itertools import islice
from pathlib import Path
from subprocess import PIPE, Popen

import numpy as np
import pytest
import torch
from PIL import Image
from scipy import stats

from gresbench.core.errors import CaseError, InputError
from gresbench.data import colour_jitter, crops, decoding, record_stream
from gresbench.data.convert import convert
from gresbench.data.shards import Split, open_split
from gresbench.frameworks.pytorch import input_workers
from gresbench.frameworks.pytorch.pipeline import image_batches, record_batches, resize
from helpers import a_case, picture, tiny_imagenet, wait_until, write_files
from site_copies import legacy_files, record, tfds_files

pytestmark = pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")

SEVEN = [[1, 2, 3], [4, 5], [6, 1000], []]
LABELS = [1, 2, 3, 4, 5, 6, 1000]


def split_of(folder, labels=SEVEN, name="train", **more):
    """Not opened in the usual way, which would refuse damage that comes early in a shard."""
    files = legacy_files(labels, split=name, **more)
    write_files(folder, files)
    return Split(folder, name, [folder / file for file in files], sum(map(len, labels)), None)


def take(split, count=1, *, size=8, rank=0, workers=0, jitter=False, **case):
    """The images and the labels of so many batches."""
    batches = image_batches(split, size, a_case(**case), rank, workers=workers, distortions=jitter)
    with closing(batches):
        found = [(x.numpy().copy(), y.tolist()) for x, y in islice(batches, count)]
    return np.concatenate([x for x, _ in found]), [label for _, y in found for label in y]


def encoded(pixels, mode="RGB", form="JPEG", **options):
    Image.fromarray(pixels).convert(mode).save(data := io.BytesIO(), form, **options)
    return data.getvalue()


def scene(mode="RGB", form="JPEG", **options):
    """Coloured patches with soft edges, and noise that antialiasing would smooth."""
    patches = np.asarray(Image.open(io.BytesIO(picture(form="PNG", size=(9, 7)))).resize((120, 90)))
    noise = np.random.default_rng(0).integers(-40, 40, (90, 120, 1))
    return encoded((patches + noise).clip(0, 255).astype(np.uint8), mode, form, **options)


def children():
    pids = (int(path.name) for path in Path("/proc").glob("[0-9]*"))
    return {pid for pid in pids if status_of(pid)[1:2] == [str(os.getpid())]}


def status_of(pid):
    """State, parent and so on. Nothing if the process has gone."""
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    except OSError:
        return []


@pytest.mark.parametrize("workers", [0, 2])
def test_our_shards_give_bytes_and_labels_from_one(tmp_path, workers):
    convert(write_files(tmp_path / "in", tiny_imagenet()), tmp_path / "out", workers=1)
    split = open_split(tmp_path / "out", "train")
    images, labels = next(image_batches(split, 16, a_case(batch=24), 0, workers=workers))
    assert (images.shape, images.dtype, labels.dtype) == ((24, 16, 16, 3), torch.uint8, torch.int64)
    assert Counter(labels.tolist()) == {1: 12, 2: 12}


def test_labels_of_tensorflow_datasets_are_counted_from_one(tmp_path):
    assert take(open_split(write_files(tmp_path, tfds_files()), "train"))[1] == [1, 1, 1, 1]


def test_each_pass_has_every_image_once_in_a_new_order(tmp_path):
    _, labels = take(split_of(tmp_path, [range(1, 31)]), 3, batch=30)
    passes = [labels[start : start + 30] for start in (0, 30, 60)]
    assert all(sorted(one) == list(range(1, 31)) for one in passes)
    assert len({tuple(one) for one in passes}) == 3


def test_shards_and_records_are_shuffled_beyond_the_buffer(tmp_path, monkeypatch):
    monkeypatch.setattr(record_stream, "_SHUFFLE_BUFFER", 4)
    split = split_of(tmp_path, [[label, label + 100] for label in range(1, 41)])
    _, labels = take(split, batch=80)
    assert len(set(labels)) == 80
    assert max(label % 100 for label in labels[:10]) > 20


@pytest.mark.parametrize("workers", [0, 3])
def test_the_seed_decides_the_batches(tmp_path, workers):
    split = split_of(tmp_path)
    first, again, other = (take(split, 3, workers=workers, seed=seed) for seed in (1, 1, 2))
    assert np.array_equal(first[0], again[0]) and first[1] == again[1]
    assert not np.array_equal(first[0], other[0]) and first[1] != other[1]


@pytest.mark.parametrize("devices", [2, 3, 4, 7])
def test_devices_read_disjoint_parts_that_cover_the_split(tmp_path, devices):
    split = split_of(tmp_path)
    parts = [set(take(split, batch=7, devices=devices, rank=rank)[1]) for rank in range(devices)]
    assert sorted(label for part in parts for label in part) == LABELS


def test_more_devices_than_images_are_refused(tmp_path):
    with pytest.raises(InputError, match="fewer images than the 8 devices"):
        image_batches(split_of(tmp_path), 8, a_case(devices=8), 0, workers=0)


@pytest.mark.parametrize(("workers", "batch"), [(2, 5), (5, 2)])
def test_workers_fill_every_place_and_use_all_images_evenly(tmp_path, workers, batch):
    def grey(label):
        return encoded(np.full((8, 8), 20 * label, np.uint8), "L")

    split = split_of(tmp_path, [[1, 2], [3, 4], [5, 6]], image=grey)
    images, labels = take(split, 600 // batch, workers=workers, batch=batch)
    assert (images == 20 * np.array(labels)[:, None, None, None]).all()
    assert Counter(labels) == dict.fromkeys(range(1, 7), 100)


def test_files_are_read_again_on_each_pass(tmp_path):
    batches = image_batches(split_of(tmp_path, [[1, 2]]), 8, a_case(batch=2), 0, workers=0)
    assert sorted(next(batches)[1].tolist()) == [1, 2]
    split_of(tmp_path, [[3, 4]])
    assert sorted(next(batches)[1].tolist()) == [3, 4]
    split_of(tmp_path, [[]])
    with pytest.raises(InputError, match="has lost records"):
        next(batches)


def test_record_batches_are_what_image_batches_reads(tmp_path):
    split = split_of(tmp_path)
    found = [data for batch in islice(record_batches(split, a_case()), 3) for data in batch]
    examples = ({"image/encoded": picture(), "image/class/label": n} for n in take(split, 3)[1])
    assert found == [record(example)[12:-4] for example in examples]


@pytest.mark.parametrize("workers", [1, 5])
def test_workers_keep_two_batches_ahead_and_leave_the_callers_alone(tmp_path, workers):
    (made := tmp_path / "made").touch()

    def examples(*_):
        with made.open("ab", buffering=0) as file:
            for number in range(1000):
                file.write(b".")
                yield np.full((2, 2, 3), number, np.uint8), number

    def made_once_idle(at_least):
        wait_until(lambda: made.stat().st_size >= at_least)
        wait_until(lambda: all(status_of(pid)[0] == "S" for pid in pids))
        return made.stat().st_size

    others = children()
    with closing(input_workers.batches(examples, workers, 10, 2)) as batches:
        pids = children() - others
        assert made_once_idle(20) == 20
        for taken in range(1, 5):
            images, _ = next(batches)
            held = images.clone()
            assert made_once_idle(10 * taken + 20) == 10 * taken + 20
            assert torch.equal(images, held)


@pytest.mark.parametrize("started", [False, True])
def test_workers_end_when_the_batches_are_dropped(tmp_path, started):
    others = children()
    batches = image_batches(split_of(tmp_path), 8, a_case(), 0, workers=2)
    if started:
        next(batches)
    assert len(children() - others) == 2
    del batches
    assert not children() - others


def test_a_killed_worker_is_an_error(tmp_path):
    others = children()
    batches = image_batches(split_of(tmp_path), 8, a_case(), 0, workers=2)
    os.kill(max(children() - others), signal.SIGKILL)
    with pytest.raises(CaseError, match=r"input worker died.*SIGKILL"):
        list(islice(batches, 4))
    assert not children() - others


def test_a_shard_that_a_worker_cannot_open_is_named(tmp_path):
    part = [record_stream.Section(tmp_path / "gone")]
    batches = input_workers.batches(lambda *_: record_stream.endless(part, None), 2, 4, 8)
    with pytest.raises(CaseError, match=r"input worker failed: FileNotFoundError.*gone"):
        next(batches)


CALLER = """
import sys
from pathlib import Path
from gresbench.core.case import Case
from gresbench.data.shards import open_split
from gresbench.frameworks.pytorch.pipeline import image_batches
case = Case(suite="", model="", mode="", precision="", data="", batch_size=4, devices=1, unit="")
next(batches := image_batches(open_split(Path(sys.argv[1]), "train"), 8, case, 0, workers=2))
print(sorted({"tensorflow", "google_crc32c", "google.protobuf"} & set(sys.modules)), flush=True)
input()
"""


@pytest.mark.slow
def test_it_needs_no_tensorflow_and_its_workers_die_with_the_caller(tmp_path):
    split_of(tmp_path)
    with Popen([sys.executable, "-c", CALLER, tmp_path], stdin=PIPE, stdout=PIPE) as caller:
        assert caller.stdout.readline() == b"[]\n"
        caller.kill()
        assert caller.communicate(timeout=60)[0] == b""  # a live worker would hold the pipe open


@pytest.mark.parametrize("workers", [0, 2])
@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (record({"image/encoded": picture()[:640], "image/class/label": 1}), "image data"),
        (record({"image/encoded": picture()[:90], "image/class/label": 1}), "damaged record"),
        (record({"image/encoded": b"text", "image/class/label": 1}), "no known format"),
        (record({"image/encoded": picture(), "image/class/label": 1001}), "its label is 1001"),
        (record({"image/encoded": picture()}), "a number under 'image/class/label'"),
        (record({"a": 1})[:12] + b"\xff" * (len(record({"a": 1})) - 12), "not a tf.train.Example"),
        (record({"image/encoded": picture()})[:-9], "truncated"),
    ],
    ids=["cut image", "cut header", "no image", "label", "no label", "no example", "cut shard"],
)
def test_a_damaged_record_is_an_error_that_names_its_place(tmp_path, workers, damage, cause):
    split = split_of(tmp_path, [[1, 2]])
    whole = split.shards[0].read_bytes()
    split.shards[0].write_bytes(whole + damage)
    with pytest.raises(InputError, match=cause) as raised:
        take(split, 3, workers=workers)
    assert str(split.shards[0]) in str(raised.value)
    assert f"at byte {len(whole):,}" in str(raised.value)


JPEGS = {
    "4:2:0": scene(),
    "4:4:4": scene(subsampling=0),
    "progressive": scene(progressive=True),
    "restart markers": scene(restart_marker_rows=1),
    "greyscale": scene("L"),
    "CMYK": scene("CMYK"),
    "stray byte": scene() + b"\0",
    "padded marker": scene()[:2] + b"\xff" + scene()[2:],
}


@pytest.mark.parametrize("kind", JPEGS)
def test_stopping_below_the_crop_changes_no_pixel(kind):
    whole = np.asarray(Image.open(io.BytesIO(JPEGS[kind])).convert("RGB"))
    for rows in range(1, 91):
        found = decoding.decode_crop(
            memoryview(JPEGS[kind]), lambda *_, n=rows: crops.Box(0, 3, n, 99)
        )
        assert np.array_equal(found[:, :, None].view(np.uint8)[:, :, :3], whole[:rows, 3:102])


@pytest.mark.parametrize("size", [(1, 1), (1, 40), (40, 1)])
def test_the_thinnest_images_are_read(tmp_path, size):
    line = encoded(np.full((*size, 3), 200, np.uint8))
    images, _ = take(split_of(tmp_path, [[1]], image=lambda _: line), batch=8)
    assert (images == 200).all()


def test_half_of_the_images_are_flipped(tmp_path):
    ramp = encoded(np.tile(np.arange(0, 240, 6, np.uint8), (30, 1)))
    images, _ = take(split_of(tmp_path, [[1]], image=lambda _: ramp), batch=400)
    assert 160 < (images[:, 0, 0, 0] > images[:, 0, -1, 0]).sum() < 240


@pytest.fixture(scope="module")
def tensorflow_pipeline(two_devices):
    from gresbench.frameworks.tensorflow import pipeline

    return pipeline


def difference(ours, theirs):
    return np.abs(ours.astype(int) - np.asarray(theirs))


@pytest.mark.parametrize(("size", "mode"), [(32, "RGB"), (150, "RGB"), (64, "P"), (64, "L")])
def test_resizing_is_tensorflows_but_for_rounding(tensorflow_pipeline, size, mode):
    import tensorflow as tf

    data = scene(mode, "PNG")
    ours = resize(decoding.decode_crop(memoryview(data), lambda *s: crops.Box(0, 0, *s)), size)
    theirs = tensorflow_pipeline._resize(tf.io.decode_png(data, channels=3), size)
    assert difference(ours, theirs).max() <= 1.05


def test_validation_images_are_tensorflows_odd_ones_too(tensorflow_pipeline, tmp_path):
    odd = [*JPEGS.values(), scene(form="PNG"), scene("RGBA", "PNG")]
    split = split_of(tmp_path, [range(len(odd))], "validation", image=odd.__getitem__)
    ours, labels = take(split, size=32, batch=len(odd))
    theirs = tensorflow_pipeline.image_batches(split, 32, a_case(batch=len(odd)))
    images, their_labels = next(theirs.as_numpy_iterator())
    assert labels == their_labels.tolist()
    errors = difference(ours, images).mean(axis=(1, 2, 3))
    assert errors[: len(JPEGS)].max() < 1.5  # TensorFlow's inverse DCT is the fast, rougher one
    assert errors.max() < 3.5  # it turns a PNG into a JPEG first


@pytest.mark.parametrize("shape", [(375, 500), (500, 200), (30, 900)])
def test_random_crops_are_distributed_as_tensorflows(tensorflow_pipeline, monkeypatch, shape):
    import tensorflow as tf

    monkeypatch.setattr(tf.io, "decode_and_crop_jpeg", lambda _, window, channels: window)
    jpegs = tf.data.Dataset.from_tensors(picture(size=shape[::-1])).repeat()
    theirs = next(jpegs.map(tensorflow_pipeline._random_crop).batch(4000).as_numpy_iterator())
    rng = random.Random(0)
    ours = np.array([crops.random_box(rng, *shape) for _ in theirs])

    def measures(boxes):
        return *boxes.T, boxes[:, 2] * boxes[:, 3], boxes[:, 2] / boxes[:, 3]

    for pair in zip(measures(ours), measures(theirs), strict=True):
        assert stats.ks_2samp(*pair, method="asymp").statistic < 0.065  # by chance, 1 in 10 million


def test_colour_jitter_is_tensorflows(tensorflow_pipeline, monkeypatch):
    """Each of TensorFlow's draws is replaced by ours, scaled from the range that it asks for."""
    import tensorflow as tf

    def uniform(low, high):
        return twin.uniform(low, high)

    image = tf.image
    draws = {
        "brightness": lambda x, most: image.adjust_brightness(x, uniform(-most, most)),
        "saturation": lambda x, *ends: image.adjust_saturation(x, uniform(*ends)),
        "hue": lambda x, most: image.adjust_hue(x, uniform(-most, most)),
        "contrast": lambda x, *ends: image.adjust_contrast(x, uniform(*ends)),
    }
    for name, draw in draws.items():
        monkeypatch.setattr(image, f"random_{name}", draw)
    pixels = np.random.default_rng(0).integers(0, 256, (24, 24, 3), np.uint8)
    pixels[:4] //= 10  # these go below black
    pixels[4] = pixels[4, :, :1]  # and these have no hue
    rng, twin = random.Random(0), random.Random(0)
    for _ in range(30):
        theirs = tensorflow_pipeline._jitter_colour(tf.constant(pixels, tf.float32))
        ours = colour_jitter.apply(pixels, colour_jitter.draw(rng))
        assert difference(ours, theirs).max() < 1.01


@pytest.mark.parametrize(("jitter", "colours"), [(False, 1), (True, 6)])
def test_only_distortions_change_colours(tmp_path, jitter, colours):
    split = split_of(tmp_path, [[1]], image=lambda _: picture(size=(1, 1)))
    images, _ = take(split, batch=6, workers=2, jitter=jitter)
    assert len({tuple(image[0, 0]) for image in images}) == colours
