"""PyTorch's real-data input, against a plain DataLoader over the same JPEGs as files."""

import argparse
import contextlib
import os
import sys
import tempfile
from pathlib import Path

from conversion import pack, read_photos
from turns import PLAYERS, Player, machine, paired

from gresbench.data.convert import convert

COPIES = 10


def prepare(photos, scratch):
    """The same images twice: as shards, and as a folder for each class."""
    tars, shards, files = (scratch / name for name in ("tars", "shards", "files"))
    pack(tars, photos, COPIES, 1)
    with contextlib.redirect_stdout(sys.stderr):
        convert(tars, shards, workers=1)
    for synset, jpeg in photos.items():
        (files / synset).mkdir(parents=True)
        for number in range(COPIES):
            (files / synset / f"{number}.JPEG").write_bytes(jpeg)
    return shards, files


def rates(ours, theirs, workers, rounds):
    """Pairs of images/s. The players take turns to go first, and the first round is a warm-up."""
    for number in range(1 + rounds):
        order = -1 if number % 2 else 1
        pair = [1 / player.turn(workers) for player in (ours, theirs)[::order]][::order]
        if number:
            yield pair


def outcomes(arguments):
    cpus = sorted(os.sched_getaffinity(0))[: arguments.workers]
    with tempfile.TemporaryDirectory() as scratch:
        shards, files = prepare(read_photos(arguments.photos), Path(scratch))
        with (
            Player(sys.executable, PLAYERS / "input_ours.py", shards, cpus=cpus) as ours,
            Player(sys.executable, PLAYERS / "input_dataloader.py", files, cpus=cpus) as theirs,
        ):
            for workers, title in (
                (0, "PyTorch input on one core, over a DataLoader"),
                (len(cpus), f"The same with {len(cpus)} workers on {len(cpus)} CPUs"),
            ):
                pairs = list(rates(ours, theirs, workers, arguments.rounds))
                yield paired(title, pairs, "images/s", must=1, aim=1.5)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--photos", type=Path, required=True, help="JPEGs named <wnid>_<any>.JPEG")
    parser.add_argument("--rounds", type=int, default=8)
    parser.add_argument("--workers", type=int, default=2, help="for the second row, a CPU each")
    arguments = parser.parse_args()
    print(f"{machine()}, {arguments.rounds} rounds\n")
    print("| Measure | Figures | Ratio (95% interval) | Must reach | Aim |\n|---|---|---|---|---|")
    for outcome in outcomes(arguments):
        print(outcome, flush=True)


if __name__ == "__main__":
    main()
