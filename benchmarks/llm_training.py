"""The llm suite's training step beside transformers' Llama, on the same model, in turns.

It uses the first GPU if there is one (with bf16, and 16 GB), and else all CPUs.
"""

import argparse
import json
import statistics
import sys
from dataclasses import asdict

from turns import PLAYERS, Outcome, Player, machine, paired

from gresbench.machine import gpus
from gresbench.suites.llm.catalog import MODELS, Shape

# Both are llama_1b in small: its heads in groups of four, and a fifth of the weights in the head.
SETTINGS = {
    "gpu": {
        "shape": asdict(Shape(8, 1024, 16, 4, 64, 4096, 32_000, tied=True)),
        "precision": "bf16",
        "batch": 4,
        "sequence_length": 2048,
        "warmup_steps": 3,
        "steps": 20,
    },
    "cpu": {
        "shape": asdict(Shape(4, 256, 4, 1, 64, 1024, 4000, tied=True)),
        "precision": "fp32",
        "batch": 2,
        "sequence_length": 512,
        "warmup_steps": 0,
        "steps": 3,
    },
}
ON_H100 = {"shape": asdict(MODELS["llama_1b"]), "sequence_length": 4096, "compile": True}
H100_TFLOPS, MFU_NEEDED, MFU_AIM = 989, 0.35, 0.45


def player(side, settings):
    return Player(sys.executable, PLAYERS / f"llm_training_{side}.py", json.dumps(settings))


def race(settings, rounds):
    """Pairs of rates, ours first. The players take turns to go first."""
    with player("ours", settings) as ours, player("transformers", settings) as theirs:
        for each in (ours, theirs):  # both compile at once, in a turn that does not count
            print(file=each.process.stdin, flush=True)
        for each in (ours, theirs):
            each.until(bool)
        for number in range(rounds):
            order = -1 if number % 2 else 1
            yield [each.turn() for each in (ours, theirs)[::order]][::order]


def beside_transformers(settings, rounds):
    name = f"Training {Shape(**settings['shape']).parameters / 1e6:.0f}M weights"
    name += f", {settings['precision']}" + ", compiled" * settings["compile"]
    return paired(name, list(race(settings, rounds)), "tokens/s", must=1, aim=1.3)


def mfu_on_h100(settings, rounds):
    with player("ours", settings) as ours:
        _compiling, *rates = (ours.turn() for _ in range(1 + rounds))
    flops = Shape(**settings["shape"]).training_flops_per_token(settings["sequence_length"])
    mfus = [rate * flops / (H100_TFLOPS * 1e12) for rate in rates]
    rate, mean_mfu = map(statistics.harmonic_mean, (rates, mfus))
    return Outcome(
        f"llama_1b, bf16, compiled, beside {MFU_NEEDED:.0%} MFU",
        [mfu / MFU_NEEDED for mfu in mfus],
        f"{rate:,.0f} tokens/s, {mean_mfu:.1%} MFU",
        must=1,
        aim=round(MFU_AIM / MFU_NEEDED, 2),
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=8)
    parser.add_argument("--compile", action="store_true", help="on both sides")
    parser.add_argument("--h100", action="store_true", help="also llama_1b's MFU, on an H100 SXM5")
    arguments = parser.parse_args()
    kind = "gpu" if gpus.count() else "cpu"
    if arguments.rounds < 2:
        parser.error("an interval needs at least 2 rounds")
    if arguments.h100 and kind == "cpu":
        parser.error("--h100 needs a GPU, and this machine has none")
    settings = SETTINGS[kind] | {"kind": kind, "compile": arguments.compile}
    print(f"{machine()}, computing on the {kind.upper()}, {arguments.rounds} rounds\n")
    print("| Measure | Figures | Ratio (95% interval) | Must reach | Aim |\n|---|---|---|---|---|")
    print(beside_transformers(settings, arguments.rounds), flush=True)
    if arguments.h100:
        print(mfu_on_h100(settings | ON_H100, arguments.rounds))


if __name__ == "__main__":
    main()
