"""What every injected fault needs: a moment to patch, and to know where it is."""

import importlib.util
import multiprocessing
import os
import socket
import sys


def after_import(name, patch):
    """Calls `patch` with the module once it has loaded, so that nothing loads it early."""

    class Finder:
        def find_spec(self, wanted, path=None, target=None):
            if wanted != name:
                return None
            place = sys.meta_path.index(self)
            sys.meta_path.remove(self)
            spec = importlib.util.find_spec(name)
            sys.meta_path.insert(place, self)  # a search need not end in an import
            if spec:
                load = spec.loader.exec_module
                spec.loader.exec_module = lambda module: (load(module), patch(module))
            return spec

    sys.meta_path.insert(0, Finder())


def host():
    return os.environ.get("SLURMD_NODENAME") or socket.gethostname().partition(".")[0]


def device():
    """A worker forks a process for each device, in order. None in any other process."""
    number = multiprocessing.current_process().name.partition("-")[2]
    return int(number) - 1 if number.isdigit() else None


def is_here(fault):
    return fault.get("host", host()) == host() and fault.get("device", device()) == device()
