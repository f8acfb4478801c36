"""Trains a small Llama in many layouts, in one set of processes. `python -m llm_ranks FOLDER`."""

import functools
import json
import os
import sys
from contextlib import nullcontext
from datetime import timedelta
from pathlib import Path

import torch
from torch import distributed
from torch.testing._internal.distributed.fake_pg import FakeStore
from torch.utils._python_dispatch import TorchDispatchMode

from gresbench.core.case import make_case
from gresbench.core.errors import CaseError
from gresbench.core.timing import Timing
from gresbench.frameworks.pytorch import distributed as joining
from gresbench.frameworks.pytorch.session import Session
from gresbench.suites.llm.catalog import MODELS, Shape
from gresbench.suites.llm.options import LlmOptions
from gresbench.suites.llm.pytorch import fp8, update
from gresbench.suites.llm.pytorch.inference_split import Split
from gresbench.suites.llm.pytorch.mesh import Mesh, local
from gresbench.suites.llm.pytorch.trained_model import TrainedModel
from gresbench.suites.llm.pytorch.training import Training

GLOBAL_BATCH, STEPS = 8, 3


def shape(tied=False):
    """No count of devices divides its vocabulary."""
    return Shape(2, 64, 4, 2, 16, 96, 101, tied)


def case_of(devices=1, *, nodes=1, precision="fp32", tied=False, model=None, **given):
    """Every layout has the same global batch."""
    options = LlmOptions(
        shape=None if model else str(shape(tied)), **{"sequence_length": 16} | given
    )
    batches = devices // options.tensor_parallel * options.gradient_accumulation
    return make_case(
        suite="llm",
        framework="pytorch",
        model=model or "small",
        mode="training",
        precision=precision,
        data="synthetic",
        batch_size=max(1, GLOBAL_BATCH // batches),
        batches=batches,
        devices=devices,
        nodes=nodes,
        unit="tokens/s",
        options=options,
    )


def on_cpu(rank=0, total=1):
    return Session(torch.device("cpu"), "CPU", [0], rank, total)


class Operators(TorchDispatchMode):
    """Lists those that run on plain tensors."""

    def __init__(self):
        super().__init__()
        self.names = []

    def __torch_dispatch__(self, operator, types, args=(), kwargs=None):
        if any(each is not torch.Tensor for each in types):
            return NotImplemented
        self.names.append(operator.__name__.partition(".")[0])
        return operator(*args, **kwargs or {})


def trained(case, session):
    """The loss and gradient norm of each step, and what else the tests look at."""
    training, operators = Training(case, session), Operators()
    updates = [training.train()]
    for _ in training.windows():
        updates += [training.train() for _ in range(STEPS - 2)]
        with nullcontext() if training.options.compile else operators:
            updates.append(training.train())
    training.check(Timing())
    found = {
        "steps": [float(value) for each in updates for value in each],
        "operators": operators.names,
        "digest": training.digest(),
        "tokens": training.samples_per_step,
        "held": sum(local(weight).numel() for weight in training.model.parameters()),
    }
    if session.total > 1:
        found |= _after_damage(training)
        found["timeouts"] = list(map(_minutes, training.mesh.devices.get_all_groups()))
    return found


def _minutes(group):
    return group._get_backend(torch.device("cpu")).options._timeout / timedelta(minutes=1)


def _sum_unlike_the_first_copy(mesh, axis, values, exact=Mesh.sum_over):
    """As NCCL's groups may round differently, but by enough to show within three steps."""
    exact(mesh, axis, values)
    is_later_copy = mesh.data_rank >= mesh.shards
    return values.add_(1e-3) if is_later_copy and values.is_floating_point() else values


@torch.no_grad()
def _after_damage(training):
    """To the last rank alone."""
    is_last = training.session.rank == training.session.total - 1
    norm = local(training.model.weights()["norm.weight"])
    norm[0] += 1e-6 * is_last
    found = {"damaged_digest": training.digest()}
    norm[0] = torch.inf if is_last else 1
    try:
        training.check(Timing())
    except CaseError as error:
        found["damaged_status"] = error.status
    return found


def _run_rank(folder, rank, devices, layouts):
    meeting = f"file://{folder}/meeting-{devices}"
    distributed.init_process_group("gloo", init_method=meeting, rank=rank, world_size=devices)
    found = {
        name: trained(case_of(devices, **layout), on_cpu(rank, devices))
        for name, layout in layouts.items()
    }
    found["inference timeout"] = _minutes(Split.join(2).group)
    (folder / f"{devices}-{rank}.json").write_text(json.dumps(found))
    distributed.barrier()


def _catalog_shares():
    """The weights that the last of 64 devices holds. The other 63 are make-believe."""
    distributed.init_process_group("fake", store=FakeStore(), rank=63, world_size=64)
    shares = {}
    for model in MODELS:
        case, session = case_of(64, nodes=8, model=model, tensor_parallel=4), on_cpu(63, 64)
        weights = list(
            TrainedModel(case, session, Mesh.join(case, session), torch.bfloat16).parameters()
        )
        assert all(weight.is_meta for weight in weights)
        shares[model] = sum(local(weight).numel() for weight in weights)
    return shares


def main(folder):
    torch.set_num_threads(1)
    update.RAMP_STEPS = 1  # so that a wrong update shows in the next loss
    Mesh.sum_over = _sum_unlike_the_first_copy
    joining._TIMEOUT = timedelta(minutes=31)  # gloo's own is 30
    fp8.require_hardware = lambda _session: None
    fp8.require_torchao()
    # Traced and partitioned as usual, but with no minutes spent on C++.
    torch.compile = functools.partial(torch.compile, backend="aot_eager")
    for devices, layouts in json.loads((folder / "layouts.json").read_text()).items():
        for rank in range(int(devices)):
            if os.fork() == 0:
                _run_rank(folder, rank, int(devices), layouts)
                os._exit(0)
        for _ in range(int(devices)):
            assert os.wait()[1] == 0, "a rank failed"
    (folder / "shares.json").write_text(json.dumps(_catalog_shares()))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
