"""The burn in PyTorch."""

import torch
from torch import Tensor

from gresbench.core.case import Case
from gresbench.core.errors import CaseError
from gresbench.frameworks.pytorch import precision
from gresbench.frameworks.pytorch.session import Session
from gresbench.suites.health.burn import work
from gresbench.suites.health.burn.operands import SHAPES, Matrix, Operands
from gresbench.suites.health.burn.work import Burn, Tally

_ADA = (8, 9)  # the first NVIDIA generation with fp8
_AMD_FP8 = {"gfx942": torch.float8_e4m3fnuz, "gfx950": torch.float8_e4m3fn}  # MI300 and MI350


def build(case: Case, session: Session) -> Burn:
    if case.precision == "fp8":
        dtype = _fp8_of(session)
    else:
        computed = precision.activate(case.precision, session)
        work.require_precision(case.precision, computed, session.model)
        dtype = precision.DTYPES[case.precision]
    shape = SHAPES[session.kind]
    return Burn(case, session, shape, lambda operands: Multiplier(operands, dtype, session.device))


def _fp8_of(session: Session) -> torch.dtype:
    if capability := session.compute_capability:
        if capability >= _ADA:
            return torch.float8_e4m3fn
    elif session.kind == "gpu":
        architecture = torch.cuda.get_device_properties(session.device).gcnArchName
        if dtype := _AMD_FP8.get(architecture.partition(":")[0]):
            return dtype
    raise CaseError("unsupported", f"{session.model} has no fp8 arithmetic")


class Multiplier:
    def __init__(self, operands: Operands, dtype: torch.dtype, device: torch.device) -> None:
        left, right = (torch.from_numpy(matrix).to(device).to(dtype) for matrix in operands)
        self._one = torch.ones((), device=device)
        self._checked = torch.zeros((), dtype=torch.int64, device=device)
        self._differing = torch.zeros_like(self._checked)
        self._first = self._product(left, right)
        self._first_bits = self._first.view(torch.int64)
        self.bytes_of_a_copy, free_bytes = left.nbytes + right.nbytes, None
        if device.type != "cpu" and not torch.cuda.get_device_properties(device).is_integrated:
            torch.cuda.empty_cache()
            free_bytes, _ = torch.cuda.mem_get_info(device)
        more = work.copies_to_add(free_bytes, self.bytes_of_a_copy)
        added = work.fill(lambda: (left.clone(), right.clone()), more, torch.OutOfMemoryError)
        if len(added) < more:
            torch.cuda.empty_cache()
        self._copies = [(left, right), *added]
        self.copies = len(self._copies)

    def _product(self, left: Tensor, right: Tensor) -> Tensor:
        if left.itemsize == 1:  # fp8 has no other call
            return torch._scaled_mm(left, right.T, self._one, self._one, out_dtype=torch.bfloat16)
        return torch.mm(left, right.T)

    def first(self) -> Matrix:
        on_host: Matrix = self._first.cpu().float().numpy()
        return on_host

    def multiply(self, copy: int) -> None:
        bits = self._product(*self._copies[copy]).view(torch.int64)
        self._differing += (bits != self._first_bits).any()
        self._checked += 1
        bits.zero_()  # the next product gets this memory, and must not find the answer in it

    def flip_a_bit(self) -> None:
        self._first_bits[-1, -1].bitwise_xor_(1)

    def tally(self) -> Tally:
        return Tally(int(self._checked), int(self._differing))
