"""The suite's part for measuring: a `Launch` on each node, and the `figures` of them all."""

import os
import shlex
import sys
import time
from pathlib import Path
from typing import Any

from gresbench.core.case import Case
from gresbench.core.errors import CaseError
from gresbench.core.program import Node, Surroundings
from gresbench.core.record import NodeFacts, Software
from gresbench.machine.variables import relevant
from gresbench.suites.command import placeholders, processes, software, variables
from gresbench.suites.command.metrics import figures
from gresbench.suites.command.output import Output

__all__ = ["Launch", "figures"]

_PYTHONS = ("python", "python3")
_VERSIONS_THAT_MUST_AGREE = ("torch", "tensorflow", "jax", "vllm")


class Launch:
    """This node's processes, ready to start, and the provenance of what they will run."""

    def __init__(self, case: Case, node: Node, surroundings: Surroundings) -> None:
        assert case.program
        self._program, self._node, self._surroundings = case.program, node, surroundings
        self._places = variables.places(case, self._program["launch"], node)
        self.has_processes = bool(self._places)
        self.node_facts: NodeFacts = {}
        self.software: Software = {"packages": {}}
        if not self.has_processes:
            return
        if not Path(surroundings.workdir).is_dir():
            raise CaseError("failed", f"the `workdir` {surroundings.workdir} is not on this node")
        self._outside = variables.inherited(os.environ)
        self._inside = software.variables_inside(surroundings, self._outside)
        if node.rank == 0:
            self._note_provenance(case.model)

    def run(self) -> dict[str, Any]:
        """What `figures` needs of this node, in the form of a record's result."""
        started = [self._process(place) for place in self._places]
        began, minutes = time.perf_counter(), self._program.get("time_limit")
        processes.run(started, self._surroundings.workdir, self._outside, minutes)
        seconds = time.perf_counter() - began
        for process in started:
            if fault := process.output.fault():
                raise CaseError("failed", f"{process.name} {fault}; {process.output.last_lines()}")
        printed = [process.output.printed() for process in started]
        return {"samples": 1, "elapsed_seconds": seconds, "printed": printed}

    def _process(self, place: dict[str, Any]) -> processes.Process:
        name = f"rank {place['rank']}" if place["world_size"] > 1 else "the program"
        command = self._command(place)
        print(f"starting {name}: {shlex.join(command)}", flush=True)
        has_a_share = self._node.cpus and self._program["launch"] == "per_device"
        return processes.Process(
            name,
            [*self._surroundings.wrapper, *_with_variables(self._variables(place)), *command],
            self._node.cpus[place["local_rank"]] if has_a_share else [],
            Output(self._program["metrics"]),
        )

    def _command(self, place: dict[str, Any]) -> list[str]:
        first, *rest = (placeholders.filled(word, place) for word in self._program["command"])
        return [(self._surroundings.python if first in _PYTHONS else None) or first, *rest]

    def _variables(self, place: dict[str, Any]) -> dict[str, str | None]:
        """Set inside the modules and the container, so that neither overrides them."""
        found = variables.of_process(place, self._program["launch"], self._node)
        python, path = self._surroundings.python, self._inside.get("PATH", os.defpath)
        if python and "/" in python:
            path = f"{Path(python).parent}:{path}"
        elif not self._surroundings.container:  # for a machine that has no other `python`
            path = f"{path}:{Path(sys.executable).parent}"
        found["PATH"] = path
        if self._surroundings.isolated:
            found["PYTHONNOUSERSITE"] = "1"
        return found | variables.of_entry(self._program.get("env", {}), place, self._node)

    def _note_provenance(self, model: str) -> None:
        """Repeats whose `libraries` differ are not pooled, and `compare` lists the changes."""
        surroundings, command = self._surroundings, self._command(self._places[0])
        added = self._variables(self._places[0])
        is_python = Path(command[0]).name.startswith("python")
        python = command[0] if is_python else surroundings.python or "python3"
        start = [*_with_variables(added), python]
        version, packages = software.python_and_packages(start, surroundings, self._outside)
        seen = {name: text for name, text in (self._inside | added).items() if text is not None}
        versions = software.hashes(command, surroundings, seen["PATH"])
        versions |= {name: packages[name] for name in _VERSIONS_THAT_MUST_AGREE if name in packages}
        if modules := surroundings.wrapper and self._inside.get("LOADEDMODULES"):
            versions["modules"] = modules
        # Named for the model, since another case may rightly have other software.
        libraries = {f"{name} ({model})": text for name, text in versions.items()}
        self.software = {"packages": packages, "libraries": libraries}
        self.node_facts = {"python": version, "variables": relevant(seen)}


def _with_variables(changes: dict[str, str | None]) -> list[str]:
    unset = (word for name, value in changes.items() if value is None for word in ("-u", name))
    assigned = (f"{name}={value}" for name, value in changes.items() if value is not None)
    return ["env", *unset, *assigned]
