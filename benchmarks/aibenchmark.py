"""AI-Benchmark's tests on CPU: our times against the original runner's, an iteration each in turn.

Each program reports the time that it would score. docs/performance.md has the command.
"""

import argparse
import statistics
import sys

from turns import PLAYERS, Player, describe_ratios, machine

from gresbench.suites.aibenchmark.catalog import TESTS


def race(peer_python, test, turns):
    """Pairs of milliseconds, ours and then the original's, without the first iteration."""
    with (
        Player(sys.executable, PLAYERS / "aibenchmark_ours.py", test) as ours,
        Player(peer_python, PLAYERS / "aibenchmark_original.py", test) as peer,
    ):
        return [(ours.turn(), peer.turn()) for _ in range(1 + turns)][1:]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("peer_python", help="a Python with ai-benchmark, tensorflow and tf-keras")
    parser.add_argument("--sections", nargs="+", type=int, default=[1, 5, 16])
    parser.add_argument("--turns", type=int, default=6, help="timed iterations; 2 or more")
    arguments = parser.parse_args()

    print(machine())
    for test in (test for test in TESTS.values() if test.section.number in arguments.sections):
        pairs = race(arguments.peer_python, test.id, arguments.turns)
        ours, peer = (statistics.fmean(side) for side in zip(*pairs, strict=True))
        ratio = describe_ratios([first / second for first, second in pairs])
        name = f"{test.id} {test.section.title} {test.mode}"
        print(f"{name}: gresbench {ours:.0f}, original {peer:.0f} ms: {ratio}", flush=True)


if __name__ == "__main__":
    main()
