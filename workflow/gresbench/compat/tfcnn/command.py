"""Runs one tf_cnn_benchmarks command line in this process."""

import os
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from gresbench.compat.tfcnn import flags, launchers, log, usage
from gresbench.core import files
from gresbench.core.errors import CaseError, InputError, tell
from gresbench.core.interfaces import DeviceRequest
from gresbench.core.plurals import counted
from gresbench.data.shards import Split, open_split
from gresbench.frameworks.tensorflow import open_session
from gresbench.machine import cpus
from gresbench.measure import timer
from gresbench.suites.cnn import SUITE, catalog
from gresbench.suites.cnn.options import CnnOptions

if TYPE_CHECKING:
    from gresbench.frameworks.tensorflow.devices import Devices
    from gresbench.suites.cnn.tensorflow import Classifier


def main(arguments: list[str]) -> None:
    if help_text := usage.asked_for(arguments):
        print(help_text)
        return
    request = flags.parse(arguments, launchers.detect(os.environ))
    for remark in request.remarks:
        tell(remark)
    if request.only_check:
        return
    split = None
    if request.data_dir:
        split = open_split(request.data_dir, "validation" if request.evaluate else "train")
    if request.case.training and request.case.train_dir:
        files.make_writable_folder(Path(request.case.train_dir), "--train_dir")
    os.environ.update(request.variables)
    benchmark(request, _open_devices(request), split)


def _open_devices(request: flags.Request) -> "Devices":
    """This loads TensorFlow, which takes seconds, so checks that can do without it come first."""
    case, kind, count = request.case, request.device_kind, request.case.devices
    cores = cpus.usable_cores()
    shares = cpus.deal(cores, count, cpus.fair_share(cores, count)) if kind == "cpu" else []
    if shares is None:
        raise InputError(f"--num_gpus={count} with --device=cpu needs at least {count} CPUs")
    if shares and request.intra_threads > len(shares[0]):
        tell(
            f"--num_intra_threads={request.intra_threads} is more than a device's "
            f"{counted(len(shares[0]), 'CPU')}, which may lower the figure"
        )
    wanted = DeviceRequest(kind, count, cpus=shares, settings=SUITE.settings[case.framework])
    try:
        return open_session(case, wanted, intra=request.intra_threads, inter=request.inter_threads)
    except CaseError as error:
        raise CaseError(error.status, f"{error}. To measure CPUs, pass --device=cpu") from None


def build(request: flags.Request, devices: "Devices", split: Split | None) -> "Classifier":
    from gresbench.suites.cnn.tensorflow.variant import Choices, Variant

    choices = Choices(
        learning_rate=partial(request.schedule.rate, request.case, catalog.epoch_size(split)),
        reports_l2=request.loss == "total_loss",
        optimizer_constants=request.optimizer_constants,
        input_threads=request.input_threads,
    )
    return Variant(request.case, devices, split, choices)


def benchmark(request: flags.Request, devices: "Devices", split: Split | None) -> None:
    from gresbench.frameworks.tensorflow import checkpoints, precision

    case, options = request.case, CnnOptions.of(request.case)
    checkpoint = checkpoints.latest(Path(case.train_dir)) if case.train_dir else None
    if request.evaluate and checkpoint is None:
        raise InputError(f"--eval needs a checkpoint, and {case.train_dir} holds none")
    data_format = precision.usable_data_format(options.data_format, devices, xla=options.xla)
    if data_format != options.data_format:
        tell(f"computing in {data_format}: on CPUs, {options.data_format} needs --xla")
    label = " (synthetic)" if split is None else " (generated)" if split.generated else ""
    mode = "evaluation" if request.evaluate else "training" if case.training else "forward only"
    header = log.header(
        case,
        version=devices.environment()["libraries"]["tensorflow"],
        dataset=f"imagenet{label}",
        mode=mode,
        steps=catalog.timed_steps(case, split) or 0,
        epoch_size=catalog.epoch_size(split),
        device_kind=devices.kind,
        data_format=data_format,
    )
    print(header, "Generating model", sep="\n", flush=True)

    with devices.outcomes():
        classifier = build(request, devices, split)
        if checkpoint:
            checkpoints.restore(classifier.replicas, case, checkpoint)
            tell(f"restored {checkpoint}")
        steps = log.StepLog(
            case, request.display_every, queued=bool(devices.queue_depth), loss=request.loss
        )
        timing = timer.measure(classifier, devices, listener=steps)
    if request.evaluate:
        print(log.evaluation(timing, case.global_batch_size))
    print(log.total(timing, case.global_batch_size), flush=True)
    if case.training and case.train_dir:
        tell(f"saved {classifier.save(Path(case.train_dir))}")
