"""gresbench's PyTorch step and matrix ceiling beside a tuned plain script, in turns.

It uses the first GPU if there is one, and else all CPUs. It needs only PyTorch, NumPy and SciPy.
"""

import argparse
import json
import sys

from turns import PLAYERS, Outcome, Player, machine, paired

from gresbench.machine import gpus

UNITS = {"resnet50_v1.5": "images/s", "bert_base": "tokens/s", "gemm": "GFLOP/s"}
# Precision, batch, and the steps of a turn.
SETTINGS = {
    "gpu": {
        "resnet50_v1.5": ("fp16", 256, 20),
        "bert_base": ("bf16", 32, 30),
        "gemm": ("bf16", 1, 30),
    },
    "cpu": {"resnet50_v1.5": ("fp32", 8, 2), "bert_base": ("fp32", 1, 2), "gemm": ("fp32", 1, 10)},
}
LAMBDA_H100 = 2790  # images/s: ResNet-50 v1.5 in fp16 on one H100 SXM5, by Lambda
H100_AIM = 4000


def race(settings, rounds):
    """Pairs of rates, ours first. The players take turns to go first."""
    commands = [
        (PLAYERS / f"pytorch_{side}.py", json.dumps(settings)) for side in ("ours", "plain")
    ]
    with (
        Player(sys.executable, *commands[0]) as ours,
        Player(sys.executable, *commands[1]) as plain,
    ):
        for player in (ours, plain):  # both compile at once, in a turn that does not count
            print(file=player.process.stdin, flush=True)
        for player in (ours, plain):
            player.until(bool)
        for number in range(rounds):
            order = -1 if number % 2 else 1
            yield [player.turn() for player in (ours, plain)[::order]][::order]


def outcomes(model, kind, arguments):
    precision, batch, steps = SETTINGS[kind][model]
    settings = {"model": model, "kind": kind, "precision": precision, "batch": batch}
    settings |= {"steps": steps, "warmup_steps": 3 * (kind == "gpu"), "compile": arguments.compile}
    pairs = list(race(settings, arguments.rounds))
    name = f"{model}, {precision}" + (f", batch {batch}" + ", compiled" * arguments.compile) * (
        model != "gemm"
    )
    yield paired(name, pairs, UNITS[model], must=0.97, aim=1 if model == "gemm" else 1.1)
    if model == "resnet50_v1.5" and arguments.h100:
        ratios = [ours / LAMBDA_H100 for ours, _ in pairs]
        aim = round(H100_AIM / LAMBDA_H100, 2)
        yield Outcome(f"{name}, beside Lambda's {LAMBDA_H100:,}", ratios, must=1, aim=aim)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", default=list(UNITS), help=", ".join(UNITS))
    parser.add_argument("--rounds", type=int, default=6)
    parser.add_argument("--compile", action="store_true", help="on both sides")
    parser.add_argument("--h100", action="store_true", help="the GPU is an H100 SXM5")
    arguments = parser.parse_args()
    kind = "gpu" if gpus.count() else "cpu"
    print(f"{machine()}, computing on the {kind.upper()}, {arguments.rounds} rounds\n")
    print("| Measure | Figures | Ratio (95% interval) | Must reach | Aim |\n|---|---|---|---|---|")
    for model in arguments.models:
        for outcome in outcomes(model, kind, arguments):
            print(outcome, flush=True)


if __name__ == "__main__":
    main()
