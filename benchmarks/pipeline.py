"""The JPEG input pipeline alone, on one core, against tf_cnn_benchmarks' on the same shards."""

import contextlib
import os
import statistics
import sys
import tempfile
from pathlib import Path

from conversion import pack, read_photos
from turns import PLAYERS, Player, paired

from gresbench.data.convert import convert

TURNS = 10


def race(arguments, shards):
    core = sorted(os.sched_getaffinity(0))[:1]
    peer = (arguments.tf_python, PLAYERS / "pipeline_tf_cnn.py", shards, arguments.tf_cnn.parent)
    command = (sys.executable, PLAYERS / "pipeline_ours.py", shards)
    with (
        Player(*command, cpus=core) as ours,
        Player(*command, "scaled", cpus=core) as scaled,
        Player(*peer, cpus=core, TF_USE_LEGACY_KERAS="1", TF_ENABLE_ONEDNN_OPTS="1") as theirs,
    ):
        _, *pairs = [(ours.turn(), scaled.turn(), theirs.turn()) for _ in range(1 + TURNS)]
    return [1 / statistics.fmean(seconds) for seconds in zip(*pairs, strict=True)]


def against_tf_cnn(arguments):
    with tempfile.TemporaryDirectory() as scratch:
        tars, shards = Path(scratch, "tars"), Path(scratch, "shards")
        pack(tars, read_photos(arguments.photos), 2, 1)
        with contextlib.redirect_stdout(sys.stderr):
            convert(tars, shards, workers=1)
        rounds = [race(arguments, shards) for _ in range(arguments.rounds)]
    title = "JPEG pipeline on one core, over tf_cnn_benchmarks"
    yield paired(title, [(ours, peer) for ours, _, peer in rounds], "images/s", must=1.2, aim=2)
    title = "The same, also scaling the pixels on that core, as the peer does"
    yield paired(title, [(scaled, peer) for _, scaled, peer in rounds], "images/s")
