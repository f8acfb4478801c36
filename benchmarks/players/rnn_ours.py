"""The rnn suite's fused step."""

import ours
import serving

from gresbench.measure.harness import Harness

SESSION = ours.open_session(
    ours.case_of("rnn", model="lstm", shape="1x1x1x1", mode="inference", fused=True)
)


def build(cell, training, *sizes):
    mode, shape = "training" if training else "inference", "x".join(map(str, sizes))
    case = ours.case_of("rnn", model=cell, shape=shape, mode=mode, fused=True)
    return Harness(case, SESSION).benchmark.step


serving.passes(build)
