"""Opens this process's device, and refuses to go on with any other."""

import os
from dataclasses import replace

import torch

from gresbench.core.errors import CaseError, gist
from gresbench.core.interfaces import DeviceRequest
from gresbench.core.plurals import counted
from gresbench.frameworks.pytorch import distributed
from gresbench.frameworks.pytorch.session import Session
from gresbench.machine import cpus, sysfs

# Without these, AMD's kernels convert channels-last tensors back to NCHW.
_MIOPEN_NHWC = ("PYTORCH_MIOPEN_SUGGEST_NHWC", "PYTORCH_MIOPEN_SUGGEST_NHWC_BATCHNORM")


def open_cpu(request: DeviceRequest) -> Session:
    _require_one_device(request)
    share = request.cpus[0]
    if not _works_on_the_host(request):
        cpus.confine(share)
    torch.set_num_threads(len(share))
    return _joined(Session(torch.device("cpu"), cpus.device_name(len(share)), share), request)


def open_gpu(request: DeviceRequest) -> Session:
    """Every process sees all of the job's GPUs on its node, or NCCL could not use NVLink."""
    _require_gpus(request)
    _require_one_device(request)
    ordinals = range(request.first, request.first + request.count)
    near = [sysfs.near_cpus(_bus_id(ordinal)) for ordinal in ordinals]
    share = cpus.deal_near(cpus.usable_cores(), near)[request.only or 0]
    if not _works_on_the_host(request):
        cpus.confine(share)  # before the GPU is opened, so that pinned memory is near it too
    torch.set_num_threads(1)
    device = torch.device("cuda", ordinals[request.only or 0])
    session = Session(device, torch.cuda.get_device_name(device), share)
    _require_kernels(session)
    torch.backends.cudnn.benchmark = True
    if torch.version.hip:
        for name in _MIOPEN_NHWC:
            os.environ.setdefault(name, "1")
    return _joined(session, request)


def usable_data_format(data_format: str, session: Session) -> str:
    is_amd = session.kind == "gpu" and torch.version.hip
    return "NCHW" if is_amd and os.environ.get(_MIOPEN_NHWC[0]) != "1" else data_format


def _joined(session: Session, request: DeviceRequest) -> Session:
    if (peers := request.peers) is None:
        return session
    mean = distributed.join(peers, session.device)
    return replace(session, rank=peers.rank, total=len(peers.addresses), mean_over_ranks=mean)


def _works_on_the_host(request: DeviceRequest) -> bool:
    """A suite may say that a node's single process computes on no device. It keeps all the CPUs."""
    return request.only is None and bool(request.settings.get("per_node_is_host_work"))


def _require_one_device(request: DeviceRequest) -> None:
    if request.count > 1 and request.only is None and not _works_on_the_host(request):
        raise CaseError("unsupported", "PyTorch needs a process for each device")


def _require_gpus(request: DeviceRequest) -> None:
    granted, visible, cause = request.granted or request.count, 0, ""
    try:
        torch.cuda.init()  # until then, the count is NVML's, which includes GPUs that do not work
        visible = torch.cuda.device_count()
    except (AssertionError, RuntimeError) as error:
        cause = f": {gist(error)}; check the driver, and this build with `gresbench install`"
    if visible < granted or (request.exactly and visible > granted):
        name = "ROCR_VISIBLE_DEVICES" if torch.version.hip else "CUDA_VISIBLE_DEVICES"
        raise CaseError(
            "wrong_device",
            f"asked for {counted(granted, 'GPU')} but PyTorch {torch.__version__} sees {visible} "
            f"({name}={os.environ.get(name, 'unset')}){cause}",
        )


def _require_kernels(session: Session) -> None:
    """A build without code for this GPU only warns, and then fails in the middle of a model."""
    try:
        torch.cuda.set_device(session.device)
        torch.ones(1, device=session.device).item()
    except RuntimeError as error:
        if not any(sign in str(error) for sign in ("no kernel image", "invalid device function")):
            raise
        raise CaseError(
            "wrong_device",
            f"PyTorch {torch.__version__} has no code for the {session.model}, only for "
            f"{', '.join(torch.cuda.get_arch_list())}; docs/environments.md lists other builds",
        ) from None


def _bus_id(ordinal: int) -> str | None:
    gpu = torch.cuda.get_device_properties(ordinal)
    if not hasattr(gpu, "pci_bus_id"):  # a site's older PyTorch
        return None
    return f"{gpu.pci_domain_id:04x}:{gpu.pci_bus_id:02x}:{gpu.pci_device_id:02x}.0"
