"""The fused RNN kernel on CPU, against the faster of MXNet's and PyTorch's in each case.

It takes one set of processes whatever --rounds says, so a row's interval is over its shapes.
rnn_relu is left out, as it differs from rnn_tanh only in its activation.
"""

import os
import re
import statistics
import sys

from turns import PLAYERS, Outcome, Player

from gresbench.suites.rnn.catalog import GRIDS

CELLS = ("lstm", "gru", "rnn_tanh")
GROUPS = (
    ("inference", "inference", [*GRIDS["throughput"], *GRIDS["deepspeech2"]]),
    ("inference at batch 1", "inference", GRIDS["latency"]),
    ("training", "training", [*GRIDS["throughput"], *GRIDS["deepspeech2"]]),
)
WIDEST, TURNS, MUST = 1024, 3, 0.95


def race(players, case):
    """Our speed over the faster peer's."""
    turns = [[player.turn(case) for player in players] for _ in range(TURNS)]
    medians = [1000 * statistics.median(column) for column in zip(*turns, strict=True)]
    print("{}: {:.1f} ms, MXNet {:.1f}, PyTorch {:.1f}".format(case, *medians), file=sys.stderr)
    return min(medians[1:]) / medians[0]


def against_mxnet_and_torch(arguments):
    threads = {"OMP_NUM_THREADS": str(len(os.sched_getaffinity(0)))}  # or MXNet takes half
    for title, mode, shapes in GROUPS:
        with (
            Player(sys.executable, PLAYERS / "rnn_ours.py") as ours,
            Player(arguments.mxnet_python, PLAYERS / "rnn_mxnet.py", **threads) as mxnet,
            Player(arguments.torch_python, PLAYERS / "rnn_torch.py", **threads) as torch,
        ):
            for cell in CELLS:
                every = (f"{cell} {mode} {shape}" for shape in shapes if shape.hidden <= WIDEST)
                cases = [case for case in every if re.search(arguments.rnn_cases, case)]
                if len(ratios := [race((ours, mxnet, torch), case) for case in cases]) > 1:
                    yield outcome(f"{cell} {title}, over the faster peer", ratios)


def outcome(title, ratios):
    under = sum(ratio < MUST for ratio in ratios)
    figures = f"{under} of {len(ratios)} shapes under {MUST}x; lowest {min(ratios):.2f}x"
    return Outcome(title, ratios, figures, MUST, 1.2)
