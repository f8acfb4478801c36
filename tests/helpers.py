"""Builders that several test files share."""

import csv
import functools
import io
import json
import os
import signal
import subprocess
import sys
import time
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path

import numpy as np
import yaml
from PIL import Image

from gresbench import suites
from gresbench.config.load import validate
from gresbench.core.case import make_case, short_hash
from gresbench.core.jobs import Target
from gresbench.core.record import Record, new_attempt, timestamp
from gresbench.data.sample import write_tar
from gresbench.data.walk import TRAIN_TAR, VALIDATION_TAR
from gresbench.planning import make_plan
from gresbench.suites.cnn.options import CnnOptions

ROOT = Path(__file__).parent.parent
TENCH, GOLDFISH, SEA_SNAKE, TOILET_TISSUE = "n01440764", "n01443537", "n01751748", "n15075141"


def picture(seed=0, *, mode="RGB", form="JPEG", size=(48, 36), **options):
    pixels = np.random.default_rng(seed).integers(0, 256, (size[1], size[0], 3), np.uint8)
    data = io.BytesIO()
    Image.fromarray(pixels).convert(mode).save(data, form, **options)
    return data.getvalue()


def pictures(synset, count):
    return {f"{synset}_{number}.JPEG": picture(number) for number in range(count)}


def tar_of(members):
    data = io.BytesIO()
    write_tar(data, members.items())
    return data.getvalue()


def write_files(folder, contents):
    for name, data in contents.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(data)
    return folder


def imagenet_tars(classes, validation=None):
    """The original layout: a tar of one tar for each class, and a flat tar."""
    tars = {TRAIN_TAR: tar_of({f"{name}.tar": tar_of(images) for name, images in classes.items()})}
    return tars | ({VALIDATION_TAR: tar_of(validation)} if validation else {})


def tiny_imagenet():
    classes = {synset: pictures(synset, 6) for synset in (TENCH, GOLDFISH)}
    return imagenet_tars(classes, {"ILSVRC2012_val_00000001.JPEG": picture()})


@functools.cache  # a zip file holds the time
def reuters_file():
    """In the form of Keras' file: 20 newswires, each a list of word ranks."""
    newswires = np.array([[topic, 996, 997][: 1 + topic % 3] for topic in range(20)], object)
    np.savez(file := io.BytesIO(), x=newswires, y=np.arange(20))
    return file.getvalue()


def a_case(
    model="lenet",
    *,
    mode="training",
    precision="fp32",
    data="synthetic",
    batch=4,
    devices=1,
    **more,
):
    return make_case(
        suite="cnn",
        version=1,
        unit="images/s",
        model=model,
        mode=mode,
        precision=precision,
        data=data,
        batch_size=batch,
        devices=devices,
        options=CnnOptions(**more),
    )


def plan_of(on_slurm=False, **config):
    return make_plan(validate(config, "config.yaml"), on_slurm=on_slurm)


def cases_of(*benchmarks, devices=1, **config):
    """The cases that these entries give on CPU devices."""
    targets = {"here": {"device_kind": "cpu", "devices_per_node": devices}}
    return list(plan_of(targets=targets, benchmarks=list(benchmarks), **config).cases.values())


def a_record(
    case=None,
    *,
    target="here",
    repeat=1,
    status="ok",
    rate=100.0,
    device="Made-up",
    kind="cpu",
    seen=None,
    found=None,
    **more,
):
    """A made-up record, for tests of what is done with records.

    `seen` adds to what it observed, and `found` to its result.
    """
    case = case or a_case()
    environment = {"device_kind": kind, "device_name": device, "framework": "tensorflow"}
    seconds = case.global_batch_size / rate
    result = {
        "samples": 2 * case.global_batch_size,
        "elapsed_seconds": 2 * seconds,
        "step_seconds": [seconds, seconds],
        "warmup_seconds": [],
        "compile_seconds": 1.0,
        "steady": None,
        "skipped_steps": 0,
        "last_loss": 7.0,
        "top_1_accuracy": None,
        "top_5_accuracy": None,
        **(found or {}),
    }
    settings = {
        "run": "made-up",
        "plan": "001-0000",
        "preset": None,
        "job": "job",
        "target": Target(target, kind, [1]) if isinstance(target, str) else target,
        "case": case,
        "method": suites.get(case.suite).method if case.suite in suites.FOLDERS else 1,
        "repeat": repeat,
        "attempt": new_attempt(),
        "host": f"node{repeat}",
        "gresbench_version": "0",
        "started": timestamp(),
        "ended": None if status == "incomplete" else timestamp(),
        "status": status,
        "environment": environment,
        "environment_id": short_hash(environment),
        "observed": {
            "precision": case.precision,
            "data_format": "NHWC",
            "layout_optimizer": False,
            "cpus": 1,
            **(seen or {}),
        },
        "result": result if status == "ok" else None,
    }
    return Record(**settings | more)


def write_config(folder, **config):
    (folder / "config.yaml").write_text(yaml.safe_dump(config))


@contextmanager
def running(folder, *arguments, env=None, output=None, python=sys.executable):
    """`output` is a file for what it prints, so that it never waits for a reader."""
    with (
        output.open("w") if output else nullcontext(subprocess.PIPE) as stdout,
        subprocess.Popen(
            [python, "-m", *map(str, arguments)],
            cwd=folder,
            env=os.environ | (env or {}),
            stdout=stdout,
            stderr=subprocess.STDOUT,
            text=True,
            start_new_session=True,
            # A shell's background jobs ignore Ctrl-C, and hand that on.
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        ) as process,
    ):
        try:
            yield process
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


def run(folder, *arguments, expect=0, env=None, python=sys.executable):
    """Run a Python module, check its exit code, and return all that it printed."""
    with running(folder, *arguments, env=env, python=python) as process:
        output, _ = process.communicate(timeout=600)
    assert process.returncode == expect, output
    return output


def wait_until(condition, seconds=180):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.02)
    return found


def accept_units(run_folder):
    return json.loads((run_folder / "accept.json").read_text())["units"]


def node_verdicts(run_folder):
    nodes = (unit for unit in accept_units(run_folder) if unit["device"] is None)
    return {node["host"]: node["verdict"] for node in nodes}


def table(run_folder, name):
    with (run_folder / "tables" / f"{name}.csv").open() as file:
        return list(csv.DictReader(file))


def flat(text):
    """The report wraps its lines, wherever they reach 100 columns."""
    return " ".join(text.split())


def snapshot(folder):
    return {path: (path.read_bytes(), path.stat().st_mtime_ns) for path in folder.rglob("*.json")}
