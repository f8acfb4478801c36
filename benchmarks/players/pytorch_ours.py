"""pytorch_ours.py SETTINGS: answers each line with the rate that gresbench's timer gives."""

import json
import os
import sys

from gresbench import frameworks, suites
from gresbench.core.case import Options, make_case
from gresbench.core.interfaces import DeviceRequest
from gresbench.core.step_options import StepOptions
from gresbench.measure import timer

given = json.loads(sys.argv[1])
lengths = {"warmup_steps": given["warmup_steps"], "steps": given["steps"]}
suite, options = {
    "resnet50_v1.5": ("cnn", StepOptions(compile=given["compile"], **lengths)),
    "bert_base": (
        "transformer",
        StepOptions(compile=given["compile"], optimizer="adam", weight_decay=0.0, **lengths),
    ),
    "gemm": ("hardware", Options(**lengths)),
}[given["model"]]
case = make_case(
    suite=suite,
    framework="pytorch",
    model=given["model"],
    mode="training",
    precision=given["precision"],
    data="synthetic",
    batch_size=given["batch"],
    devices=1,
    unit="",
    options=options,
)
request = DeviceRequest(given["kind"], 1, cpus=[sorted(os.sched_getaffinity(0))])
session = frameworks.get("pytorch").open_session(case, request)
benchmark = suites.part(suite, "pytorch").build(case, session, None)
for _ in sys.stdin:
    timing = timer.measure(benchmark, session)
    print(benchmark.throughput(timing).value)
