"""This gresbench beside an earlier release, in turns. Every ratio is a speed: above 1 is faster.

Both are driven through their commands alone, so any two releases can be compared.
"""

import argparse
import csv
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import conversion
import dry_run
import training
import yaml
from turns import machine, paired

# The shortest steps that any suite has, where the harness's own cost would show first.
SHORT_STEPS = {
    "repeats": 1,
    "targets": {"here": {"device_kind": "cpu", "devices_per_node": 1}},
    "benchmarks": [
        {"suite": "rnn", "model": "gru", "shape": "1x4x64x64", "mode": "inference", "fused": True}
    ],
}


def seconds(python, *arguments, folder=None):
    start = time.perf_counter()
    subprocess.run([python, "-m", *arguments], cwd=folder, check=True, capture_output=True)
    return time.perf_counter() - start


def in_turns(pythons, rounds, measure):
    """What `measure` gives for each Python, in each round. They take turns to go first."""
    for number in range(rounds):
        order = -1 if number % 2 else 1
        with tempfile.TemporaryDirectory() as scratch:
            turns = list(enumerate(pythons))[::order]
            yield [measure(python, Path(scratch, str(side))) for side, python in turns][::order]


def working_folder(python, folder, config):
    seconds(python, "gresbench", "init", folder)
    (folder / "config.yaml").write_text(yaml.safe_dump(config))


def short_steps(python, folder):
    working_folder(python, folder, SHORT_STEPS)
    wall = seconds(python, "gresbench", "run", folder=folder)
    with (folder / "results/default/tables/summary.csv").open() as file:
        return float(next(csv.DictReader(file))["throughput"]), 60 / wall


def planning(python, folder):
    working_folder(python, folder, dry_run.CONFIG)
    options = ("--dry-run", "--executor=slurm", "--jobs=100")
    return dry_run.JOBS / seconds(python, "snakemake", *options, folder=folder)


def outcomes(pythons, arguments):
    rounds = arguments.rounds
    for model in ("resnet50", "trivial"):
        programs = [(python, "-m", "gresbench", "tf-cnn") for python in pythons]
        starters = [lambda p=program, m=model: training.Trainer(p, m) for program in programs]
        rates, launches = zip(
            *(training.race(model, n, *starters) for n in range(rounds)), strict=True
        )
        yield paired(f"Training {model}", rates, "images/s")
        starts = [[60 / launch for launch in pair] for pair in launches]
        yield paired(f"Starting {model}", starts, "a minute")

    runs = list(in_turns(pythons, rounds, short_steps))
    yield paired("A tiny GRU", [[rate for rate, _ in pair] for pair in runs], "sequences/s")
    yield paired("Its whole workflow", [[runs for _, runs in pair] for pair in runs], "a minute")
    yield paired("Dry run", list(in_turns(pythons, rounds, planning)), "jobs/s")

    def report(python, folder):
        return 60 / seconds(python, "gresbench", "report", arguments.run, "--output", folder)

    yield paired("Report", list(in_turns(pythons, rounds, report)), "a minute")

    with tempfile.TemporaryDirectory() as scratch:
        tars = Path(scratch, "tars")
        images = conversion.pack(tars, conversion.read_photos(arguments.photos), 100, 1)

        def convert(python, folder):
            spent = seconds(python, "gresbench", "convert", tars, folder)
            shutil.rmtree(folder)
            return images / spent

        yield paired("Conversion", list(in_turns(pythons, rounds, convert)), "images/s")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("python", help="a Python that has the earlier release installed")
    parser.add_argument("--run", type=Path, required=True, help="a run that both can report on")
    parser.add_argument("--photos", type=Path, required=True, help="JPEGs named <wnid>_<any>.JPEG")
    parser.add_argument("--rounds", type=int, default=4)
    arguments = parser.parse_args()
    print(f"{machine()}, {arguments.rounds} rounds\n")
    print("| Measure | Figures | Ratio (95% interval) | Must reach | Aim |\n|---|---|---|---|---|")
    for outcome in outcomes([sys.executable, arguments.python], arguments):
        print(outcome, flush=True)


if __name__ == "__main__":
    main()
