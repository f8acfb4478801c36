"""The registry of frameworks. A framework is one folder, which is loaded when asked for.

docs/architecture.md says how to add one.
"""

import importlib
from typing import cast

from gresbench.core.interfaces import Framework

FOLDERS = {
    "tensorflow": "tensorflow",
    "pytorch": "pytorch",
}


def get(name: str) -> Framework:
    return cast(Framework, importlib.import_module(f"{__name__}.{FOLDERS[name]}"))
