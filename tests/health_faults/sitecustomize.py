"""Injects faults into the health suite from outside. Put this folder on PYTHONPATH.

HEALTH_FAULTS is JSON, or the path of a JSON file. Each key NAME loads NAME_faults.py, whose
`install` gets the key's value.
"""

import importlib
import json
import os
from pathlib import Path

import slow_disk

slow_disk.install()  # it has variables of its own

if given := os.environ.get("HEALTH_FAULTS"):
    text = given if given.lstrip().startswith("{") else Path(given).read_text()
    for name, settings in json.loads(text).items():
        importlib.import_module(f"{name}_faults").install(settings)
