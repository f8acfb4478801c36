"""Fused RNN inference on CPU: gresbench against MXNet 1.9's fused operator, in turns.

docs/performance.md has the command.
"""

import argparse
import os
import statistics
import sys
from pathlib import Path

from turns import Player, describe_ratios, machine

PLAYERS = Path(__file__).with_name("players")
CASES = (("lstm", "64x25x512x512"), ("gru", "64x25x512x512"), ("rnn_tanh", "20x300x800x800"))


def race(peer_python, cell, shape, turns):
    """Seconds per pass of a fresh pair of processes: ours, then the peer's."""
    threads = str(len(os.sched_getaffinity(0)))  # left to itself, MXNet takes half of the CPUs
    with (
        Player(sys.executable, PLAYERS / "rnn_ours.py", cell, shape) as ours,
        Player(peer_python, PLAYERS / "rnn_mxnet.py", cell, shape, OMP_NUM_THREADS=threads) as peer,
    ):
        _, *pairs = [(ours.turn(), peer.turn()) for _ in range(1 + turns)]
    return [statistics.median(seconds) for seconds in zip(*pairs, strict=True)]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("peer_python", help="a Python with mxnet 1.9.1 and numpy 1.26")
    parser.add_argument("--turns", type=int, default=15, help="in a round, after one to warm up")
    parser.add_argument("--rounds", type=int, default=6, help="fresh pairs of processes; 2 or more")
    arguments = parser.parse_args()

    print(machine())
    for cell, shape in CASES:
        rounds = [
            race(arguments.peer_python, cell, shape, arguments.turns)
            for _ in range(arguments.rounds)
        ]
        batch = int(shape.partition("x")[0])
        ours, peer = (batch / statistics.fmean(side) for side in zip(*rounds, strict=True))
        ratio = describe_ratios([peers / own for own, peers in rounds])
        print(f"{cell} {shape}: gresbench {ours:.0f}, MXNet {peer:.0f} sequences/s: {ratio}")


if __name__ == "__main__":
    main()
