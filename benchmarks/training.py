"""Training speed on CPU: `gresbench tf-cnn` against tf_cnn_benchmarks, a step each in turn.

Both programs get the same flags and stay alive. One is paused while the other takes a step, so
whatever else slows the machine slows both alike. docs/performance.md has the command.
"""

import argparse
import os
import re
import signal
import statistics
import subprocess
import sys
import time

from turns import describe_ratios, machine

STEP_LINE = re.compile(r"\d+\timages/sec")


class Contender:
    """A training program that runs only inside `step`."""

    def __init__(self, command, **environment):
        self.process = subprocess.Popen(
            command,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            text=True,
            env=os.environ | {"PYTHONUNBUFFERED": "1", "TF_ENABLE_ONEDNN_OPTS": "1"} | environment,
        )
        self.step()  # start-up and warm-up

    def step(self):
        start = time.perf_counter()
        self.process.send_signal(signal.SIGCONT)
        if not any(STEP_LINE.match(line) for line in self.process.stdout):
            sys.exit(f"ended early; run it alone to see why: {' '.join(self.process.args)}")
        self.process.send_signal(signal.SIGSTOP)
        return time.perf_counter() - start

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()


def race(arguments, model):
    """Seconds per step of a fresh pair of processes: ours, then the peer's."""
    flags = [
        f"--model={model}",
        f"--batch_size={arguments.batch_size}",
        "--device=cpu",
        "--data_format=NHWC",
        "--local_parameter_device=cpu",
        "--optimizer=momentum",
        "--num_warmup_batches=2",
        "--num_batches=1000000",
        "--display_every=1",
    ]
    peer_command = [arguments.peer_python, arguments.peer_script, *flags]
    with (
        Contender([sys.executable, "-m", "gresbench", "tf-cnn", *flags]) as ours,
        Contender(peer_command, TF_USE_LEGACY_KERAS="1") as peer,
    ):
        pairs = [(ours.step(), peer.step()) for _ in range(arguments.steps)]
    return [statistics.fmean(seconds) for seconds in zip(*pairs, strict=True)]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("peer_python", help="a Python with tensorflow and tf-keras")
    parser.add_argument("peer_script", help="the path of tf_cnn_benchmarks.py")
    parser.add_argument("--models", nargs="+", default=["resnet50", "vgg16"])
    parser.add_argument("--batch-size", type=int, default=4)
    parser.add_argument("--steps", type=int, default=8, help="turns in a round")
    parser.add_argument("--rounds", type=int, default=3, help="fresh pairs of processes; 2 or more")
    arguments = parser.parse_args()

    print(machine())
    for model in arguments.models:
        rounds = [race(arguments, model) for _ in range(arguments.rounds)]
        ours, peer = (
            arguments.batch_size / statistics.fmean(side) for side in zip(*rounds, strict=True)
        )
        ratio = describe_ratios([peers / own for own, peers in rounds])
        print(f"{model}: gresbench {ours:.2f}, peer {peer:.2f} images/s: {ratio}", flush=True)


if __name__ == "__main__":
    main()
