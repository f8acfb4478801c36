"""python benchmarks/growth.py [SCALE [import|report]]: how those grow with ten times their input.

SCALE multiplies every size. 0.02 is enough to see that this program works.
"""

import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))

import turns

import fleet

FACTOR, ROUNDS = 10, 3
TARGETS, REPEATS = 12, 3
MODELS = ("resnet50", "resnet152", "vgg16", "inception3", "alexnet")
NOISE = (
    "2020-03-11 09:14:07.399529: I tensorflow/stream_executor/dso_loader.cc:44] Opened a library"
)


def log(number):
    """One run of tf_cnn_benchmarks, with its command, in 120 lines."""
    model, rate = MODELS[number % len(MODELS)], 300 + number / 100
    lines = [f"+ python tf_cnn_benchmarks.py --model={model} --batch_size=64 --use_fp16"]
    lines += [NOISE] * 97
    lines += ["Created device /device:GPU:0 with 9 MB memory:  -> device: 0, name: Acme G1, pci"]
    lines += ["TensorFlow:  2.4", f"Model:       {model}", "Dataset:     imagenet (synthetic)"]
    lines += ["Mode:        training", "Batch size:  64 global", "64 per device"]
    lines += ["Num batches: 100", "Devices:     ['/gpu:0']", "==========", "Running warm up"]
    lines += [f"{n}0\timages/sec: {rate:.1f} +/- 0.1 (jitter = 0.2)\t7.900" for n in range(1, 11)]
    return "\n".join([*lines, f"total images/sec: {rate:.2f}", ""])


def importing(path):
    return ["import", path, "--into", path.with_name("run")]


def long_log(folder, runs):
    (path := folder / "job.log").write_text("".join(map(log, range(runs))))
    return importing(path)


def many_logs(folder, count):
    (logs := folder / "logs").mkdir()
    for number in range(count):
        (logs / f"{number}.log").write_text(log(number))
    return importing(logs)


def long_table(folder, count):
    rows = (
        f"{MODELS[n % len(MODELS)]},training,Acme G{n // 100},{2 ** (n % 4)},64,{300 + n / 10}\n"
        for n in range(count)
    )
    (path := folder / "table.csv").write_text("Model,Mode,GPU,GPUs,Batch,Img/s\n" + "".join(rows))
    return importing(path)


def records(folder, cases):
    sizes = {"targets": TARGETS, "case_count": cases, "steps": 300, "packages": 120}
    return ["report", fleet.write(folder / "measured", **sizes)]


TASKS = (  # with the usual size
    ("import of one log", "runs", long_log, 200),
    ("import of a folder", "logs", many_logs, 200),
    ("import of a table", "rows", long_table, 1000),
    ("report", f"cases of {TARGETS * REPEATS} records", records, 28),
)


def timed(folder, arguments):
    """Seconds, and the most megabytes."""
    shutil.rmtree(folder / "run", ignore_errors=True)
    start = time.perf_counter()
    command = [sys.executable, "-m", "gresbench", *map(str, arguments)]
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0
    return time.perf_counter() - start, usage.ru_maxrss / 1024


scale = float(sys.argv[1]) if sys.argv[1:] else 1
print(turns.machine())
for title, things, write, usual in TASKS:
    if sys.argv[2:] and not title.startswith(sys.argv[2]):
        continue
    sizes = [max(1, round(scale * usual)) * factor for factor in (1, FACTOR)]
    with tempfile.TemporaryDirectory() as small, tempfile.TemporaryDirectory() as large:
        folders = (Path(small), Path(large))
        inputs = [(at, write(at, size)) for at, size in zip(folders, sizes, strict=True)]
        rounds = [[timed(*each) for each in inputs] for _ in range(ROUNDS)]
    for size, measured in zip(sizes, zip(*rounds, strict=True), strict=True):
        seconds, megabytes = zip(*measured, strict=True)
        cost = f"{statistics.median(seconds):.1f} s, {max(megabytes):.0f} MB"
        print(f"{title}, {size:,} {things}: {cost}")
    growth = turns.describe_ratios([large[0] / small[0] for small, large in rounds])
    print(f"{title}: {FACTOR}x the input takes {growth} the time", flush=True)
