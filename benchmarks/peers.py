"""gresbench beside each peer, in turns, as the table of docs/performance.md. Keep the machine idle.

A peer's Python is given by path, or else installed by package name below --environments.
"""

import argparse
import subprocess
import sys
from importlib import metadata
from pathlib import Path

import conversion
import dry_run
import pipeline
import rnn
import training
from turns import machine

# Each with the options that it needs.
MEASURES = {
    "training": (training.against_tf_cnn, ["tf_cnn", "tf_python"]),
    "pipeline": (pipeline.against_tf_cnn, ["tf_cnn", "photos", "tf_python"]),
    "conversion": (conversion.against_tfds_and_cp, ["photos"]),
    "rnn": (rnn.against_mxnet_and_torch, ["mxnet_python", "torch_python"]),
    "scaling": (training.against_ideal, []),
    "dry-run": (dry_run.against_trivial_jobs, []),
}
TENSORFLOW = metadata.version("tensorflow")
PACKAGES = {
    "tf_python": [f"tensorflow=={TENSORFLOW}", f"tf-keras=={TENSORFLOW.rpartition('.')[0]}.*"],
    "mxnet_python": ["mxnet==1.9.1", "numpy==1.26.4"],
    "torch_python": ["torch==2.13.0", "numpy"],
}


def flag(option):
    return f"--{option.replace('_', '-')}"


def install(folder, packages):
    python = folder / "bin" / "python"
    if not python.exists():
        subprocess.run([sys.executable, "-m", "venv", folder], check=True)
    subprocess.run([python, "-m", "pip", "install", "--quiet", *packages], check=True)
    return python


def parse():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=MEASURES, default=list(MEASURES))
    parser.add_argument("--rounds", type=int, default=4, help="fresh pairs of processes; 2 or more")
    parser.add_argument("--tf-cnn", type=Path, help="the path of tf_cnn_benchmarks.py")
    parser.add_argument("--photos", type=Path, help="a folder of JPEGs named <wnid>_<any>.JPEG")
    parser.add_argument("--environments", type=Path, help="where to install the Pythons not given")
    for option, packages in PACKAGES.items():
        parser.add_argument(flag(option), help=f"a Python with {' and '.join(packages)}")
    parser.add_argument("--models", nargs="+", default=list(training.MODELS), help="for training")
    parser.add_argument("--rnn-cases", default="", help="a pattern, such as 'gru training 16x'")
    arguments = parser.parse_args()
    if arguments.rounds < 2:
        parser.error("an interval needs 2 or more --rounds")
    for name in arguments.only:
        for option in (needed for needed in MEASURES[name][1] if not getattr(arguments, needed)):
            if option not in PACKAGES or not arguments.environments:
                parser.error(
                    f"{name} needs {flag(option)}" + " or --environments" * (option in PACKAGES)
                )
            setattr(arguments, option, install(arguments.environments / option, PACKAGES[option]))
    return arguments


def main():
    arguments = parse()
    print(f"{machine()}, TensorFlow {TENSORFLOW}, {arguments.rounds} rounds\n")
    print("| Measure | Figures | Ratio (95% interval) | Must reach | Aim |\n|---|---|---|---|---|")
    for name in arguments.only:
        for outcome in MEASURES[name][0](arguments):
            print(outcome, flush=True)


if __name__ == "__main__":
    main()
