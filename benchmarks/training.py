"""Training on CPU, by `gresbench tf-cnn`: against tf_cnn_benchmarks, and against ideal scaling.

The programs get the same flags and stay alive. One is paused while the other takes its steps, so
whatever else slows the machine slows both alike.
"""

import os
import re
import statistics
import sys
import time
from contextlib import ExitStack

from turns import Outcome, Player, paired

OURS = (sys.executable, "-m", "gresbench", "tf-cnn")
# The batch, the steps in a turn, and the turns in a round.
MODELS = {
    "resnet50": (4, 1, 12),
    "vgg16": (4, 1, 6),
    "inception3": (4, 1, 8),
    "alexnet": (32, 1, 6),
    "trivial": (32, 20, 10),
}
STEP_LINE = re.compile(r"\d+\timages/sec")


class Trainer(Player):
    def __init__(self, program, model, *flags, **more):
        batch, steps, _ = MODELS[model]
        self._images = batch * steps
        start = time.perf_counter()
        super().__init__(
            *(*program, f"--model={model}", f"--batch_size={batch}", "--optimizer=momentum"),
            *("--device=cpu", "--data_format=NHWC", "--local_parameter_device=cpu"),
            *(
                "--num_warmup_batches=2",
                "--num_batches=1000000",
                f"--display_every={steps}",
                *flags,
            ),
            TF_ENABLE_ONEDNN_OPTS="1",
            **more,
        )
        self.until(lambda line: line.startswith("Done warm up"))
        self.launch_seconds = time.perf_counter() - start
        for _ in range(1 + (steps > 1)):  # both print step 1, whatever --display_every says
            self.until(STEP_LINE.match)

    def rate(self):
        """Images a second, on each device, over one turn."""
        start = time.perf_counter()
        self.until(STEP_LINE.match)
        return self._images / (time.perf_counter() - start)


def race(model, number, *starters):
    """The rate and the launch time of each of a fresh set of processes, in round `number`."""
    order = -1 if number % 2 else 1
    with ExitStack() as stack:
        trainers = [stack.enter_context(start()) for start in starters[::order]][::order]
        turns = [[trainer.rate() for trainer in trainers] for _ in range(MODELS[model][2])]
    rates = [statistics.harmonic_mean(column) for column in zip(*turns, strict=True)]
    return rates, [trainer.launch_seconds for trainer in trainers]


def against_tf_cnn(arguments):
    peer, networks = (arguments.tf_python, arguments.tf_cnn), []
    for program, more in ((OURS, {}), (peer, {"TF_USE_LEGACY_KERAS": "1"})):
        with Trainer(program, "trivial", **more):  # so that no timed launch reads a cold disk
            pass
    for model in arguments.models:
        rounds = [
            race(
                model,
                number,
                lambda model=model: Trainer(OURS, model),
                lambda model=model: Trainer(peer, model, TF_USE_LEGACY_KERAS="1"),
            )
            for number in range(arguments.rounds)
        ]
        targets = {"must": 1.1, "aim": 2} if model == "trivial" else {"must": 0.97}
        title = f"{model}, batch {MODELS[model][0]}, over tf_cnn_benchmarks"
        yield (outcome := paired(title, [rates for rates, _ in rounds], "images/s", **targets))
        networks += [outcome.ratios] * (model != "trivial")
        if model == "resnet50":
            launches = [seconds for _, seconds in rounds]
            ours, theirs = (statistics.fmean(side) for side in zip(*launches, strict=True))
            sooner = [other / seconds for seconds, other in launches]
            figures = f"{ours:.1f} against {theirs:.1f} s"
            yield Outcome("resnet50, sooner to its first timed step", sooner, figures, 1.2, 2)
    if len(networks) > 1:
        means = [statistics.geometric_mean(column) for column in zip(*networks, strict=True)]
        yield Outcome(f"Geometric mean of the {len(networks)} networks", means, must=1, aim=1.3)


def against_ideal(arguments):
    """Two devices that exchange nothing show what the machine itself allows."""
    first, second, *_ = sorted(os.sched_getaffinity(0))

    def on(cpus, update):
        flags = (f"--num_gpus={len(cpus)}", f"--variable_update={update}")
        return lambda: Trainer(OURS, "resnet50", *flags, cpus=cpus)

    both = [first, second]
    starters = on([first], "replicated"), on(both, "replicated"), on(both, "independent")
    rounds = [race("resnet50", number, *starters)[0] for number in range(arguments.rounds)]
    unit = "images/s a device"
    title = "resnet50, 2 devices on 2 cores, over 1 on 1"
    yield paired(title, [(two, one) for one, two, _ in rounds], unit, must=0.85, aim=0.95)
    yield paired("The same, exchanging nothing", [(apart, one) for one, _, apart in rounds], unit)
