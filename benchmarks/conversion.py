"""CPU time and memory of `gresbench convert` against TFDS' imagenet2012 builder, in turns.

Both convert the same tars, packed from a folder of photographs named <wnid>_<anything>.JPEG.
Start-up is measured on a handful of images and subtracted, as it would vanish on all of ImageNet.
docs/performance.md has the command.
"""

import argparse
import io
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from PIL import Image
from turns import describe_ratios, machine

from gresbench.data.labels import imagenet_labels
from gresbench.data.sample import write_tar
from gresbench.data.walk import TRAIN_TAR, VALIDATION_TAR

BUILD_WITH_TFDS = """
import sys
from gresbench.data.pipeline import offline_tfds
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
    "gresbench": ["-m", "gresbench", "convert"],
    "TFDS": ["-c", BUILD_WITH_TFDS],
}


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
    command = [sys.executable, *CONTENDERS[contender], source, out]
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


def race(scratch, photos, copies, rounds):
    classes = {path.name[:9]: path.read_bytes() for path in sorted(photos.glob("n*.JPEG"))}
    if not classes:
        sys.exit(f"{photos} holds no files such as n01440764_tench.JPEG")
    images = pack(scratch / "many", classes, copies, len(classes))
    images -= pack(scratch / "few", dict([classes.popitem()]), 1, 1)
    net, peak = {name: [] for name in CONTENDERS}, dict.fromkeys(CONTENDERS, 0.0)
    for _ in range(rounds):
        for name in CONTENDERS:
            start_up, _ = usage(name, scratch / "few")
            seconds, megabytes = usage(name, scratch / "many")
            net[name].append(seconds - start_up)
            peak[name] = max(peak[name], megabytes)
    for name in CONTENDERS:
        rate = images / statistics.fmean(net[name])
        print(f"{name}: {rate:,.0f} images per CPU second, at most {peak[name]:,.0f} MB")
    ratios = [ours / peers for ours, peers in zip(*net.values(), strict=True)]
    print(f"CPU time for {images:,} images, gresbench over TFDS: {describe_ratios(ratios)}")


def memory_at_full_count(scratch):
    """Our memory grows with the number of images and not their size, so tiny ones show it."""
    jpeg = io.BytesIO()
    Image.new("RGB", (8, 8)).save(jpeg, "JPEG", optimize=True)
    images = pack(scratch / "full", dict.fromkeys(imagenet_labels(), jpeg.getvalue()), 1282, 50_000)
    print(f"gresbench, {images:,} tiny images: {usage('gresbench', scratch / 'full')[1]:,.0f} MB")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", type=Path)
    parser.add_argument("--copies", type=int, default=15, help="of each photograph")
    parser.add_argument("--rounds", type=int, default=5, help="2 or more")
    arguments = parser.parse_args()

    print(machine())
    with tempfile.TemporaryDirectory() as scratch:
        race(Path(scratch), arguments.photos, arguments.copies, arguments.rounds)
        memory_at_full_count(Path(scratch))


if __name__ == "__main__":
    main()
