"""gresbench's text generation beside Hugging Face transformers' `generate`, in turns.

It uses the first GPU if there is one, and else all CPUs. A turn is whole requests: prefill and
greedy decoding, on the same architecture with random weights.
"""

import argparse
import json
import sys
from contextlib import ExitStack

from turns import PLAYERS, Outcome, Player, machine, paired

from gresbench.machine import gpus
from gresbench.suites.llm.catalog import MODELS, Shape

SMALL = Shape(4, 512, 8, 2, 64, 1536, 8192, tied=False)
KEYS = ("shape", "precision", "prompt_tokens", "output_tokens", "requests")
SETTINGS = {
    "gpu": (str(MODELS["llama_1b"]), "bf16", 1024, 128, 1),
    "cpu": (str(SMALL), "fp32", 128, 64, 2),
    "h100": (str(MODELS["llama_8b"]), "bf16", 1024, 128, 3),
}
RIVALS = {"default": "its default", "best": "static cache, compiled"}
H100_MUST, H100_AIM = 0.6, 0.75  # of the rated memory bandwidth


def player(side, settings, *more):
    script = PLAYERS / f"generation_{side}.py"
    return Player(sys.executable, script, json.dumps(settings), *more)


def against_transformers(settings, rounds):
    with ExitStack() as stack:
        players = [stack.enter_context(player("ours", settings, "throughput"))]
        players += [stack.enter_context(player("transformers", settings, way)) for way in RIVALS]
        for each in players:  # all compile at once, in a turn that does not count
            print(file=each.process.stdin, flush=True)
        for each in players:
            each.until(bool)
        rates = []
        for number in range(rounds):
            order = -1 if number % 2 else 1
            rates.append([each.turn() for each in players[::order]][::order])
    for place, rival in enumerate(RIVALS.values(), 1):
        name = f"Generation, {settings['precision']}, batch {settings['batch']}"
        pairs = [(turn[0], turn[place]) for turn in rates]
        yield paired(f"{name}, beside transformers ({rival})", pairs, "tokens/s", must=1, aim=1.3)


def against_bandwidth(settings, rounds):
    with player("ours", settings, "bandwidth_share") as ours:
        shares = [ours.turn() for _ in range(rounds)]
    yield Outcome(
        f"llama_8b decoding, bf16, batch {settings['batch']}, over the rated memory bandwidth",
        shares,
        must=H100_MUST,
        aim=H100_AIM,
    )


def parse():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=6)
    parser.add_argument("--batch", type=int, default=1)
    parser.add_argument("--h100", action="store_true", help="also llama_8b; the GPU is an H100")
    arguments = parser.parse_args()
    if arguments.rounds < 2 or arguments.batch < 1:
        parser.error("--rounds must be 2 or more, and --batch 1 or more")
    if arguments.h100 and not gpus.count():
        parser.error("--h100 needs a GPU, and this machine has none")
    return arguments


def main():
    arguments = parse()
    kind = "gpu" if gpus.count() else "cpu"

    def settings(name, batch):
        return dict(zip(KEYS, SETTINGS[name], strict=True), kind=kind, batch=batch)

    print(f"{machine()}, computing on the {kind.upper()}, {arguments.rounds} rounds\n")
    print("| Measure | Figures | Ratio (95% interval) | Must reach | Aim |\n|---|---|---|---|---|")
    for outcome in against_transformers(settings(kind, arguments.batch), arguments.rounds):
        print(outcome, flush=True)
    if arguments.h100:
        print(*against_bandwidth(settings("h100", 1), arguments.rounds))


if __name__ == "__main__":
    main()
