"""generation_ours.py SETTINGS METRIC: answers each line with that metric, by gresbench's timer."""

import json
import os
import sys

from gresbench import frameworks, suites
from gresbench.core.case import make_case
from gresbench.core.interfaces import DeviceRequest
from gresbench.measure import timer
from gresbench.suites.llm.options import LlmOptions

given, wanted = json.loads(sys.argv[1]), sys.argv[2]
options = LlmOptions(
    compile=True,
    warmup_steps=0,
    steps=given["requests"],
    **{key: given[key] for key in ("shape", "prompt_tokens", "output_tokens")},
)
case = make_case(
    suite="llm",
    framework="pytorch",
    model="llama",
    mode="inference",
    precision=given["precision"],
    data="synthetic",
    batch_size=given["batch"],
    devices=1,
    unit="tokens/s",
    options=options,
)
request = DeviceRequest(given["kind"], 1, cpus=[sorted(os.sched_getaffinity(0))])
session = frameworks.get("pytorch").open_session(case, request)
benchmark = suites.part("llm", "pytorch").build(case, session, None)
for _ in sys.stdin:
    timing = timer.measure(benchmark, session)
    benchmark.check(timing)
    values = {metric.name: metric.value for metric in benchmark.metrics(timing)}
    if wanted not in values:
        sys.exit(f"no {wanted}: machine/rated_peaks.csv has no rating for {session.model}")
    print(values[wanted])
