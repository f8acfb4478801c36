"""The most memory that the llm suite's real steps hold, measured with tensors that have none."""

from unittest import mock

import torch
from torch._subclasses.fake_tensor import FakeTensorMode
from torch.distributed._tools.mem_tracker import MemTracker
from torch.testing._internal.distributed.fake_pg import FakeStore

from gresbench.frameworks.pytorch.session import Session
from gresbench.suites.llm.pytorch import generation, loss, trained_model, training
from gresbench.suites.llm.pytorch.mesh import Mesh
from gresbench.suites.llm.pytorch.model import Llama


class _Tracker(MemTracker):
    """Only the total. Its figures for each module allow one pass, over weights that are trained."""

    def _ignore(self, *_):
        pass

    _pre_fw_hook = _post_fw_hook = _pre_bw_hook = _post_bw_hook = _ignore


def peak_bytes(case):
    """On the first of the case's devices."""
    session = Session(torch.device("cpu"), "fake", [0], total=case.devices)
    torch.distributed.init_process_group("fake", rank=0, world_size=case.devices, store=FakeStore())
    try:
        tracker = (_train if case.training else _generate)(case, session)
    finally:
        torch.distributed.destroy_process_group()
    return tracker.get_tracker_snapshot("peak")[session.device]["Total"]


def _on_the_cpu(shape):
    with torch.device("cpu"):  # fake weights cannot be moved there later
        return Llama(shape)


def _train(case, session):
    mesh, tracker = Mesh.join(case, session), _Tracker()  # a mesh needs real tensors
    with (
        mock.patch.object(Mesh, "join", return_value=mesh),
        mock.patch.object(Mesh, "for_fsdp", mesh.for_fsdp),
        mock.patch.object(trained_model, "Llama", _on_the_cpu),
        mock.patch.object(trained_model.TrainedModel, "materialize"),
        mock.patch.object(loss, "_CHUNK_ON_CPU", loss._CHUNK_ON_GPU),
        # Or the whole tensors with which DTensor works out shapes would count.
        mock.patch("torch.distributed.tensor._sharding_prop.detect_fake_mode", lambda: None),
        FakeTensorMode(allow_non_fake_inputs=True),
        tracker,
    ):
        benchmark = training.Training(case, session)
        benchmark.train()  # which makes the optimizer's state
        benchmark.train()
    return tracker


def _generate(case, session):
    tracker = _Tracker()
    with FakeTensorMode(allow_non_fake_inputs=True), torch.no_grad(), tracker:
        decoder = generation.Generation(case, session).decoder
        decoder.prefill()
        decoder.decode()
    return tracker
