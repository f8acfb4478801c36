"""PyTorch, behind the interfaces of core/interfaces.py. Importing this does not load it."""

import gc
import os
import socket
import tempfile
from pathlib import Path
from typing import TYPE_CHECKING

from gresbench.core.case import Case, short_hash
from gresbench.core.errors import CaseError
from gresbench.core.interfaces import DeviceRequest
from gresbench.machine import memory

if TYPE_CHECKING:
    from gresbench.frameworks.pytorch.session import Session

_CACHES = {
    "TORCHINDUCTOR_CACHE_DIR": "inductor",
    "TRITON_CACHE_DIR": "triton",
    "MIOPEN_USER_DB_PATH": "miopen",
    "MIOPEN_CUSTOM_CACHE_DIR": "miopen",
}


def cache_variables(folder: Path) -> dict[str, str]:
    """On the node, and only named after `folder`: on NFS these caches give stale file handles."""
    private = Path(tempfile.gettempdir(), f"gresbench-{os.getuid()}-{socket.gethostname()}")
    private.mkdir(mode=0o700, exist_ok=True)
    if private.lstat().st_uid != os.getuid():  # what lies there would be run as our code
        raise CaseError("failed", f"{private} belongs to another user; set TMPDIR to your own")
    place = private / short_hash(str(folder.absolute()))
    return {name: str(place / part) for name, part in _CACHES.items() if name not in os.environ}


def open_session(case: Case, request: DeviceRequest) -> "Session":
    # NVIDIA's containers set it, and in some releases it overrides the case's precision.
    os.environ.pop("TORCH_ALLOW_TF32_CUBLAS_OVERRIDE", None)
    memory.keep_freed_memory()
    from gresbench.frameworks.pytorch import devices

    gc.freeze()  # so that no collection in a timed step walks all that PyTorch has imported
    return devices.open_cpu(request) if request.kind == "cpu" else devices.open_gpu(request)
