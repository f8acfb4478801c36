"""llm_training_ours.py SETTINGS: answers each line with the rate that gresbench's timer gives."""

import json
import os
import sys

from gresbench import frameworks, suites
from gresbench.core.case import make_case
from gresbench.core.interfaces import DeviceRequest
from gresbench.measure import timer
from gresbench.suites.llm.catalog import Shape
from gresbench.suites.llm.options import LlmOptions

given = json.loads(sys.argv[1])
case = make_case(
    suite="llm",
    framework="pytorch",
    model="benchmark",
    mode="training",
    precision=given["precision"],
    data="synthetic",
    batch_size=given["batch"],
    devices=1,
    unit="tokens/s",
    options=LlmOptions.among(given | {"shape": str(Shape(**given["shape"]))}),
)
request = DeviceRequest(given["kind"], 1, cpus=[sorted(os.sched_getaffinity(0))])
session = frameworks.get("pytorch").open_session(case, request)
benchmark = suites.part("llm", "pytorch").build(case, session, None)
for _ in sys.stdin:
    print(benchmark.throughput(timer.measure(benchmark, session)).value)
