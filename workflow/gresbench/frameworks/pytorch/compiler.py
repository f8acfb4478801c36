"""`torch.compile`, held to its word: a case that asks for it never runs eagerly in silence."""

import re
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any, TypeVar

import torch

from gresbench.core.errors import CaseError, gist
from gresbench.frameworks.pytorch.session import Session

_VOLTA = (7, 0)  # the first NVIDIA generation that Triton compiles for
Output = TypeVar("Output")
_NO_COMPILER = re.compile(
    r"No working C\+\+ compiler|Failed to find C compiler|Python\.h|cuda_utils|working triton"
)


def require_supported(session: Session) -> None:
    if (session.compute_capability or _VOLTA) < _VOLTA:
        raise CaseError("unsupported", f"PyTorch cannot compile for {session.model}")


def require_compiled(was_compiled: bool) -> None:
    """Takes what `torch.compiler.is_compiling` said inside the compiled code."""
    if not was_compiled:
        raise CaseError("failed", "PyTorch did not compile; is TORCH_COMPILE_DISABLE set?")


def compiled(function: Callable[..., Output], session: Session) -> Callable[..., Output]:
    """As one graph, for fixed shapes."""
    require_supported(session)

    @torch.compile(fullgraph=True, dynamic=False)
    def graph(*arguments: Any) -> tuple[Output, bool]:
        return function(*arguments), torch.compiler.is_compiling()

    def checked(*arguments: Any) -> Output:
        output: Output
        output, was_compiled = graph(*arguments)
        require_compiled(was_compiled)
        return output

    return checked


def no_recompilation(is_compiled: bool) -> AbstractContextManager[Any]:
    """Around a window. A compilation inside it would be timed as a step, so it fails the case."""
    return torch.compiler.set_stance("fail_on_recompile") if is_compiled else nullcontext()


@contextmanager
def naming_a_missing_compiler() -> Iterator[None]:
    """A default or a preset may compile, so the user may not know that it needs one."""
    try:
        yield
    except Exception as error:
        if not _NO_COMPILER.search(str(error)):
            raise
        raise CaseError(
            "failed",
            "PyTorch cannot compile on this node. Install a C++ compiler and Python's headers, "
            f"or set `compile: false`, which is slower. The cause: {gist(error)}",
        ) from error
