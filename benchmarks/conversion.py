"""CPU time of `gresbench convert` against TFDS' imagenet2012 builder and `cp`, in turns.

All take the same tars, packed from a folder of photographs named <wnid>_<anything>.JPEG.
Start-up is measured on a handful of images and subtracted, as it would vanish on all of ImageNet.
Run by itself, it measures our memory at ImageNet's count of images.
"""

import io
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from PIL import Image
from turns import machine, paired

from gresbench.data.labels import imagenet_labels
from gresbench.data.sample import write_tar
from gresbench.data.walk import TRAIN_TAR, VALIDATION_TAR

BUILD_WITH_TFDS = """
import sys
from gresbench.frameworks.tensorflow.pipeline import offline_tfds
tfds = offline_tfds()
config = tfds.download.DownloadConfig(manual_dir=sys.argv[1], try_download_gcs=False)
builder = tfds.builder("imagenet2012", data_dir=sys.argv[2], try_gcs=False)
builder.download_and_prepare(download_config=config)
"""
# A small process in between, since a child's peak memory starts from its parent's.
REPORT_USAGE = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], stdout=sys.stderr, check=True)
usage = resource.getrusage(resource.RUSAGE_CHILDREN)
print(usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e6)
"""
CONTENDERS = {
    "gresbench": [sys.executable, "-m", "gresbench", "convert"],
    "TFDS": [sys.executable, "-c", BUILD_WITH_TFDS],
    "cp": ["cp", "--recursive", "--reflink=never"],
}
COPIES = 15  # of each photograph


def pack(folder, classes, copies, validation_count):
    """Write the two original tars, with each class's one JPEG repeated."""

    def class_tar(synset, jpeg):
        inner = io.BytesIO()
        write_tar(inner, ((f"{synset}_{10**5 + number}.JPEG", jpeg) for number in range(copies)))
        return inner.getvalue()

    folder.mkdir()
    jpegs = list(classes.values())
    with (folder / TRAIN_TAR).open("wb") as file:
        write_tar(file, ((f"{name}.tar", class_tar(name, jpeg)) for name, jpeg in classes.items()))
    with (folder / VALIDATION_TAR).open("wb") as file:
        numbers = range(1, validation_count + 1)
        write_tar(file, ((f"ILSVRC2012_val_{n:08d}.JPEG", jpegs[n % len(jpegs)]) for n in numbers))
    return len(classes) * copies + validation_count


def usage(contender, source):
    """CPU seconds, and peak megabytes of the largest process."""
    out = source.with_name("shards")
    offline = {"NO_GCE_CHECK": "true", "TFDS_DATA_DIR": str(out), "TFDS_CACHE_DIR": str(out)}
    command = [*CONTENDERS[contender], source, out]
    done = subprocess.run(
        [sys.executable, "-c", REPORT_USAGE, *command],
        env=os.environ | offline,
        capture_output=True,
        text=True,
    )
    if done.returncode:
        sys.exit(done.stderr)
    shutil.rmtree(out)
    seconds, megabytes = map(float, done.stdout.split())
    return seconds, megabytes


def read_photos(folder):
    classes = {path.name[:9]: path.read_bytes() for path in sorted(folder.glob("n*.JPEG"))}
    if not classes:
        sys.exit(f"{folder} holds no files such as n01440764_tench.JPEG")
    return classes


def against_tfds_and_cp(arguments):
    classes = read_photos(arguments.photos)
    rates, peak = {name: [] for name in CONTENDERS}, dict.fromkeys(CONTENDERS, 0.0)
    with tempfile.TemporaryDirectory() as scratch:
        many, few = Path(scratch, "many"), Path(scratch, "few")
        images = pack(many, classes, COPIES, len(classes))
        images -= pack(few, dict([classes.popitem()]), 1, 1)
        for _ in range(arguments.rounds):
            for name in CONTENDERS:
                start_up, _ = usage(name, few)
                seconds, megabytes = usage(name, many)
                rates[name].append(images / (seconds - start_up))
                peak[name] = max(peak[name], megabytes)
    print(f"conversion, largest process in MB: {peak}", file=sys.stderr)
    ours, tfds, copy = rates.values()
    unit = "images per CPU-second"
    yield paired("Conversion, over TFDS' builder", list(zip(ours, tfds, strict=True)), unit, must=4)
    pairs = list(zip(copy, ours, strict=True))
    yield paired("`cp` of the same tars, over conversion", pairs, unit, aim=1.5, at_most=True)


def memory_at_full_count():
    """Our memory grows with the number of images and not their size, so tiny ones show it."""
    jpeg = io.BytesIO()
    Image.new("RGB", (8, 8)).save(jpeg, "JPEG", optimize=True)
    with tempfile.TemporaryDirectory() as scratch:
        tars = Path(scratch, "tars")
        images = pack(tars, dict.fromkeys(imagenet_labels(), jpeg.getvalue()), 1282, 50_000)
        print(f"{machine()}: {images:,} tiny images take {usage('gresbench', tars)[1]:,.0f} MB")


if __name__ == "__main__":
    memory_at_full_count()
